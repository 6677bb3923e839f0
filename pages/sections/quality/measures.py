"""The parts of the Quality page."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from explainer.display.markup import table, tag
from explainer.display.plots import quality as plots
from explainer.display.quality import (
    AGREEMENT_HEADERS,
    AGREEMENT_MEANING,
    FAITHFULNESS_MEANING,
    PAIRS_MEANING,
    WORDNET_MISSING,
    WORDNET_TITLES,
    agreement_cells,
    clusters_sentence,
)
from explainer.evaluation.faithfulness import MIN_TESTED, agreement, best_threshold, by_threshold, faithfulness_of
from explainer.runs import workspace
from explainer.runs.ranking import methods_of
from pages.shell.frame import class_name
from pages.state.access import read_only
from pages.state.view import View, change, go
from pages.widgets.charts import chart
from pages.widgets.jobs import form_button, job_state
from pages.widgets.markup import hint, notice, show
from pages.widgets.verdicts import verify_all


def _figure(value: float | None, form: str = ".2f") -> str:
    return "–" if value is None or pd.isna(value) else format(value, form)


def faithfulness(view: View) -> None:
    view = replace(view, found_in=None, rank_by="tcav")
    curves = by_threshold(view.results, view.class_id)
    tested, total = view.ranking.table["effect"].count(), len(view.ranking.table)
    if curves.empty:
        show(tag("p.answer", "The ranking for ", class_name(view), " has not been checked against the model yet."))
        so_far = f"{tested} of the {total} are" if total >= MIN_TESTED else f"this class has only {total} in all"
        hint(f"That takes at least {MIN_TESTED} verified concepts, and {so_far}. ", FAITHFULNESS_MEANING)
        verify_all(view)
        return
    own = faithfulness_of(view.ranking)
    show(
        tag(
            "p.answer",
            "The top ten for ",
            class_name(view),
            f" have {_figure(own.top_ten_share, '.0%')} of the effect of the truly strongest ten, and scores follow "
            f"effects with ρ = {_figure(own.rho)}.",
        ),
        tag(
            "p.hint",
            f"Among {tested} concepts tested on the model, at threshold {view.ranking.threshold:.3g}. ",
            FAITHFULNESS_MEANING,
        ),
    )
    if tested < total:
        notice(
            f"Only {tested} of {total} concepts are verified, best first, so these figures may mislead.", kind="warning"
        )
        verify_all(view)
    methods = methods_of(view.results)
    for method, column in zip(methods, st.columns(len(methods), gap="medium"), strict=True):
        with column:
            _method(view if method == view.method else replace(view, method=method, threshold=None), curves)


def _method(view: View, curves: pd.DataFrame) -> None:
    curve = curves[curves["method"] == view.method]
    best, own = best_threshold(curve), faithfulness_of(view.ranking)
    show(
        tag("h2", f"The {view.method} method"),
        tag(
            "p.hint",
            f"At threshold {view.ranking.threshold:.3g}: ",
            f"top-ten share {_figure(own.top_ten_share)}, ρ {_figure(own.rho)}.",
        ),
    )
    chart(plots.score_against_effect(view.ranking), f"effects-{view.method}")
    chart(plots.faithfulness_curve(curve, view.colour), f"curve-{view.method}")
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        hint(
            f"Its best threshold here is {best['threshold']:.3g}: share {_figure(best['top_ten_share'])}, ρ "
            f"{_figure(best['rho'])}. Being picked on these same effects flatters it a little."
        )
        chosen = {"method": view.method, "threshold": None if best["default"] else f"{best['threshold']:.3g}"}
        st.button("Use it", key=f"use-{view.method}", on_click=change, kwargs=chosen)


def agreeing(view: View) -> None:
    rows = agreement_cells(agreement(view.results, view.class_id))
    show(tag("h2", "Do the methods agree?"), tag("p.hint", AGREEMENT_MEANING), table(AGREEMENT_HEADERS, rows))


def separation(view: View, found: dict[str, Any]) -> None:
    held_out = found["held_out_coverage"]
    show(
        tag("h2", "Are the clusters well cut?"),
        tag(
            "p.statement",
            clusters_sentence(found),
            "" if held_out is None else f" Of the held-out words, {held_out:.0%} fall within a concept.",
        ),
        tag(
            "p.hint",
            "The silhouette (−1 to 1, higher is better) says how much nearer a word is to its own concept than to the "
            "next. Davies-Bouldin (lower is better) sets each concept's spread against its distance from the most "
            "similar one. Both leave outliers out, so they improve as coverage falls.",
        ),
    )
    measures = {"silhouette": "Silhouette", "davies_bouldin": "Davies-Bouldin", "coverage": "Coverage"}
    for (key, title), column in zip(measures.items(), st.columns(len(measures)), strict=True):
        with column:
            chart(plots.separation_curve(found, key, title, view.colour), key)
    if not read_only():
        _recut(view, found["clusters"])


def _recut(view: View, current: int) -> None:
    own = f"{view.run.name}-{view.class_id}"
    with st.form("recut", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        clusters = st.number_input("Clusters per class", 1, value=current, step=50, width=170, key=f"clusters-{own}")
        typed = st.text_input("Name of the new run", placeholder="This one's, with the number", width=240, key="cut")
        name = typed.strip() or f"{view.run.name[:70]}-{clusters}"
        arguments = ["recut", view.run.name, f"--clusters={clusters}", f"--name={name}"]
        job = form_button("Make a run from this cut", arguments)
    job_state(job)
    if job and job.state == "done" and name in workspace.finished_runs():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            if st.button("Open it", type="primary"):
                go("concepts", run=name)
            hint("The run ", tag("b", name), " is finished.")
    hint("Only its findings need the model. It leaves this run as it is.")


def coherence(view: View, found: dict[str, Any] | None) -> None:
    show(tag("h2", "Do a concept's words belong together?"))
    if found is None:
        notice(WORDNET_MISSING)
        return
    mean, random = found["mean"], found["random"]
    show(
        tag(
            "p.statement",
            "In the WordNet dictionary, two words of one concept have a path similarity of "
            f"{_figure(mean['path_similarity'])}, and two random words of {_figure(random['path_similarity'])}. "
            f"WordNet knows {mean['known']:.0%} of the words.",
        ),
        tag(
            "p.hint",
            "Path similarity is 1 / (1 + the steps between two words' nearest senses). Common synsets is the share of "
            "pairs with a sense in common, or one step above or below. WordNet is English. ",
            PAIRS_MEANING,
        ),
    )
    heads = ["", *WORDNET_TITLES.values()]
    rows = {f"Concepts of {view.class_name}": mean, "Random word sets": random}
    show(table(heads, [[title, *(_figure(row[key]) for key in WORDNET_TITLES)] for title, row in rows.items()]))
    by_id = {row["id"]: row for row in found["concepts"]}
    ranked = [by_id[key] for key in view.ranking.table["id"] if key in by_id]
    with st.expander("Each concept, in the order of the ranking"):
        show(table(heads, [[row["name"], *(_figure(row[key]) for key in WORDNET_TITLES)] for row in ranked], long=True))
