"""Asking the browser to save a file, and whether the user is in the middle of something."""

import time
from pathlib import Path
from uuid import uuid4

import streamlit as st
from streamlit import runtime

_SCRIPT = (Path(__file__).parent / "browser.js").read_text(encoding="utf-8")


def _ask(key: str, **data: object) -> object:
    mount = st.components.v2.component("browser", js=_SCRIPT, isolate_styles=False)
    return mount(data=data, key=f"unseen-{key}", on_done_change=lambda: None).get("done")


def may_redraw(due: bool) -> bool:
    """Call it at every poll. Once a redraw is due, it is true when no menu is open and the user's hands are still."""
    return bool(_ask("idle", idle=time.time() if due else None)) and due


def save(key: str, name: str, content: bytes, kind: str) -> None:
    """Have `deliver` hand this file to the browser."""
    st.session_state[f"file-{key}"] = uuid4().hex, name, content, kind


@st.fragment
def deliver(key: str) -> None:
    """The file is offered until the browser has taken it, however often the page is redrawn meanwhile.

    Streamlit's own download button serves what the last drawing gave it, and nothing while the next is under way.
    """
    if not (waiting := st.session_state.get(f"file-{key}")):
        _ask(key)
        return
    token, name, content, kind = waiting
    path = runtime.get_instance().media_file_mgr.add(content, kind, f"file-{key}", name, is_for_static_download=True)
    if _ask(key, save=path.lstrip("/"), name=name, token=token) == token:
        del st.session_state[f"file-{key}"]
