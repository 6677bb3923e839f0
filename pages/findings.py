"""The Findings page: what the model relies on, with the suspected shortcuts first."""

from functools import partial

import streamlit as st

from explainer.core.settings import JUDGE_SIZE
from explainer.display import findings, findings_summary
from explainer.display.finding_cards import bars, status
from explainer.display.findings_table import findings_table
from explainer.display.markup import Html, tag
from explainer.display.plots.bars import findings_chart
from explainer.display.plots.style import class_colour
from explainer.display.summary import summary_of
from explainer.display.summary_formats import summary_html
from explainer.evaluation import cautions
from explainer.findings.finding import Finding, Findings
from explainer.findings.stored import stored_findings
from pages.sections.findings.class_table import class_table, matches_query
from pages.sections.findings.evasion import evasion_section
from pages.sections.findings.finding_card import finding_card
from pages.shell.frame import page
from pages.state.access import read_only
from pages.state.url_state import parameter
from pages.state.view import View
from pages.widgets.charts import chart_for_slides
from pages.widgets.controls import search_field
from pages.widgets.downloads import download_buttons
from pages.widgets.jobs import job_button
from pages.widgets.markup import clickable, hint, notice, show
from pages.widgets.missing_findings import offer_findings

SEARCH_FROM = 9  # classes


def row(view: View, finding: Finding, selected: Finding) -> Html:
    return tag(
        "button.row.finding-row",
        tag("span", tag("span.name", findings.name_of(finding)), " ", status(finding)),
        bars(finding),
        tag("span.faint", findings.sentence(finding, view.run.classes)),
        data_pick=finding.id,
        aria_pressed=str(finding is selected).lower(),
        style=f"--class: {class_colour(finding.class_id)}",
    )


def finding_list(view: View, stored: Findings, query: str) -> None:
    """The findings beside the selected one's card: the suspects first, then the rest class by class."""
    classes = view.run.classes
    matching = [
        finding
        for finding in stored.all
        if matches_query([classes[finding.class_id], findings.name_of(finding), *finding.words], query)
    ]
    sections = {"Suspected shortcuts": [suspect for suspect in stored.suspects if suspect in matching]} | {
        f"What it relies on for {name}": [
            finding for finding in stored.of_class(class_id) if finding in matching and not finding.suspect
        ]
        for class_id, name in enumerate(classes)
    }
    sections = {title: members for title, members in sections.items() if members}
    if not sections:
        hint(f"No finding holds {query.strip()!r}. Try fewer letters.")
        return
    first = next(iter(sections.values()))[0]
    selected = next((finding for finding in stored.all if finding.id == parameter("finding")), first)
    if parameter("finding") not in (None, selected.id):
        notice(f"This run has no finding {parameter('finding')!r}, so the page shows the first.", kind="warning")
    parts = (
        part
        for title, members in sections.items()
        for part in (tag("h3", title), *(row(view, finding, selected) for finding in members))
    )
    left, right = st.columns(2, gap="medium")
    with left:
        clickable(tag("div.rows.findings", *parts), "findings", lambda key: view.link("findings", finding=key)())
    with right:
        finding_card(view, selected)


def offer_judge(view: View, stored: Findings) -> None:
    """Offer to ask the judge: a language model that says whether each finding's words have to do with its class."""
    if findings_summary.could_use_a_judge(stored, view.run.classes) and not read_only():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            job_button(
                f"Ask the judge ({JUDGE_SIZE})", ["findings", view.run.name, "--judge=auto"], icon=":material/gavel:"
            )
            hint(findings_summary.JUDGE_OFFER)


with page("findings", "What does the model rely on, and what should it not?", one_class=False) as view:
    if stored := stored_findings(view.results):
        summary = summary_html(summary_of(view.results), "h2", pickable=True)
        clickable(summary, "summary", lambda key: view.link("findings", finding=key)())
        offer_judge(view, stored)
    else:
        offer_findings(view)
    for warning in cautions.of_run(view.results):
        notice(warning, kind="warning")
    if stored and stored.all:
        show(tag("h2", "All findings"), tag("p.hint", findings_summary.ADVICE) if stored.suspects else "")
    many = len(view.run.classes) >= SEARCH_FROM
    query = search_field("class_search", "Search by class or word", width=360) if many else ""
    if stored:
        if stored.all:
            finding_list(view, stored, query)
        hint(" ".join([findings_summary.MEANING, *findings_summary.basis(stored, view.run.classes)]))
        if stored.all:
            chart_for_slides(partial(findings_chart, stored, view.run.classes), f"{view.run.name}-findings")
        download_buttons(lambda: findings_table(view.results), f"{view.run.name}-findings", "findings")
        evasion_section(view)
    class_table(view, query)
