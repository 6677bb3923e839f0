"""The user's own edit: its controls, and what it does to the held-out texts."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from explainer.causal.examples import Example
from explainer.causal.what_if import what_if
from explainer.core.errors import ExplainerError
from explainer.core.progress import Report
from explainer.display import what_if as wording
from explainer.display.figures import spread
from explainer.display.finding_cards import before_and_after
from explainer.display.markup import table, tag
from explainer.jobs import live
from explainer.texts.changes import CASES, Change, replacement
from pages.shared.downloads import download_buttons
from pages.shared.fields import menu_field, text_field
from pages.shared.markup import hint, notice, show
from pages.shared.view import View, go

EDIT = "edit"  # among the Check page's choices
MOST_TEXTS = 200
_KINDS = {
    "append": "Add to the end",
    "prepend": "Add to the start",
    "replace": "Replace a pattern",
    "upper": "Write in capitals",
    "lower": "Write without capitals",
    "first_words": "Cut short",
}
_HEADERS = ("Class", "Other texts", "Turned to it (95% interval)", "Effect (95% interval)")


def edit_fields() -> dict[str, object]:
    """As `what_if` and a rule take it; empty until it is filled in."""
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
def asking_the_model(view: View) -> Iterator[Report]:
    """For work that is short enough to wait for."""
    bar = st.progress(0.0, "Loading the model…")

    def report(stage: str, done: int, total: int) -> None:
        bar.progress(done / total, stage)

    try:
        with live.using(view.run.model):
            yield report
    finally:
        bar.empty()


def what_if_panel(view: View) -> None:
    hint(f"Make your own edit to as many as {MOST_TEXTS} held-out texts, and see which change their class.")
    edit = edit_fields()
    asked, tried = (view.run.name, view.results.meta.created, repr(edit)), st.session_state.setdefault("what if", {})
    if st.button("Try it", type="primary") and asked not in tried:
        if not edit:
            raise ExplainerError("Fill in the edit first.")
        with asking_the_model(view) as report:
            tried[asked] = what_if(view.results, view.run.model, Change.of(edit), MOST_TEXTS, report)
    if (found := tried.get(asked)) is None:
        return
    rows = wording.by_flips(found)
    cells = (
        [row["class"], f"{row['outside']:,}", spread(row["flipped"], row["flipped_low"], row["flipped_high"], ".0%")]
        + [spread(row["effect"], row["low"], row["high"], "+.2f")]
        for row in rows
    )
    show(tag("p.answer", wording.headline(found)), tag("p.hint", wording.MEANING), table(_HEADERS, cells, long=True))
    for caveat in wording.caveats(found):
        notice(caveat, kind="warning")
    for row in rows[:3]:
        if examples := [Example(**one) for one in row["examples"]]:
            show(tag("h3", f"Turned to {row['class']}"), before_and_after(examples, row["class"]))
    if st.button("Make a CI rule", icon=":material/rule:"):
        go("check", **{"class": rows[0]["class"]}, words_of=EDIT, max_effect="", max_flipped="0.1")
    download_buttons(lambda: found, f"{view.run.name}-what-if", "what-if")
