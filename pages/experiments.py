"""Is it causal? The paper's tables 2 and 3, live on the real model, and the user's own sentence or edit."""

import streamlit as st

from pages.sections.experiments import designs
from pages.sections.experiments.designs import KINDS
from pages.sections.experiments.results import live_test
from pages.sections.experiments.sandbox import sandbox
from pages.sections.experiments.what_if import what_if_panel
from pages.shell.frame import page
from pages.state.access import read_only
from pages.widgets.controls import menu_field

with page("experiments", "Do the concepts really cause the prediction?") as view:
    kinds = {key: label for key, label in KINDS.items() if key not in ("sentence", "edit") or not read_only()}
    kind = menu_field("Test", "test", kinds, widget=st.segmented_control, required=True, label_visibility="collapsed")
    if kind == "sentence":
        sandbox(view)
    elif kind == "edit":
        what_if_panel(view)
    else:
        live_test(view, designs.ablation(view) if kind == "remove" else designs.injection(view))
