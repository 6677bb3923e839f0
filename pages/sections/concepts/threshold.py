"""The threshold's controls: a slider, a field to type in, and a way back to the default."""

from functools import partial

import streamlit as st

from pages.state.url_state import parameter
from pages.state.view import View
from pages.widgets.controls import button, tracked

HELP = (
    "A concept's *sensitivity* in a text is how hard it pushes the model towards the class there. The score counts "
    "only pushes above this threshold. At 0 the faintest push counts; higher values favour strong concepts."
)


def threshold_controls(view: View) -> None:
    scores = view.results.scores(view.class_id, view.method)
    default, current = scores.default_threshold, view.ranking.threshold
    # Options are told apart by their labels, so the default and the current value replace stops that read alike.
    stops = {f"{stop:.3g}": stop for stop in [*scores.stops, default, current]}

    def slide(label: str) -> None:
        view.rerank(threshold=None if stops[label] == default else label)

    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, key="threshold-row"):
        if len(stops) > 1:
            labels, shown = sorted(stops, key=stops.__getitem__), f"{current:.3g}"
            st.select_slider("Threshold", labels, shown, help=HELP, **tracked("slider", shown, slide, labels))
        exact = f"{current:.3g}" if view.threshold is None else f"{current:.12g}"
        tracking = tracked("exact", exact, lambda typed: view.rerank(threshold=typed.strip() or None))
        st.text_input("Exact value", exact, width=86, **tracking)
        button("Default", partial(view.rerank, threshold=None), disabled=not parameter("threshold"))
