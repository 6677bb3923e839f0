"""Plotly charts, each of which can be saved as a picture."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

_SCRIPT = (Path(__file__).parent / "charts.js").read_text(encoding="utf-8")


def chart(figure: Any, key: str, **options: Any) -> None:
    with st.container(gap=None):
        st.plotly_chart(figure, key=key, config={"displayModeBar": False}, **options)
        st.components.v2.component("saving", js=_SCRIPT, isolate_styles=False)(data={"name": key}, key=f"save-{key}")


def chart_for_slides(figure: Callable[[], Any], name: str) -> None:
    """For figures that the page draws as plain HTML. Plotly's script loads only if this is asked for."""
    if st.toggle("Show it as a chart, to save for slides", key=f"slides-{name}"):
        chart(figure(), name)
