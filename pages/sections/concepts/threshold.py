"""The threshold's controls: a slider, a field to type in, and a way back to the default."""

import streamlit as st

from pages.state.url_state import asked, bound, change, tied
from pages.state.view import View

HELP = (
    "A concept's *sensitivity* in a text is how hard it pushes the model towards the class there. The score counts "
    "only pushes above this threshold. At 0 the faintest push counts; higher values favour strong concepts."
)


def threshold_controls(view: View) -> None:
    scores = view.results.scores(view.class_id, view.method)
    default, current = scores.default_threshold, view.ranking.threshold
    # Options are told apart by their labels, so the default and the current value replace stops that read alike.
    stops = {f"{stop:.3g}": stop for stop in [*scores.stops, default, current]}
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, key="threshold-row"):
        if len(stops) > 1:
            st.select_slider(
                "Threshold",
                sorted(stops, key=stops.__getitem__),
                help=HELP,
                **bound(
                    "threshold",
                    f"{current:.3g}",
                    lambda label: None if stops[label] == default else label,
                    f"slider-{view.run.name}-{view.class_id}-{view.method}",
                ),
            )
        typed = f"{current:.3g}" if view.threshold is None else f"{current:.12g}"
        exact = tied("typed", typed, lambda text: change(threshold=text.strip() or None))
        st.text_input("Exact value", typed, width=86, **exact)
        st.button("Default", disabled=not asked("threshold"), on_click=change, kwargs={"threshold": None})
