"""The ranked list of concepts."""

import numpy as np
import pandas as pd
import streamlit as st

from explainer.display.markup import Html, listing, tag
from explainer.display.overview import unit
from explainer.runs.ranking import moves, search
from pages.state.view import View
from pages.widgets.controls import menu, search_field, switch
from pages.widgets.markup import clickable, hint, notice
from pages.widgets.verdicts import badge, screening_badge

MOST_ROWS, MOST_CLASSES = 300, 5
# For each order: its label, its column's heading, the format of its figure, and what it means.
_ORDERS = {
    "tcav": ("By score", "Score", ".2f", "The mark on each bar is the score that 95% of random word sets stay within."),
    "sensitivity": (
        "By mean sensitivity",
        "Sensitivity",
        ".2g",
        "Mean sensitivity is the average push, at any threshold.",
    ),
    "impact": (
        "By impact",
        "Impact",
        ".3g",
        "Impact is mean sensitivity × texts: what it leans on most across the data.",
    ),
    "effect": (
        "By measured effect",
        "Effect",
        "+.2f",
        "Effects are in {unit}, net of neutral words. Concepts that are not verified come last.",
    ),
}


def ranked_list(view: View) -> None:
    with st.container(horizontal=True, wrap=False):
        query = search_field("search", "Search by word")
        orders = {order: label for order, (label, *_) in _ORDERS.items()}
        menu(
            "Order",
            orders,
            view.rank_by,
            lambda order: view.rerank(rank_by=order),
            label_visibility="collapsed",
            width=180,
        )
    ranking = view.ranking
    table = ranking.table.assign(place=range(1, len(ranking.table) + 1), move=moves(view.ranking_at(None), ranking))
    matches = search(table, query)
    if matches.empty:
        _show_other_classes(view, query)
    else:
        clickable(_rows(view, matches, query), "ranking", view.select)
        hint(
            _ORDERS[view.rank_by][3].format(unit=unit(view.results)),
            f" Under Tested, “2% → 80%” is the probability of {view.class_name} before and after adding the concept."
            if view.results.is_measured and view.results.head.kind != "score"
            else "",
            "" if view.threshold is None else " ▲▼ count the places won or lost against the default threshold.",
            f" These are the first {MOST_ROWS} of {len(matches):,}; search for the rest."
            if len(matches) > MOST_ROWS
            else "",
        )
    label = "Also rank concepts found in other classes" + (", and your own" if len(view.results.concepts.own) else "")
    switch(label, view.found_in == "all", lambda on: view.rerank(found_in="all" if on else None))


def _show_other_classes(view: View, query: str) -> None:
    """Say which other classes have what the search did not find."""
    results, nothing = view.results, f"No concept here holds a word that begins with {query.strip()!r}."
    largest = search(results.concepts.table, query).sort_values("size", ascending=False).drop_duplicates("class_id")
    chips = [
        tag("button.chip", results.found_in(row.class_id) or "yours", ": ", row.name, data_pick=row.id)
        for row in largest[:MOST_CLASSES].itertuples()
    ]

    def open_concept(concept_id: str) -> None:
        owner = results.found_in(largest["class_id"][concept_id])
        where = {"class": owner, "found_in": None} if owner else {"found_in": "all"}
        view.link("concepts", concept=concept_id, **where)()

    if chips:
        clickable(tag("p.notice", nothing, " It is in ", listing(chips), "."), "elsewhere", open_concept)
    else:
        notice(nothing, " Nor does any other class's. Try fewer letters.")


def _rows(view: View, matches: pd.DataFrame, query: str) -> Html:
    """The first rows of the search's matches, and the selected concept's."""
    table = matches[(np.arange(len(matches)) < MOST_ROWS) | (matches.index == view.selected)]
    _, heading, form, _ = _ORDERS[view.rank_by]
    chance = view.ranking.random_high if view.rank_by == "tcav" else 0
    longest = max(view.ranking.table[view.rank_by].fillna(0).max(), chance, 1e-300)
    differences = view.results.differences(view.class_id)
    rows = [
        tag(
            "button.row",
            tag("span.faint.number", row.place),
            tag(
                "span.lead",
                tag(
                    "span.name",
                    row.name,
                    title=f"{row.name} ({f'found in {row.found_in}' if row.found_in else 'yours'})",
                ),
                _move(row.move),
            ),
            (pd.isna(row.effect) and screening_badge(view, differences, row.id)) or badge(row.verdict, row.effect),
            tag("span.bar", style=f"--value: {max(0, value) / longest:.0%}; --mark: {chance / longest:.0%}"),
            tag("span.number", "" if pd.isna(value) else format(value, form)),
            tag("span.faint.number", f"{row.texts:,}"),
            data_pick=row.id,
            aria_pressed=str(row.Index == view.selected).lower(),
        )
        for row, value in zip(table.itertuples(), table[view.rank_by], strict=True)
    ]
    heads = [tag("span.number", "#"), tag("span", "Concept"), tag("span", "Tested"), tag("span", heading), tag("span")]
    texts = tag("span.number", "Texts", title="How many texts hold the concept")
    which = [view.run.name, view.class_id, view.method, view.rank_by, view.found_in, query]
    listed = tag("div.rows", *rows, data_which=which)
    return tag("div.ranked", tag("div.heads", *heads, texts), listed)


def _move(places: int) -> Html:
    if not places:
        return tag("span.move")
    return tag("span.move.rose", f"▲{places}") if places > 0 else tag("span.move.fell", f"▼{-places}")
