"""Is it causal? The paper's tables 2 and 3, live on the real model."""

import streamlit as st

from pages.shared import lab_controls
from pages.shared.frame import page
from pages.shared.lab_results import live_test

with page("experiments", "Do the concepts really cause the prediction?") as view:
    kinds = {"Remove concepts": lab_controls.ablation, "Insert their words": lab_controls.injection}
    kind = st.segmented_control(
        "Test",
        list(kinds),
        default=next(iter(kinds)),
        required=True,
        label_visibility="collapsed",
        **lab_controls.kept("kind"),
    )
    live_test(view, kinds[kind](view))
