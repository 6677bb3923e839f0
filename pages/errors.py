"""Why is it wrong?"""

from functools import lru_cache
from typing import Any

import streamlit as st

from explainer.audit.error_analysis import FALSE_DISCOVERIES, FEWEST_ERRORS, ErrorAnalysis, Errors
from explainer.display import error_analysis
from explainer.display.markup import Html, marked, table, tag
from explainer.run import Run
from pages.shell.frame import page
from pages.state.url_state import asked, showing
from pages.state.view import View, change, go
from pages.widgets.downloads import download_buttons
from pages.widgets.jobs import job_button
from pages.widgets.markup import clickable, hint, notice, show
from pages.widgets.sentences import sentence

TOP = 5  # concepts of each confusion
MOST_WRONG_LABELS = 100
SIDES = ("label", "predicted")


@lru_cache(maxsize=2)
def analysis(run: Run, _concepts: tuple[str, ...]) -> ErrorAnalysis:
    return ErrorAnalysis(run.results, run.model, TOP)


def examples(view: View, found: list[dict[str, Any]]) -> list[object]:
    return [
        sentence(
            view,
            one["row"],
            one["text"],
            marked(one["text"], one.get("places", [])),
            "label doubted · " * one["doubted"],
        )
        for one in found
    ]


def chip(row: dict[str, Any]) -> Html:
    return tag("button.chip", row["name"], data_pick=row["id"])


def one_confusion(view: View, found: Errors) -> None:
    kinds = found.confusions.to_dict("records")
    number = next((n for n, one in enumerate(kinds) if all(one[side] == asked(side) for side in SIDES)), 0)
    st.selectbox(
        "Kind of error",
        range(len(kinds)),
        format_func=lambda n: f"{kinds[n]['label']} called {kinds[n]['predicted']}: {kinds[n]['errors']:,}",
        width=480,
        **showing("error", number, lambda chosen: change(**{side: kinds[chosen][side] for side in SIDES})),
    )
    chosen = kinds[number]
    rows = error_analysis.concepts_of(found, chosen["label"], chosen["predicted"])
    if not rows:
        hint(f"No concept that is in {FEWEST_ERRORS} or more of these errors is rarer in right answers.")
        show(tag("h3", "The errors that the model is surest of"), *examples(view, chosen["examples"]))
        return
    cells = [
        [tag("span", chip(row), " ", tag("span.faint", row["id"])), *error_analysis.cells(row)[1:]] for row in rows
    ]
    if picked := clickable(table(error_analysis.HEADERS, cells), "leads"):
        pushed = chosen["predicted"] if chosen["predicted"] in view.run.classes else chosen["label"]
        go("concepts", **{"class": pushed}, concept=picked, found_in="all")
    hint(f"{chosen['errors']:,} errors, beside {chosen['right']:,} right answers. ", error_analysis.MEANING)
    if found.concepts["repaired"].isna().any():
        job_button("Try the repairs on the model", ["errors", view.run.name, f"--top={TOP}"], type="primary")
    for row in [one for one in rows[:3] if one["q_value"] < FALSE_DISCOVERIES] or rows[:1]:
        show(tag("h3", "Errors with ", tag("span.chip", row["name"])), *examples(view, row["examples"]))


with page("errors", "Why is it wrong?", one_class=False) as view:
    if not view.results.meta.labelled:
        notice("This run's data has no labels, so it has no errors. Make a run with labelled texts.")
        st.stop()
    with st.spinner("Comparing the errors with the right answers…"):
        found = analysis(
            view.run, tuple(view.results.concepts.table["id"] + view.results.concepts.table["name"])
        ).tables()
    show(tag("p.answer", error_analysis.headline(found)))
    if len(found.confusions):
        one_confusion(view, found)
    if len(found.wrong_labels):
        show(
            tag("h2", f"Errors whose label may be wrong: {len(found.wrong_labels):,}"),
            tag("p.hint", error_analysis.WRONG_LABELS_MEANING, " They are counted above."),
        )
        doubted = (
            sentence(view, one.row, one.text, marked(one.text, []), f"labelled {one.label}, called {one.predicted} · ")
            for one in found.wrong_labels[:MOST_WRONG_LABELS].itertuples()
        )
        show(tag("div.table.long", *doubted))
        download_buttons(lambda: found.wrong_labels, f"{view.run.name}-wrong-labels", "wrong-labels")
