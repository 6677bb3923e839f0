"""The Compare page: how findings and concepts changed between two runs."""

import json
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import streamlit as st

from explainer.audit.comparison import Comparison, by_concepts, compare_results
from explainer.audit.concept_changes import CHANGES
from explainer.audit.reseeding import is_reseeded
from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.core.progress import silent
from explainer.display import comparison
from explainer.display.markup import marked, table, tag
from explainer.repair.stored import stored_repairs
from explainer.runs import workspace
from explainer.runs.results import Results
from pages.shell.frame import choose_class, page
from pages.state.access import read_only
from pages.state.url_state import change, go, parameter
from pages.state.view import View, open_cached
from pages.widgets.controls import button, menu, setting
from pages.widgets.downloads import download_buttons
from pages.widgets.jobs import job_button
from pages.widgets.markup import clickable, hint, notice, show

MOST_TEXTS = 40  # of each group of changed ones
SHOWN = 8  # concepts of each kind of change


@lru_cache(maxsize=4)
def cached_comparison(
    before: Results, after: Results, baseline: Results | None, class_id: int, _stamps: object
) -> tuple[Comparison, list[Note]]:
    notes: list[Note] = []
    return compare_results(before, after, baseline, None, silent, notes.append, class_id), notes


def repaired_runs(results: Results) -> list[str]:
    """The names of the runs of this run's repaired models, the latest last."""
    return [repair.proof.run for repair in stored_repairs(results) if repair.proof]


def original_of(name: str, names: list[str]) -> str | None:
    """The run from whose repair this one came."""
    for other in names:
        with suppress(ExplainerError):
            if name in repaired_runs(open_cached(other).results):
                return other
    return None


def named_pair(view: View, names: list[str]) -> tuple[str, str | None]:
    """The earlier and the later run. Unless the URL state names the later, a run is paired with its repair."""
    name, after = view.run.name, parameter("after")
    if after is not None:
        return name, after if after in names and after != name else None
    if repaired := [run for run in repaired_runs(view.results) if run in names]:
        return name, repaired[-1]
    return (original, name) if (original := original_of(name, names)) else (name, None)


def set_pair(before: str, after: str | None, class_name: str) -> None:
    change(run=before, after=after, **{"class": class_name})


def choose_runs(view: View) -> tuple[Results, Results | None, Results | None]:
    """Menus for the earlier run, the later one and the baseline."""
    names, baseline = workspace.finished_runs(), parameter("baseline")
    before, after = named_pair(view, names)
    others, choose = [name for name in names if name != before], partial(set_pair, class_name=view.class_name)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        menu("The earlier run", names, before, lambda run: choose(run, after), width=260)
        button("Swap", partial(choose, after, before), icon=":material/swap_horiz:", disabled=after is None)
        menu("The later run", others, after, partial(choose, before), placeholder="Choose a run", width=260)
        menu(
            "A run with only another seed",
            others,
            baseline,
            setting("baseline"),
            placeholder="Optional",
            width=260,
            help="Such as that of the earlier model, trained with another seed. Without one, the earlier run's "
            "concepts are found and scored again with another seed.",
        )
    later, reseeded = (open_cached(run).results if run and run in others else None for run in (after, baseline))
    return open_cached(before).results, later, reseeded


def open_concept(class_name: str, picked: str) -> None:
    run, concept_id = json.loads(picked)
    go("concepts", run=run, **{"class": class_name}, concept=concept_id, found_in="all")


def linked_cells(row: dict[str, Any], runs: dict[str, Results]) -> list[object]:
    """A table's cells for one changed concept, whose names are buttons that open it in either run."""
    cells: list[object] = [*comparison.cells(row)[1:]]
    for column, (side, run) in enumerate(runs.items()):
        if row[f"id_{side}"]:
            cells[column] = tag(
                "button.chip", cells[column], data_pick=json.dumps([run.folder.name, row[f"id_{side}"]])
            )
    return cells


def show_answers(changes: Comparison, run_name: str) -> None:
    """The accuracy and recalls, and the texts whose answer changed."""
    if len(changes.accuracy):
        show(table(comparison.ACCURACY_HEADERS, comparison.accuracy_cells(changes)))
    groups = (
        tag(
            "details",
            tag("summary", sentence),
            table(
                [],
                (
                    [f"row {text.row}", marked(text.text, []), f"{text.before} → {text.after}"]
                    for text in texts[:MOST_TEXTS].itertuples()
                ),
                long=True,
            ),
        )
        for sentence, texts in comparison.changed_groups(changes, SHOWN)
    )
    if len(changes.changed):
        show(tag("h2", "The answers that changed"), *groups)
        download_buttons(lambda: changes.changed, f"{run_name}-changed", "changed")


with page("compare", "", one_class=False) as view:
    choose_class(view, "What did retraining change?")
    answer = st.container()
    before, after, baseline = choose_runs(view)
    if after is None:
        with answer:
            show(tag("p.answer", "Choose a later run, to see what rose, fell, appeared and vanished."))
            if len(workspace.finished_runs()) == 1:
                hint("There is no other run yet. Make one on the Runs page.")
        st.stop()
    names = before.folder.name, after.folder.name
    if read_only() and not baseline and by_concepts(before, after) and not is_reseeded(before, view.class_id):
        notice("What a change of seed does is not measured yet. This dashboard's owner can run explainer compare.")
        st.stop()
    with st.spinner("Finding the concepts again with another seed, once…"):
        stamps = tuple(run.extras.stamp() for run in (before, after, baseline) if run)
        changes, notes = cached_comparison(before, after, baseline, view.class_id, stamps)
    if changes.classes.empty and by_concepts(before, after, baseline):
        notice(f"The runs do not both have texts of {view.class_name}, or neither has concepts. Choose another class.")
        st.stop()
    with answer:
        show(tag("p.answer", comparison.answers_headline(changes)))
        hint(f"From {names[0]} to {names[1]}. ", comparison.findings_headline(changes))
    if any(note.kind in ("not_followed", "not_on_both") for note in notes):
        job_button("Measure it on both models", ["compare", *names], type="primary")
    show_answers(changes, names[1])
    if changed := comparison.changed_findings(changes):
        show(
            tag("h2", "The findings"),
            table(comparison.FINDING_HEADERS, map(comparison.finding_cells, changed), long=True),
        )
    if of_concepts := "" if changes.classes.empty else comparison.headline(changes, view.class_name):
        show(tag("h2", "The concepts"), tag("p.statement", of_concepts))
    hint(comparison.MEANING if of_concepts else "")
    for note in notes:
        notice(note, kind="warning")
    sections = []
    for kind in (*CHANGES, "unchanged"):
        rows = changes.concepts[(changes.concepts["change"] == kind) & comparison.shown(changes.concepts)].to_dict(
            "records"
        )
        if rows:
            more = tag("span.faint", f" the first {SHOWN} of {len(rows)}" if len(rows) > SHOWN else "")
            cells = [linked_cells(row, {"before": before, "after": after}) for row in rows[:SHOWN]]
            sections += [tag("h3", kind.capitalize(), more), table(comparison.HEADERS[1:], cells)]
    clickable(tag("div.changes", *sections), "changes", partial(open_concept, view.class_name))
    download_buttons(partial(comparison.changes_table, changes), "-".join(names), "comparison")
