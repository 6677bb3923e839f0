"""What does the model rely on, and what should it not?"""

from functools import partial

import streamlit as st

from explainer.display import findings
from explainer.display.finding_cards import bars, status
from explainer.display.markup import Html, tag
from explainer.display.notes import worded
from explainer.display.plots.bars import findings_chart
from explainer.display.plots.style import class_colour
from explainer.evaluation import cautions
from explainer.findings.stored import Finding, Findings, stored_findings
from pages.sections.findings.class_table import class_table, holds
from pages.sections.findings.finding_card import finding_card
from pages.shell.frame import page
from pages.state.url_state import asked
from pages.state.view import View, change
from pages.widgets.charts import chart_for_slides
from pages.widgets.controls import search_field
from pages.widgets.downloads import download_buttons
from pages.widgets.markup import clickable, hint, notice, show
from pages.widgets.suspects import offer_findings, offer_judge

SEARCH_FROM = 9  # classes


def row(view: View, finding: Finding, selected: Finding) -> Html:
    return tag(
        "button.row.finding-row",
        tag("span", tag("span.name", findings.name_of(finding)), " ", status(finding)),
        bars(finding),
        tag("span.faint", findings.sentence(finding, view.run.classes[finding.class_id])),
        data_pick=finding.id,
        aria_pressed=str(finding is selected).lower(),
        style=f"--class: {class_colour(finding.class_id)}",
    )


def listed(view: View, found: Findings, query: str) -> None:
    """The suspects first, then the rest class by class."""
    classes = view.run.classes
    sections = {"Suspected shortcuts": found.suspects} | {
        f"What it relies on for {name}": [one for one in found.of_class(k) if not one.suspect]
        for k, name in enumerate(classes)
    }
    sections = {
        title: kept
        for title, own in sections.items()
        if (kept := [one for one in own if holds([classes[one.class_id], findings.name_of(one), *one.words], query)])
    }
    if not sections:
        hint(f"No finding holds {query.strip()!r}. Try fewer letters.")
        return
    first = next(iter(sections.values()))[0]
    selected = next((one for one in found.all if one.id == asked("finding")), first)
    if asked("finding") not in (None, selected.id):
        notice(f"This run has no finding {asked('finding')!r}, so the page shows the first.", kind="warning")
    parts = (
        part
        for title, own in sections.items()
        for part in (tag("h3", title), *(row(view, one, selected) for one in own))
    )
    left, right = st.columns(2, gap="medium")
    with left:
        clickable(tag("div.rows.findings", *parts), "findings", lambda picked: change(finding=picked))
    with right:
        finding_card(view, selected)


with page("findings", "What does the model rely on, and what should it not?", one_class=False) as view:
    if found := stored_findings(view.results):
        show(tag("p.answer", findings.answer(found)), tag("p.hint", findings.ADVICE) if found.suspects else "")
        offer_judge(view, found)
    else:
        offer_findings(view)
    for warning in cautions.of_run(view.results):
        notice(worded(warning), kind="warning")
    many = len(view.run.classes) >= SEARCH_FROM
    query = search_field("class_search", "Search by class or word", width=360) if many else ""
    if found:
        if found.all:
            listed(view, found, query)
        hint(" ".join([findings.MEANING, *findings.basis(found, view.run.classes)]))
        if found.all:
            chart_for_slides(partial(findings_chart, found, view.run.classes), f"{view.run.name}-findings")
        download_buttons(lambda: findings.findings_table(view.results), f"{view.run.name}-findings", "findings")
    class_table(view, query)
