"""HTML in which users' text stays text.

Streamlit reads Markdown in almost every label and message, even after escaping. So whatever holds a user's text is
built here, where a plain string is always escaped.
"""

import html
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from pages.shared.server import read_only

_PATH = r"""(?<![\w.])(?:[A-Za-z]:)?[/\\][^"':]*[/\\]"""
_SCRIPT = (Path(__file__).parent / "clickable.js").read_text(encoding="utf-8")


class Html(str):
    """A string that is HTML already."""


def join(parts: Iterable[object]) -> Html:
    return Html("".join([part if isinstance(part, Html) else html.escape(str(part)) for part in parts]))


def tag(name: str, *children: object, **attributes: object) -> Html:
    """`tag("span.big.red", "text", data_pick="c1")`. Attributes that are None are left out."""
    element, _, classes = name.partition(".")
    written = f' class="{classes.replace(".", " ")}"' if classes else ""
    for key, value in attributes.items():
        written += "" if value is None else f' {key.replace("_", "-")}="{html.escape(str(value))}"'
    return Html(f"<{element}{written}>{join(children)}</{element}>")


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], long: bool = False) -> Html:
    """A `long` table scrolls."""
    head = tag("tr", *(tag("th", header) for header in headers)) if headers else ""
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div.table.long" if long else "div.table", tag("table", tag("thead", head), tag("tbody", *body)))


def listing(parts: Sequence[object]) -> Html:
    """a, b and c."""
    separators = [", "] * (len(parts) - 2) + [" and ", ""]
    return join(piece for pair in zip(parts, separators[-len(parts) :], strict=False) for piece in pair)


def show(*parts: object) -> None:
    st.html(tag("div.ce", *parts))


def hint(*parts: object) -> None:
    show(tag("p.hint", *parts))


def notice(*parts: object, kind: str = "info") -> None:
    """`kind` is info, warning or error."""
    if read_only():  # visitors see no paths of this machine
        parts = tuple(re.sub(_PATH, "", str(part)) if isinstance(part, Exception) else part for part in parts)
    show(tag(f"p.notice.{kind}", *parts, role="alert" if kind == "error" else None))


def clickable(content: Html, key: str, on_pick: Callable[[str], None] | None = None) -> str | None:
    """Show HTML, SVG included. A click on an element with `data-pick` calls `on_pick`, and is returned."""

    def picked() -> None:
        if on_pick and (value := st.session_state[key].get("pick")) is not None:
            on_pick(value)

    mount = st.components.v2.component("clickable", js=_SCRIPT, isolate_styles=False)
    return mount(data={"html": str(content)}, key=key, on_pick_change=picked).get("pick")


def chart(figure: Any, key: str, **options: Any) -> Any:
    return st.plotly_chart(figure, key=key, config={"displayModeBar": False}, **options)
