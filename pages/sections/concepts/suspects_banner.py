"""The suspected shortcuts that head the landing page."""

import streamlit as st

from explainer.display import findings, findings_summary
from explainer.display.markup import tag
from explainer.display.plots.style import class_colour
from explainer.findings.stored import stored_findings
from pages.state.view import View
from pages.widgets.markup import clickable
from pages.widgets.missing_findings import offer_findings

MOST_SUSPECTS = 6
_ALL = " all"  # no id is spelt so


def suspects_banner(view: View) -> None:
    with st.container():
        if (stored := stored_findings(view.results)) is None:
            offer_findings(view)
            return
        chips = [
            tag(
                "button.chip",
                findings.name_of(suspect),
                tag("span.faint", f" → {view.run.classes[suspect.class_id]}"),
                title=findings.sentence(suspect, view.run.classes),
                data_pick=suspect.id,
                style=f"--class: {class_colour(suspect.class_id)}",
            )
            for suspect in stored.suspects[:MOST_SUSPECTS]
        ]
        first = [findings.sentence(suspect, view.run.classes, brief=True) for suspect in stored.suspects[:1]]
        opening = tag(
            "p",
            tag("b", findings_summary.answer(stored)),
            " ",
            *first,
            " ",
            tag("button.link", "See all findings", data_pick=_ALL),
        )
        banner = tag("div.notice.warning" if chips else "div.notice", opening, tag("span.chips", *chips))
        clickable(banner, "suspects", lambda key: view.link("findings", finding=None if key == _ALL else key)())
