"""Is it causal? The paper's tables 2 and 3, live on the real model, and a sentence of the user's own."""

import streamlit as st

from pages.shared import lab_controls
from pages.shared.frame import page
from pages.shared.lab_results import live_test
from pages.shared.sandbox import sandbox
from pages.shared.server import read_only

KINDS = ("Remove concepts", "Insert their words", "Try a sentence")

with page("experiments", "Do the concepts really cause the prediction?") as view:
    kind = st.segmented_control(
        "Test",
        KINDS[:2] if read_only() else KINDS,
        default=KINDS[0],
        required=True,
        label_visibility="collapsed",
        **lab_controls.kept("kind"),
    )
    if kind == KINDS[2]:
        sandbox(view)
    else:
        live_test(view, lab_controls.ablation(view) if kind == KINDS[0] else lab_controls.injection(view))
