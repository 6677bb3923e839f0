"""The view: the run, class, ranking and concept that the URL state named when a render began."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.core.settings import RANKINGS
from explainer.display.plots.style import class_colour
from explainer.run import Run
from explainer.runs import workspace
from explainer.runs.ranking import Ranking, method_of, methods_of, rank
from explainer.runs.results import Results
from pages.state.access import read_only
from pages.state.session import session
from pages.state.url_state import change, fill_in, go, parameter, spell_out_class
from store.database import file_stamp
from store.results import FILE_NAME

MOST_OPEN_RUNS = 28  # every layer of a large model, and a few more


@lru_cache(maxsize=8)
def _ranked(results: Results, _stamp: object, class_id: int, **options: Any) -> Ranking:
    """`rank`, cached until the run changes: every render needs the shown ranking and the default one."""
    return rank(results, class_id, **options)


@dataclass(frozen=True)
class View:
    run: Run
    class_id: int
    method: str
    threshold: float | None  # None: the default
    rank_by: str
    found_in: str | None
    concept: str | None  # the id in the URL state, which may not be in the ranking

    @property
    def results(self) -> Results:
        return self.run.results

    @property
    def class_name(self) -> str:
        return self.results.classes[self.class_id]

    @property
    def colour(self) -> str:
        return class_colour(self.class_id)

    def ranking_at(self, threshold: float | None) -> Ranking:
        options: dict[str, Any] = {"method": self.method, "rank_by": self.rank_by, "found_in": self.found_in}
        return _ranked(self.results, self.results.extras.stamp(), self.class_id, threshold=threshold, **options)

    @cached_property
    def ranking(self) -> Ranking:
        return self.ranking_at(self.threshold)

    @property
    def has_concepts(self) -> bool:
        scored = len(self.results.scores(self.class_id, self.method).concepts)
        return bool(scored) and not self.ranking.table.empty

    @cached_property
    def selected(self) -> str:
        """The id of the concept in the URL state, or else of the highest ranked."""
        ranked = self.ranking.table.index
        return self.concept if self.concept and self.concept in ranked else ranked[0]

    def link(self, page: str, **values: str | None) -> partial[None]:
        """An action that opens a page. It names this run and class, in which ids such as a concept's are meant."""
        return partial(go, page, **{"run": self.run.name, "class": self.class_name} | values)

    def select(self, concept_id: str) -> None:
        """An action: select a concept on the page that is open."""
        self.link(session().page, concept=concept_id)()

    def rerank(self, **values: str | None) -> None:
        """An action: change how the concepts are ranked. The concept and the method on the screen stay."""
        if parameter("run") == self.run.name:
            if values.get("threshold"):
                fill_in(method=self.method)  # a threshold is in its method's units, and findings change the default
            if self.has_concepts and parameter("class") == self.class_name:
                fill_in(concept=self.selected)
        change(**values)


@lru_cache(maxsize=4)
def _leading(run: Run, _stamp: object, method: str) -> pd.DataFrame:
    return run.overview(method=method)


def leading_concepts(view: View) -> pd.DataFrame:
    return _leading(view.run, view.results.extras.stamp(), view.method)


def parse_threshold(text: str) -> float | None:
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


@st.cache_resource(max_entries=MOST_OPEN_RUNS, show_spinner=False)
def _open(folder: str, stamp: object) -> Run:
    return Run(Path(folder))


def open_cached(name: str) -> Run:
    folder = workspace.run_folder(name)
    run = _open(str(folder), file_stamp(folder / FILE_NAME))
    run.results.cavs.may_fit = not read_only()
    return run


def wait_for_svms(results: Results) -> None:
    """Fit the CAVs of the paper's method behind a spinner, if the run may use it and lacks them."""
    if "paper" in methods_of(results) and not results.cavs.has_svms:
        with st.spinner("Fitting the SVMs of the paper's method, once…"):
            results.cavs.discovered("paper")


def read_view(run: Run) -> tuple[View, list[str]]:
    """The view that the URL state names, and a sentence for each parameter that had to be ignored."""
    results, problems = run.results, []
    class_id = min(results.concepts.class_ids, default=0)
    try:
        class_id = class_id if (name := parameter("class")) is None else results.class_id(name)
        spell_out_class(run.name, name, run.classes[class_id])
    except ExplainerError:
        problems.append(f"This run has no class {name!r}, so the page shows {run.classes[class_id]!r}.")
    threshold = parse_threshold(typed := parameter("threshold") or "")
    if threshold is None and typed:
        problems.append(f"The threshold {typed!r} is not a number such as 0.02 or 1e-12, so the default holds.")

    def among(name: str, choices: Sequence[str]) -> str | None:
        if (value := parameter(name)) and value not in choices:
            problems.append(f"The URL has {name}={value}, which is left out: it takes {' or '.join(choices)}.")
        return value if value in choices else None

    method, rank_by = method_of(results, among("method", methods_of(results))), among("rank_by", RANKINGS)
    if method == "paper":
        wait_for_svms(results)
    found_in = among("found_in", ["all"])
    return View(run, class_id, method, threshold, rank_by or RANKINGS[0], found_in, parameter("concept")), problems


def missing_concept(view: View) -> list[str]:
    """A sentence on why the concept in the URL state cannot be shown, if that is so."""
    named, concepts = view.concept, view.results.concepts.table
    if not named or not view.has_concepts or named == view.selected:
        return []
    instead = f"The page shows “{concepts['name'][view.selected]}” instead."
    if named not in concepts.index:
        return [f"This run has no concept {named!r}. {instead}"]
    owner = view.results.found_in(concepts["class_id"][named])
    return [
        f"The concept “{concepts['name'][named]}” ({named}) {f'was found in {owner}' if owner else 'is your own'}, so "
        f"it is not in this ranking. {instead} To see it, switch on “Also rank concepts found in other classes” on "
        "the Concepts page."
    ]
