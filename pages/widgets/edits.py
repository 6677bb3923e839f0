"""The fields in which the user describes an edit of texts, and the progress bar while the model tries it."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from explainer.core.progress import Report
from explainer.jobs import live
from explainer.texts.changes import CASES, replacement
from pages.state.view import View
from pages.widgets.controls import menu_field, text_field

EDIT = "edit"  # among the Check page's choices
_KINDS = {
    "append": "Add to the end",
    "prepend": "Add to the start",
    "replace": "Replace a pattern",
    "upper": "Write in capitals",
    "lower": "Write without capitals",
    "first_words": "Cut short",
}


def edit_fields() -> dict[str, object]:
    """Fields for an edit. Gives it as `what_if` and a rule take it, or {} until it is filled in."""
    with st.container(horizontal=True):
        kind = menu_field("Edit", "edit", _KINDS, width=240)
        if kind in CASES:
            return {"case": kind}
        label = {"replace": "A regular expression", "first_words": "Words to keep"}.get(kind, "Text to add")
        typed = text_field(label, "edit_text", width=320)
        new = (
            text_field("In its place", "edit_new", help=r"\1 is the first group.", width=240)
            if kind == "replace"
            else ""
        )
    if not typed.strip():
        return {}
    if kind == "replace":
        return {kind: replacement(typed, new)}
    return {kind: int(typed) if kind == "first_words" and typed.strip().isdecimal() else typed}


@contextmanager
def model_progress(view: View) -> Iterator[Report]:
    """Hold the run's model and show a progress bar, for work that is short enough to wait for."""
    bar = st.progress(0.0, "Loading the model…")

    def report(stage: str, done: int, total: int) -> None:
        bar.progress(done / total, stage)

    try:
        with live.using(view.run.model):
            yield report
    finally:
        bar.empty()
