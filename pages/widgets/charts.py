"""Plotly charts, each of which can be saved as a picture."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from pages.widgets.controls import tracked

_SCRIPT = (Path(__file__).parent / "charts.js").read_text(encoding="utf-8")


def chart(figure: Any, name: str, on_pick: Callable[[str], object] | None = None) -> None:
    """A chart that saves as `name`. A click on a point queues the action `on_pick(its custom data)`."""
    options: dict[str, Any] = {"key": name}
    if on_pick:
        tracking = tracked(name, None, on_pick, read=_picked_point)
        options = {"key": tracking["key"], "on_select": tracking["on_change"], "selection_mode": "points"}
    with st.container(gap=None):
        st.plotly_chart(figure, config={"displayModeBar": False}, **options)
        st.components.v2.component("saving", js=_SCRIPT, isolate_styles=False)(data={"name": name}, key=f"save-{name}")


def _picked_point(state: Any) -> str | None:
    return next((point["customdata"][0] for point in state["selection"]["points"]), None)


def chart_for_slides(figure: Callable[[], Any], name: str) -> None:
    """Offer a Plotly version of a figure that the page draws as HTML. Plotly's script loads only on demand."""
    if st.toggle("Show it as a chart, to save for slides", key=f"slides-{name}"):
        chart(figure(), name)
