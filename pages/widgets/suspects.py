"""The suspects that head the landing page, and the offers to seek findings and to ask the judge."""

import streamlit as st

from explainer.core.settings import JUDGE_SIZE
from explainer.display import findings
from explainer.display.markup import tag
from explainer.display.plots.style import class_colour
from explainer.findings.stored import Findings, stored_findings
from explainer.jobs import queue
from pages.state.access import read_only
from pages.state.view import View, go
from pages.widgets.first_suspects import show_first_suspects
from pages.widgets.jobs import job_button
from pages.widgets.markup import clickable, hint, show

MOST_SUSPECTS = 6
_ALL = " all"  # no id is spelt so


def suspects_banner(view: View) -> None:
    with st.container():
        if (found := stored_findings(view.results)) is None:
            offer_findings(view)
            return
        chips = [
            tag(
                "button.chip",
                findings.name_of(one),
                tag("span.faint", f" → {view.run.classes[one.class_id]}"),
                title=findings.sentence(one, view.run.classes[one.class_id]),
                data_pick=one.id,
                style=f"--class: {class_colour(one.class_id)}",
            )
            for one in found.suspects[:MOST_SUSPECTS]
        ]
        first = [findings.sentence(one, view.run.classes[one.class_id], brief=True) for one in found.suspects[:1]]
        opening = tag(
            "p",
            tag("b", findings.answer(found)),
            " ",
            *first,
            " ",
            tag("button.link", "See all findings", data_pick=_ALL),
        )
        banner = tag("div.notice.warning" if chips else "div.notice", opening, tag("span.chips", *chips))
        if picked := clickable(banner, "suspects"):
            go("findings", finding=None if picked == _ALL else picked)


def offer_findings(view: View) -> None:
    name = view.run.name
    seeking = (
        job.arguments[0] in ("demo", "run", "recut", "findings") and job.active and job for job in queue.all_jobs()
    )
    if any(job and job.run_name in (name, name.rpartition("-layer")[0]) for job in seeking):
        show(tag("p.notice", "The findings are being measured on the model. They will appear here."))
        show_first_suspects(name)
    elif read_only():
        hint("This run has no findings yet. This dashboard's owner can run explainer findings.")
    else:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            job_button("Seek findings", ["findings", name], icon=":material/flag:")
            hint("This run has none yet. They measure what the model relies on, and point out its shortcuts.")


def offer_judge(view: View, found: Findings) -> None:
    if findings.could_use_a_judge(found, view.run.classes) and not read_only():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            job_button(
                f"Ask the judge ({JUDGE_SIZE})", ["findings", view.run.name, "--judge=auto"], icon=":material/gavel:"
            )
            hint(findings.JUDGE_OFFER)
