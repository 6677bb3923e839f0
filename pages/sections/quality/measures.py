"""The parts of the Quality page."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from explainer.display.markup import table, tag
from explainer.display.plots import quality as plots
from explainer.display.quality import (
    AGREEMENT_HEADERS,
    AGREEMENT_MEANING,
    FAITHFULNESS_MEANING,
    METHOD_NAMES,
    PAIRS_MEANING,
    WORDNET_MISSING,
    WORDNET_TITLES,
    agreement_cells,
    clusters_sentence,
)
from explainer.evaluation.faithfulness import MIN_TESTED, agreement, best_threshold, by_threshold, faithfulness_of
from explainer.jobs import queue
from explainer.runs import workspace
from explainer.runs.ranking import methods_of
from pages.state.access import read_only
from pages.state.url_state import go
from pages.state.view import View
from pages.widgets.charts import chart
from pages.widgets.controls import button, pressed
from pages.widgets.jobs import job_state
from pages.widgets.markup import class_name, hint, notice, show
from pages.widgets.verdicts import verify_all_button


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
        verify_all_button(view)
        return
    figures, threshold = faithfulness_of(view.ranking), f"threshold {view.ranking.threshold:.3g}"
    if (scores := view.ranking.table.dropna(subset="effect")["tcav"]).nunique() == 1:
        ending = f" scores {scores.iloc[0]:.2f}, so the scores say nothing about their effects. Choose another."
        answer = [f"At {threshold}, every tested concept for ", class_name(view), ending]
    else:
        strongest = "truly strongest ten" if tested == total else "strongest ten of those verified so far"
        ending = (
            f" have {_figure(figures.top_ten_share, '.0%')} of the effect of the {strongest}, and scores "
            f"follow effects with ρ = {_figure(figures.rho)}."
        )
        answer = ["The top ten for ", class_name(view), ending]
    basis = f"Among {tested} concepts tested on the model, ranked by “{METHOD_NAMES[view.method]}” at {threshold}. "
    show(tag("p.answer", *answer), tag("p.hint", basis, FAITHFULNESS_MEANING))
    if tested < total:
        notice(f"Only {tested} of {total} concepts are verified, best first. The figures are for those alone.")
        verify_all_button(view)
    methods = [method for method in METHOD_NAMES if method in methods_of(view.results)]
    for method, column in zip(methods, st.columns(len(methods), gap="medium"), strict=True):
        with column:
            _method_column(view if method == view.method else replace(view, method=method, threshold=None), curves)


def _method_column(view: View, curves: pd.DataFrame) -> None:
    curve = curves[curves["method"] == view.method]
    best, figures = best_threshold(curve), faithfulness_of(view.ranking)
    show(
        tag("h2", METHOD_NAMES[view.method]),
        tag(
            "p.hint",
            f"At threshold {view.ranking.threshold:.3g}: ",
            f"top-ten share {_figure(figures.top_ten_share)}, ρ {_figure(figures.rho)}.",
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
        button("Use it", view.link("quality", **chosen))


def method_agreement(view: View) -> None:
    rows = agreement_cells(agreement(view.results, view.class_id), METHOD_NAMES.__getitem__)
    show(tag("h2", "Do the methods agree?"), tag("p.hint", AGREEMENT_MEANING), table(AGREEMENT_HEADERS, rows))


def separation(view: View, measured: dict[str, Any]) -> None:
    held_out = measured["held_out_coverage"]
    show(
        tag("h2", "Are the clusters well cut?"),
        tag(
            "p.statement",
            clusters_sentence(measured),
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
            chart(plots.separation_curve(measured, key, title, view.colour), key)
    if not read_only():
        _recut(view, measured["clusters"])


def _recut(view: View, current: int) -> None:
    key = f"clusters-{view.run.name}-{view.class_id}"
    with st.form("recut", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        clusters = st.number_input("Clusters per class", 1, value=current, step=50, width=170, key=key)
        typed = st.text_input("Name of the new run", placeholder="This one's, with the number", width=240, key="cut")
        name = typed.strip() or f"{view.run.name[:70]}-{clusters}"
        arguments = ["recut", view.run.name, f"--clusters={clusters}", f"--name={name}"]
        submitted = pressed("Make a run from this cut", in_form=True)
    if submitted:
        queue.start(arguments)
        st.rerun()
    job_state(job := queue.latest(["recut", view.run.name], "--name"))
    if job and job.state == "done" and job.run_name in workspace.finished_runs():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            button("Open it", partial(go, "concepts", run=job.run_name), type="primary")
            hint("The run ", tag("b", job.run_name), " is finished.")
    hint("Only its findings need the model. It leaves this run as it is.")


def coherence(view: View, measured: dict[str, Any] | None) -> None:
    show(tag("h2", "Do a concept's words belong together?"))
    if measured is None:
        notice(WORDNET_MISSING)
        return
    mean, random = measured["mean"], measured["random"]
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
    by_id = {row["id"]: row for row in measured["concepts"]}
    ranked = [by_id[key] for key in view.ranking.table["id"] if key in by_id]
    with st.expander("Each concept, in the order of the ranking"):
        show(table(heads, [[row["name"], *(_figure(row[key]) for key in WORDNET_TITLES)] for row in ranked], long=True))
