"""Is it causal? The paper's tables 2 and 3, live on the real model, and the user's own sentence or edit."""

import streamlit as st

from pages.sections.experiments import designs
from pages.sections.experiments.designs import KINDS
from pages.sections.experiments.results import live_test
from pages.sections.experiments.sandbox import sandbox
from pages.sections.experiments.what_if import what_if_panel
from pages.shell.frame import page
from pages.state.access import read_only
from pages.state.url_state import parameter
from pages.widgets.controls import setting, tracked

with page("experiments", "Do the concepts really cause the prediction?") as view:
    kinds = {key: label for key, label in KINDS.items() if key not in ("sentence", "edit") or not read_only()}
    kind = chosen if (chosen := parameter("test") or "") in kinds else "remove"
    tracking = tracked("test", kind, setting("test", "remove"))
    st.segmented_control(
        "Test",
        list(kinds),
        default=kind,
        format_func=kinds.__getitem__,
        required=True,
        label_visibility="collapsed",
        **tracking,
    )
    if kind == "sentence":
        sandbox(view)
    elif kind == "edit":
        what_if_panel(view)
    else:
        live_test(view, designs.ablation(view) if kind == "remove" else designs.injection(view))
