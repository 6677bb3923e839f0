"""Is it causal? The paper's tables 2 and 3, live on the real model, and a sentence of the user's own."""

import streamlit as st

from pages.shared import experiment_controls
from pages.shared.experiment_controls import KINDS
from pages.shared.experiment_results import live_test
from pages.shared.frame import page
from pages.shared.sandbox import sandbox
from pages.shared.server import read_only

with page("experiments", "Do the concepts really cause the prediction?") as view:
    own = experiment_controls.kept("kind")
    if "opened-test" in st.session_state or own["key"] not in st.session_state:
        st.session_state[own["key"]] = st.session_state.pop("opened-test", KINDS[0])
    kinds = KINDS[:2] if read_only() else KINDS
    kind = st.segmented_control("Test", kinds, required=True, label_visibility="collapsed", **own)
    if kind == KINDS[2]:
        sandbox(view)
    else:
        live_test(view, experiment_controls.ablation(view) if kind == KINDS[0] else experiment_controls.injection(view))
