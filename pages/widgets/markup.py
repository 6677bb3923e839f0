"""Showing HTML in which users' text stays text.

Streamlit reads Markdown in almost every label and message, even after escaping. So whatever holds a user's text is
built with `explainer.display.markup`, where a plain string is always escaped.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.core.seeds import digest
from explainer.display.markup import Html, tag
from pages.state.access import read_only
from pages.state.session import session
from pages.state.url_state import parameter
from pages.state.view import View
from pages.widgets.cures import worded_error, worded_note

RENDERS_KEPT = 16  # how many renders behind the server a click may be
_PATH = r"""(?<![\w.])(?:[A-Za-z]:)?[/\\][^"':]*[/\\]"""
_SCRIPT = (Path(__file__).parent / "clickable.js").read_text(encoding="utf-8")


def show(*parts: object) -> None:
    st.html(tag("div.ce", *parts))


def hint(*parts: object) -> None:
    show(tag("p.hint", *parts))


def class_name(view: View) -> Html:
    """The name of the class in view, in its colour."""
    return tag("span.class-name", view.class_name)


def signed_bar(value: float, largest: float) -> Html:
    size = min(abs(value) / largest, 1) / 2 if largest > 0 else 0
    return tag("span.signed", tag("i", style=f"--from: {0.5 - size * (value < 0):.1%}; --size: {size:.1%}"))


def notice(*parts: object, kind: str = "info") -> None:
    """A boxed message, whose `kind` is info, warning or error. Errors and notes among the parts are worded here."""
    show(tag(f"p.notice.{kind}", *map(_worded, parts), role="alert" if kind == "error" else None))


def _worded(part: object) -> object:
    if isinstance(part, Note):
        return worded_note(part)
    if not isinstance(part, ExplainerError):
        return part
    return re.sub(_PATH, "", worded_error(part)) if read_only() else worded_error(part)  # visitors see no paths


def clickable(content: Html, key: str, on_pick: Callable[[str], object] | None = None, reveal: bool = False) -> None:
    """Show HTML, SVG included. A click on an element with `data-pick` queues the action `on_pick(its value)`.

    The click names the render that it was made on, and gets that render's `on_pick`. With `reveal`, the page scrolls
    here when the user has opened a concept or a finding.
    """
    state, handler = session(), digest(key, content, parameter("run"), parameter("class"))
    handlers = state.visit.setdefault(f"handlers-{key}", {})
    handlers.pop(handler, None)
    handlers[handler] = on_pick
    if len(handlers) > RENDERS_KEPT:
        del handlers[next(iter(handlers))]

    def queue_pick() -> None:
        clicked_on, value = st.session_state[key].get("pick") or (None, None)
        if handlers.get(clicked_on):
            state.actions.append(partial(handlers[clicked_on], value))

    mount = st.components.v2.component("clickable", js=_SCRIPT, isolate_styles=False)
    data = {"html": str(content), "handler": handler, "reveal": state.reveal if reveal else None}
    mount(data=data, key=key, on_pick_change=queue_pick)


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show a user's error in place of the rest of this block, and go on after it."""
    try:
        yield
    except ExplainerError as error:
        notice(error, kind="error")
