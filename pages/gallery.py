"""The highest and lowest ranked concepts as word clouds, as in the paper's appendix."""

import pandas as pd

from explainer.display import overview
from explainer.display.markup import Html, tag
from explainer.display.plots.cloud import word_cloud
from explainer.display.plots.style import GREY
from pages.shared.frame import class_name, page
from pages.shared.markup import clickable, show
from pages.shared.view import go

SHOWN = 15


def grid(title: str, concepts: pd.DataFrame, colour: str) -> None:
    cards = (
        tag(
            "button.card",
            Html(word_cloud(row.words, most=14)),
            tag("span.name", row.name),
            tag("span.faint", f"#{row.place} · score {row.tcav:.2f} · {row.texts:,} texts"),
            data_pick=row.id,
        )
        for row in concepts.itertuples()
    )
    content = tag("div", tag("h2", title), tag("div.gallery", *cards), style=f"--class: {colour}")
    if not concepts.empty and (picked := clickable(content, title)):
        go("concepts", concept=picked)


with page("gallery", "Which concepts rank highest and lowest?") as view:
    table = view.ranking.table.assign(place=range(1, len(view.ranking.table) + 1))
    best, last = (tag("span.chip", name) for name in table["name"].iloc[[0, -1]])
    others = (", and ", last, " least") if len(table) > 1 else ()
    show(
        tag("p.answer", best, " pushes most towards ", class_name(view), *others, "."),
        tag(
            "p.hint",
            overview.basis(view.results, view.ranking),
            " A cloud hides context such as negation: click one to read its sentences.",
        ),
    )
    highest = min(SHOWN, (len(table) + 1) // 2)
    grid("Highest ranked", table[:highest], view.colour)
    grid("Lowest ranked", table[highest:][::-1][:SHOWN], GREY)
