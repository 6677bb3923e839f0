"""What did retraining change?"""

import json
from functools import lru_cache
from typing import Any

import streamlit as st

from explainer.audit.comparison import CHANGES, Comparison, by_concepts, compare_results, is_reseeded
from explainer.core.notes import Note
from explainer.core.progress import silent
from explainer.display import comparison
from explainer.display.finding_cards import card
from explainer.display.markup import table, tag
from explainer.display.notes import worded
from explainer.findings.baseline import paired
from explainer.runs import workspace
from explainer.runs.results import Results
from pages.shell.frame import choose_class, page
from pages.state.access import read_only
from pages.state.url_state import asked
from pages.state.view import bound, go, open_cached
from pages.widgets.downloads import download_buttons
from pages.widgets.jobs import job_button
from pages.widgets.markup import clickable, hint, notice, show

SHOWN = 8  # concepts of each kind of change


@lru_cache(maxsize=4)
def compared(
    before: Results, after: Results, baseline: Results | None, class_id: int, _stamps: object
) -> tuple[Comparison, list[Note]]:
    notes: list[Note] = []
    return compare_results(before, after, baseline, (None, None), silent, notes.append, class_id), notes


def other_run(label: str, name: str, others: list[str], **options: Any) -> Results | None:
    named = asked(name)
    tied = bound(name, named if named in others else None, lambda chosen: chosen)
    chosen = st.selectbox(label, others, None, width=320, **tied, **options)
    return open_cached(chosen).results if chosen else None


def linked(row: dict[str, Any], runs: dict[str, Results]) -> list[object]:
    """The cells, with each concept a button that opens it in its run."""
    cells: list[object] = [*comparison.cells(row)[1:]]
    for column, (side, run) in enumerate(runs.items()):
        if row[f"id_{side}"]:
            cells[column] = tag(
                "button.chip", cells[column], data_pick=json.dumps([run.folder.name, row[f"id_{side}"]])
            )
    return cells


with page("compare", "", one_class=False) as view:
    choose_class(view, "What did retraining change?")
    before, answer = view.results, st.container()
    others = [name for name in workspace.finished_runs() if name != view.run.name]
    with st.container(horizontal=True):
        after = other_run("The later run", "after", others, placeholder="Choose a run")
        baseline = other_run(
            "A run with only another seed",
            "baseline",
            others,
            placeholder="Optional",
            help="Such as that of the earlier model, trained with another seed. Without one, the earlier run's "
            "concepts are found and scored again with another seed.",
        )
    if after is None:
        with answer:
            show(tag("p.answer", "Choose a later run, to see what rose, fell, appeared and vanished."))
            hint(
                f"The earlier one is {view.run.name}."
                if others
                else "There is no other run yet. Make one on the Runs page."
            )
        st.stop()
    if read_only() and not baseline and by_concepts(before, after) and not is_reseeded(before, view.class_id):
        notice("What a change of seed does is not measured yet. This dashboard's owner can run explainer compare.")
        st.stop()
    with st.spinner("Finding the concepts again with another seed, once…"):
        stamps = tuple(one.extras.stamp() for one in (before, after, baseline) if one)
        found, notes = compared(before, after, baseline, view.class_id, stamps)
    if found.classes.empty and by_concepts(before, after, baseline):
        notice(f"The runs do not both have texts of {view.class_name}, or neither has concepts. Choose another class.")
        st.stop()
    with answer:
        pairs, of_concepts = (
            paired(before, after),
            "" if found.classes.empty else comparison.headline(found, view.class_name),
        )
        show(tag("p.answer", of_concepts if pairs is None else comparison.findings_headline(pairs)))
        hint(f"From {view.run.name} to {after.folder.name}. ", comparison.findings_headline(pairs) * (pairs is None))
    if pairs is not None:
        changed = comparison.changed_findings(pairs)[:SHOWN]
        cards = (card(one.latest, one.class_name, examples=1, lead=comparison.how_it_changed(one)) for one in changed)
        show(tag("div.finding-cards", *cards), tag("h2", "The concepts"), tag("p.statement", of_concepts))
    hint(comparison.MEANING if of_concepts else "")
    for note in notes:
        notice(worded(note), kind="warning")
        if note.kind == "not_followed":
            job_button("Measure it on both models", ["compare", view.run.name, after.folder.name], type="primary")
    sections = []
    for change in (*CHANGES, "unchanged"):
        rows = found.concepts[(found.concepts["change"] == change) & comparison.shown(found.concepts)].to_dict(
            "records"
        )
        if rows:
            more = tag("span.faint", f" the first {SHOWN} of {len(rows)}" * (len(rows) > SHOWN))
            cells = [linked(row, {"before": before, "after": after}) for row in rows[:SHOWN]]
            sections += [tag("h3", change.capitalize(), more), table(comparison.HEADERS[1:], cells)]
    if picked := clickable(tag("div.changes", *sections), "changes"):
        run, concept = json.loads(picked)
        go("concepts", run=run, **{"class": view.class_name}, concept=concept, found_in="all")
    download_buttons(lambda: found.concepts, f"{view.run.name}-{after.folder.name}", "comparison")
