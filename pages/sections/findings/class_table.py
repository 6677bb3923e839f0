"""Every class with its leading concepts."""

import json
import re
from typing import Any

import pandas as pd

from explainer.display.markup import Html, tag
from explainer.display.plots.style import class_colour
from pages.state.view import View, leading_concepts
from pages.widgets.markup import clickable, hint, show
from pages.widgets.verdicts import badge


def chip(class_name: str, concept: dict[str, Any]) -> Html:
    verdict = badge(concept["verdict"], 0) if concept["verdict"] else ""
    score = tag("span.faint", f" {concept['tcav']:.2f} ")
    return tag("button.chip", concept["name"], score, verdict, data_pick=json.dumps([class_name, concept["id"]]))


def breakable(name: str) -> list[str]:
    """A name in pieces that let it wrap after an underscore rather than within a word."""
    return [piece for part in re.split(r"(?<=_)", name) for piece in (part, Html("<wbr>"))]


def class_row(class_id: int, row: dict[str, Any]) -> Html:
    chips = [chip(row["class"], concept) for concept in row["leading"]]
    return tag(
        "div.class-row",
        tag("button.name", tag("span", *breakable(row["class"])), data_pick=json.dumps([row["class"], None])),
        tag("span.faint.number", f"{row['texts']:,}"),
        tag("span.faint.number", "" if pd.isna(row["recall"]) else f"{row['recall']:.0%}"),
        tag("span.chips", *chips) if chips else tag("span.faint", row["remark"].capitalize()),
        style=f"--class: {class_colour(class_id)}",
    )


def matches_query(names: list[str], query: str) -> bool:
    return query.strip().casefold().replace("_", " ") in " ".join(names).casefold().replace("_", " ")


def class_table(view: View, query: str) -> None:
    rows = leading_concepts(view).to_dict("records")
    led = sum(bool(row["leading"]) for row in rows)
    empty = sum(row["texts"] > 0 and not row["concepts"] for row in rows)
    which = (
        "Every class has" if led == len(rows) else f"{led} of the {len(rows)} classes {'has' if led == 1 else 'have'}"
    )
    few = f" {empty} {'has' if empty == 1 else 'have'} too few words for a concept." if empty else ""
    show(
        tag("h2", "Each class's leading concepts"),
        tag(
            "p.hint",
            f"{which} concepts that stand out from random words.{few} The figure is a concept's score: the share of "
            "texts that it pushes towards the class by more than that class's default threshold. Recall is the share "
            "of the class's texts that the model finds. Click a class or a concept to open it.",
        ),
    )
    shown = [
        class_row(class_id, row)
        for class_id, row in enumerate(rows)
        if matches_query([row["class"], *(concept["name"] for concept in row["leading"])], query)
    ]
    heads = [tag("span", "Class"), tag("span.number", "Texts"), tag("span.number", "Recall")]
    if not shown:
        hint(f"No class or leading concept holds {query.strip()!r}. Try fewer letters.")
        return

    def open_class(picked: str) -> None:
        class_name, concept_id = json.loads(picked)
        view.link(
            "concepts", **{"class": class_name}, concept=concept_id, threshold=None, rank_by=None, found_in=None
        )()

    table = tag("div", tag("div.heads.class-row", *heads, tag("span", "Leading concepts")), *shown)
    clickable(table, "class-table", open_class)
