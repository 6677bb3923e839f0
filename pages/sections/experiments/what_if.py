"""What an edit that the user describes does to the held-out texts."""

import streamlit as st

from explainer.causal.examples import Example
from explainer.causal.what_if import what_if
from explainer.core.errors import ExplainerError
from explainer.display import what_if as wording
from explainer.display.figures import spread
from explainer.display.finding_cards import before_and_after
from explainer.display.markup import table, tag
from explainer.texts.changes import Change
from pages.state.view import View
from pages.widgets.controls import button, pressed
from pages.widgets.downloads import download_buttons
from pages.widgets.edits import EDIT, edit_fields, model_progress
from pages.widgets.markup import hint, notice, show

MOST_TEXTS = 200
_HEADERS = ("Class", "Other texts", "Turned to it (95% interval)", "Effect (95% interval)")


def what_if_panel(view: View) -> None:
    hint(f"Make your own edit to as many as {MOST_TEXTS} held-out texts, and see which change their class.")
    edit = edit_fields()
    question, tried = (view.run.name, view.results.meta.created, repr(edit)), st.session_state.setdefault("what if", {})
    if pressed("Try it", type="primary") and question not in tried:
        if not edit:
            raise ExplainerError("Fill in the edit first.")
        with model_progress(view) as report:
            tried[question] = what_if(view.results, view.run.model, Change.of(edit), MOST_TEXTS, report)
    if (outcomes := tried.get(question)) is None:
        return
    rows = wording.by_flips(outcomes)
    cells = (
        [row["class"], f"{row['outside']:,}", spread(row["flipped"], row["flipped_low"], row["flipped_high"], ".0%")]
        + [spread(row["effect"], row["low"], row["high"], "+.2f")]
        for row in rows
    )
    show(tag("p.answer", wording.headline(outcomes)), tag("p.hint", wording.MEANING), table(_HEADERS, cells, long=True))
    for caveat in wording.caveats(outcomes):
        notice(caveat, kind="warning")
    for row in rows[:3]:
        if examples := [Example(**example) for example in row["examples"]]:
            show(tag("h3", f"Turned to {row['class']}"), before_and_after(examples, row["class"]))
    to_check = view.link("check", **{"class": rows[0]["class"]}, words_of=EDIT, max_effect="", max_flipped="0.1")
    button("Make a CI rule", to_check, icon=":material/rule:")
    download_buttons(lambda: outcomes, f"{view.run.name}-what-if", "what-if")
