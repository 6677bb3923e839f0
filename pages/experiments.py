"""Is it causal? The paper's tables 2 and 3, live on the real model, and a sentence of the user's own."""

import streamlit as st

from pages.shared import experiment_controls
from pages.shared.experiment_controls import KINDS
from pages.shared.experiment_results import live_test
from pages.shared.fields import menu_field
from pages.shared.frame import page
from pages.shared.sandbox import sandbox
from pages.shared.server import read_only

with page("experiments", "Do the concepts really cause the prediction?") as view:
    kinds = {key: label for key, label in KINDS.items() if key != "sentence" or not read_only()}
    kind = menu_field("Test", "test", kinds, widget=st.segmented_control, required=True, label_visibility="collapsed")
    if kind == "sentence":
        sandbox(view)
    else:
        live_test(view, experiment_controls.ablation(view) if kind == "remove" else experiment_controls.injection(view))
