"""Is it causal? The paper's tables 2 and 3, live on the real model, and the user's own sentence or edit."""

import streamlit as st

from pages.shared import experiment_controls
from pages.shared.experiment_controls import KINDS
from pages.shared.experiment_results import live_test
from pages.shared.fields import menu_field
from pages.shared.frame import page
from pages.shared.sandbox import sandbox
from pages.shared.server import read_only
from pages.shared.what_if import what_if_panel

with page("experiments", "Do the concepts really cause the prediction?") as view:
    kinds = {key: label for key, label in KINDS.items() if key not in ("sentence", "edit") or not read_only()}
    kind = menu_field("Test", "test", kinds, widget=st.segmented_control, required=True, label_visibility="collapsed")
    if kind == "sentence":
        sandbox(view)
    elif kind == "edit":
        what_if_panel(view)
    else:
        live_test(view, experiment_controls.ablation(view) if kind == "remove" else experiment_controls.injection(view))
