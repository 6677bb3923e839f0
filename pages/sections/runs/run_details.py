"""One finished run: its accuracy, settings and downloads."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from explainer.causal.verdicts import verdicts_table
from explainer.display import exports, overview
from explainer.display.markup import table, tag
from explainer.display.provenance import facts
from explainer.display.quality import METHOD_NAMES
from explainer.evaluation import cautions, quality
from explainer.evaluation.accuracy import confusion
from explainer.evaluation.faithfulness import MIN_TESTED
from pages.sections.runs.accuracy import accuracy_section
from pages.sections.runs.run_list import delete_button
from pages.state.access import read_only
from pages.state.view import View
from pages.widgets.annotation import concept_form
from pages.widgets.concept_choice import concept_menu
from pages.widgets.controls import button, menu, setting
from pages.widgets.cures import for_a_page
from pages.widgets.downloads import download_buttons
from pages.widgets.markup import hint, notice, show

_OF_ONE_CLASS = ("Concepts", "Cuts", "WordNet", "Faithfulness")


def run_details(view: View) -> None:
    results = view.results
    with st.container(horizontal=True, vertical_alignment="center"):
        show(tag("p.answer", view.run.name))
        button("See its concepts", view.link("concepts"), type="primary")
        if not read_only():
            delete_button(view.run.name)
    for warning in cautions.of_run(results):
        notice(warning, kind="warning")
    left, right = st.columns(2, gap="medium")
    with left:
        accuracy_section(results)
    with right:
        show(tag("h2", "Settings"), table([], facts(results, paths=not read_only()).items()))
        hint(" ".join(map(for_a_page, overview.notes(results))))
    _downloads(view)
    if view.has_concepts and not read_only():
        with st.expander("Rename a concept, or add a note"):
            concept_menu(view)
            concept_form(results, view.selected)


def _tables(view: View) -> dict[str, tuple[str, Callable[[], pd.DataFrame]]]:
    """By name: what each table holds, and how to make it."""
    results = view.results
    tables: dict[str, tuple[str, Callable[[], pd.DataFrame]]] = {
        "Texts by concepts": (
            "A row for each text of the run and a column for each concept, counting the text's words in it. It joins "
            "back to your file by row, as a spreadsheet numbers them, or by id if you named an id column.",
            lambda: exports.texts_by_concepts(results),
        ),
        "Predictions": ("Each text's label, prediction and probabilities.", lambda: exports.texts_table(results)),
        "Occurrences": ("Every word of every concept, in its text.", lambda: exports.occurrences_table(results)),
    }
    if results.meta.labelled:
        tables["Confusion matrix"] = ("As shown above.", lambda: confusion(results).reset_index(names="(label)"))
    if view.has_concepts:
        ranking = view.ranking
        about = (
            f"The ranking for {view.class_name} by “{METHOD_NAMES[view.method]}”, with scores, verdicts and your notes."
        )
        tables["Concepts"] = (about, lambda: ranking.table)
        tables["Verdicts"] = (
            "Every verified concept's effects and intervals.",
            lambda: verdicts_table(results),
        )
    if view.class_id in results.concepts.class_ids:
        needs = {"faithfulness": f" It has rows once {MIN_TESTED} of its concepts are verified."}
        tables |= {
            name: (
                f"From the Quality page, for {view.class_name}.{needs.get(part, '')}",
                partial(quality.part_table, results, view.class_id, part),
            )
            for name, part in (("Cuts", "clustering"), ("WordNet", "wordnet"), ("Faithfulness", "faithfulness"))
            if not read_only() or quality.is_ready(results, view.class_id, part)
        }
    return tables


def _downloads(view: View) -> None:
    show(tag("h2", "Downloads"))
    tables = _tables(view)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Table", list(tables), width=220, key="table")
        about, make = tables[name]
        title = name.lower().replace(" ", "-")
        if name in _OF_ONE_CLASS:
            classes = [view.run.classes[class_id] for class_id in view.results.concepts.class_ids]
            menu("Class", classes, view.class_name, setting("class"), width=220)
    hint(about)
    if name in _OF_ONE_CLASS:
        title = f"{view.class_name}-{title}"
        make = partial(lambda table: exports.of_class(table(), view.class_name), make)
    download_buttons(make, f"{view.run.name}-{title}", "run")
