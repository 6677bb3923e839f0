"""Showing HTML in which users' text stays text.

Streamlit reads Markdown in almost every label and message, even after escaping. So whatever holds a user's text is
built with `explainer.markup`, where a plain string is always escaped.
"""

import re
from collections.abc import Callable
from pathlib import Path

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.display.markup import Html, tag
from pages.state.access import read_only
from pages.widgets.cures import worded_error

_PATH = r"""(?<![\w.])(?:[A-Za-z]:)?[/\\][^"':]*[/\\]"""
_SCRIPT = (Path(__file__).parent / "clickable.js").read_text(encoding="utf-8")


def show(*parts: object) -> None:
    st.html(tag("div.ce", *parts))


def hint(*parts: object) -> None:
    show(tag("p.hint", *parts))


def signed_bar(value: float, largest: float) -> Html:
    size = min(abs(value) / largest, 1) / 2 if largest > 0 else 0
    return tag("span.signed", tag("i", style=f"--from: {0.5 - size * (value < 0):.1%}; --size: {size:.1%}"))


def notice(*parts: object, kind: str = "info") -> None:
    """`kind` is info, warning or error. An error among the parts names its cure by the page's controls."""
    show(tag(f"p.notice.{kind}", *map(_said, parts), role="alert" if kind == "error" else None))


def _said(part: object) -> object:
    if not isinstance(part, ExplainerError):
        return part
    return re.sub(_PATH, "", worded_error(part)) if read_only() else worded_error(part)  # visitors see no paths


def clickable(
    content: Html, key: str, on_pick: Callable[[str], None] | None = None, reveal: str | None = None
) -> str | None:
    """Show HTML, SVG included. A click on an element with `data-pick` calls `on_pick`, and is returned.

    Whenever `reveal` is new, the page scrolls to it.
    """

    def picked() -> None:
        if on_pick and (value := st.session_state[key].get("pick")) is not None:
            on_pick(value)

    mount = st.components.v2.component("clickable", js=_SCRIPT, isolate_styles=False)
    return mount(data={"html": str(content), "reveal": reveal}, key=key, on_pick_change=picked).get("pick")
