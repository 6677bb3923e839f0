"""Polling between the user's actions, and saving a file. browser.js is the other half of both."""

from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

import streamlit as st
from streamlit import runtime

from pages.state.session import session

_SCRIPT = (Path(__file__).parent / "browser.js").read_text(encoding="utf-8")


def _mount(key: str, **data: object) -> object:
    mount = st.components.v2.component("browser", js=_SCRIPT, isolate_styles=False)
    return mount(data=data, key=f"unseen-{key}", on_reply_change=lambda: None).get("reply")


def acknowledge() -> None:
    """Let the browser resume polling, which it pauses after a click until that click's result is drawn."""
    _mount("render", render=uuid4().hex)


def poll(key: str, seconds: float | None, draw: Callable[[], None], is_outdated: Callable[[], bool] = bool) -> None:
    """Call `draw` now, and by itself every so many seconds. Once `is_outdated`, redraw the whole page.

    Streamlit's `run_every` would also fire in the middle of an action. It then names the page that the user has just
    left, which blanks the new one. So the browser polls only while nothing is under way, and the page is redrawn only
    while no menu is open.
    """

    @st.fragment
    def polled() -> None:
        if session().actions or (_mount(f"poll-{key}", seconds=seconds) == "idle" and is_outdated()):
            st.rerun()
        draw()

    polled()


def save(key: str, name: str, content: bytes, media_type: str) -> None:
    """Have `deliver` hand this file to the browser."""
    session().visit[f"file-{key}"] = uuid4().hex, name, content, media_type


@st.fragment
def deliver(key: str) -> None:
    """Offer the saved file until the browser has taken it, however often the page is redrawn meanwhile.

    Streamlit's own download button serves what the last render gave it, and nothing while the next is under way.
    """
    if not (waiting := session().visit.get(f"file-{key}")):
        _mount(key)
        return
    token, name, content, media_type = waiting
    files = runtime.get_instance().media_file_mgr
    path = files.add(content, media_type, f"file-{key}", name, is_for_static_download=True)
    if _mount(key, save=path.lstrip("/"), name=name, token=token) == token:
        del session().visit[f"file-{key}"]
