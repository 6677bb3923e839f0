"""The Errors page: the weakest slices, the error rates by group, and each kind of wrong prediction."""

from functools import lru_cache
from typing import Any

import streamlit as st

from explainer.audit.error_analysis import FALSE_DISCOVERIES, FEWEST_ERRORS, ErrorAnalysis, Errors
from explainer.display import error_analysis, groups
from explainer.display.markup import Html, marked, table, tag
from explainer.run import Run
from pages.shell.frame import page
from pages.state.url_state import change, parameter
from pages.state.view import View
from pages.widgets.controls import menu
from pages.widgets.downloads import download_buttons
from pages.widgets.jobs import job_button
from pages.widgets.markup import clickable, hint, notice, show
from pages.widgets.sentences import sentence

TOP = 5  # concepts of each confusion
MOST_SLICES, MOST_WRONG_LABELS = 12, 100
SIDES = ("label", "predicted")


@lru_cache(maxsize=2)
def analysis_of(run: Run, _concepts: tuple[str, ...]) -> ErrorAnalysis:
    return ErrorAnalysis(run.results, run.model, TOP)


def examples(view: View, errors: list[dict[str, Any]]) -> list[object]:
    return [
        sentence(
            view,
            error["row"],
            error["text"],
            marked(error["text"], error.get("places", [])),
            "label doubted · " if error["doubted"] else "",
        )
        for error in errors
    ]


def chip(row: dict[str, Any]) -> Html:
    return tag("button.chip", row["name"], data_pick=row["id"])


def show_confusion(view: View, analysis: Errors) -> None:
    kinds = analysis.confusions.to_dict("records")
    labels = {
        (kind["label"], kind["predicted"]): f"{kind['label']} called {kind['predicted']}: {kind['errors']:,}"
        for kind in kinds
    }
    chosen = next((kind for kind in kinds if all(kind[side] == parameter(side) for side in SIDES)), kinds[0])
    shown = chosen["label"], chosen["predicted"]
    menu("Kind of error", labels, shown, lambda pair: change(label=pair[0], predicted=pair[1]), width=480)
    rows = error_analysis.concepts_of(analysis, chosen["label"], chosen["predicted"])
    if not rows:
        hint(f"No concept that is in {FEWEST_ERRORS} or more of these errors is rarer in right answers.")
        show(tag("h3", "The errors that the model is surest of"), *examples(view, chosen["examples"]))
        return
    cells = [
        [tag("span", chip(row), " ", tag("span.faint", row["id"])), *error_analysis.cells(row)[1:]] for row in rows
    ]
    pushed = {"class": chosen["predicted"] if chosen["predicted"] in view.run.classes else chosen["label"]}
    leads = table(error_analysis.HEADERS, cells)
    clickable(leads, "leads", lambda concept_id: view.link("concepts", **pushed, concept=concept_id, found_in="all")())
    hint(f"{chosen['errors']:,} errors, beside {chosen['right']:,} right answers. ", error_analysis.MEANING)
    if analysis.concepts["repaired"].isna().any():
        job_button("Try the repairs on the model", ["errors", view.run.name, f"--top={TOP}"], type="primary")
    for row in [row for row in rows[:3] if row["q_value"] < FALSE_DISCOVERIES] or rows[:1]:
        show(tag("h3", "Errors with ", tag("span.chip", row["name"])), *examples(view, row["examples"]))


with page("errors", "Where does it fail, and why?", one_class=False) as view:
    if not view.results.meta.labelled:
        notice("This run's data has no labels, so it has no errors. Make a run with labelled texts.")
        st.stop()
    with st.spinner("Comparing the errors with the right answers…"):
        analysis = analysis_of(
            view.run, tuple(view.results.concepts.table["id"] + view.results.concepts.table["name"])
        ).tables()
    show(
        tag("p.answer", *error_analysis.slice_sentences(analysis, 1)), error_analysis.slices_html(analysis, MOST_SLICES)
    )
    if len(analysis.slices):
        download_buttons(lambda: analysis.slices, f"{view.run.name}-slices", "slices")
    else:
        hint("Concepts, identities and lengths were compared. For columns of your own, the Runs page has “Slice by”.")
    show(tag("h2", "Errors by group"))
    if by_group := groups.rate_cells(analysis.groups, MOST_WRONG_LABELS):
        show(table(groups.RATE_HEADERS, by_group, long=True), tag("p.hint", groups.RATES_MEANING))
    hint(groups.unrated(analysis.groups))
    show(tag("h2", "Kinds of error"), tag("p.statement", error_analysis.headline(analysis)))
    if len(analysis.confusions):
        show_confusion(view, analysis)
    if len(analysis.wrong_labels):
        show(
            tag("h2", f"Errors whose label may be wrong: {len(analysis.wrong_labels):,}"),
            tag("p.hint", error_analysis.WRONG_LABELS_MEANING, " They are counted above."),
        )
        doubted = (
            sentence(
                view,
                error.row,
                error.text,
                marked(error.text, []),
                f"labelled {error.label}, called {error.predicted} · ",
            )
            for error in analysis.wrong_labels[:MOST_WRONG_LABELS].itertuples()
        )
        show(tag("div.table.long", *doubted))
        download_buttons(lambda: analysis.wrong_labels, f"{view.run.name}-wrong-labels", "wrong-labels")
