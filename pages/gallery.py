"""The highest and lowest ranked concepts as word clouds, as in the paper's appendix."""

import pandas as pd
import streamlit as st

from explainer.display import overview
from explainer.display.markup import Html, tag
from explainer.display.plots.cloud import word_cloud
from explainer.display.plots.style import GREY
from pages.shell.frame import page
from pages.state.view import View
from pages.widgets.markup import class_name, clickable, notice, show

SHOWN = 15


# For each order: what it is called, and the format of its figure.
FIGURES = {
    "tcav": ("score", ".2f"),
    "sensitivity": ("mean sensitivity", ".2g"),
    "impact": ("impact", ".3g"),
    "effect": ("measured effect", "+.2f"),
}


def grid(view: View, title: str, concepts: pd.DataFrame, colour: str) -> None:
    name, form = FIGURES[view.rank_by]
    cards = (
        tag(
            "button.card",
            Html(word_cloud(row.words, limit=14)),
            tag("span.name", row.name),
            tag("span.faint", f"#{row.place} · {name} {getattr(row, view.rank_by):{form}} · {row.texts:,} texts"),
            data_pick=row.id,
        )
        for row in concepts.itertuples()
    )
    content = tag("div", tag("h2", title), tag("div.gallery", *cards), style=f"--class: {colour}")
    if not concepts.empty:
        clickable(content, title, lambda concept_id: view.link("concepts", concept=concept_id)())


with page("gallery", "Which concepts rank highest and lowest?") as view:
    ranking, figure = view.ranking, FIGURES[view.rank_by][0]
    table = ranking.table.assign(place=range(1, len(ranking.table) + 1)).dropna(subset=view.rank_by)
    if table.empty:
        notice("The concepts are ordered by measured effect, and none has one yet. Verify some on the Concepts page.")
        st.stop()
    best, last = (tag("span.chip", name) for name in table["name"].iloc[[0, -1]])
    others = (", and ", last, " lowest") if len(table) > 1 else ()
    how = f"By {figure} at threshold {ranking.threshold:.3g}" if view.rank_by == "tcav" else f"By {figure}"
    untested = len(ranking.table) - len(table)
    show(
        tag("p.answer", f"{how}, ", best, " ranks highest for ", class_name(view), *others, "."),
        tag(
            "p.hint",
            overview.basis(view.results, view.ranking),
            " A score says how often a concept pushes, not how hard." if view.rank_by == "tcav" else "",
            f" The {untested} untested concepts are left out." if untested else "",
            " A cloud hides context such as negation: click one to read its sentences.",
        ),
    )
    highest = min(SHOWN, (len(table) + 1) // 2)
    grid(view, "Highest ranked", table[:highest], view.colour)
    grid(view, "Lowest ranked", table[highest:][::-1][:SHOWN], GREY)
