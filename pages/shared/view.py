"""What the user is looking at. It lives in the URL alone, so a link shows a colleague the same."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd
import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.core.settings import METHODS, RANKINGS
from explainer.display.plots.style import class_colour
from explainer.run import Run
from explainer.runs import workspace
from explainer.runs.ranking import Ranking, method_of, rank
from explainer.runs.results import Results
from store.database import file_stamp
from store.results import FILE_NAME

# The parameters that carry over between pages, each with those that lose their meaning when it changes.
PARAMETERS = {
    "run": "class method threshold concept concepts row own after baseline label predicted".split(),
    "class": ["concept", "concepts"],
    "method": ["threshold"],
    "row": ["text"],
    "text": ["row"],
    **{name: [] for name in "threshold rank_by found_in concept concepts own after baseline label predicted".split()},
}
MOST_OPEN_RUNS = 28  # every layer of a large model, and a few more


@lru_cache(maxsize=8)
def _ranked(results: Results, _stamp: object, class_id: int, **options: Any) -> Ranking:
    """A click changes no ranking, and a slider move leaves the default one, against which rises are counted."""
    return rank(results, class_id, **options)


@dataclass(frozen=True)
class View:
    run: Run
    class_id: int
    method: str
    threshold: float | None  # None: the default
    rank_by: str
    found_in: str | None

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
        """The concept that the URL names, or else the best one."""
        ranked, asked = self.ranking.table.index, st.query_params.get("concept", "")
        return asked if asked in ranked else ranked[0]


@lru_cache(maxsize=4)
def _leading(run: Run, _stamp: object, method: str) -> pd.DataFrame:
    return run.overview(method=method)


def leading_concepts(view: View) -> pd.DataFrame:
    return _leading(view.run, view.results.extras.stamp(), view.method)


def pin_selection(view: View) -> None:
    """Put the selected concept into the URL, so that it stays selected when the ranking changes."""
    if view.has_concepts:
        change(concept=view.selected)


def change(**values: str | None) -> None:
    """Set parameters of the URL; None removes one."""
    parameters = st.query_params.to_dict()
    for name, value in values.items():
        if parameters.get(name) != value:
            parameters = {key: kept for key, kept in parameters.items() if key not in (name, *PARAMETERS[name])}
    parameters |= {name: value for name, value in values.items() if value is not None}
    if parameters != st.query_params.to_dict():
        st.query_params.from_dict(parameters)


def carried() -> dict[str, str]:
    return {name: st.query_params[name] for name in PARAMETERS if name in st.query_params}


def go(page: str, **values: str | None) -> NoReturn:
    change(**values)
    st.switch_page(f"pages/{page}.py", query_params=carried())


def bound(name: str, value: Any, write: Callable[[Any], str | None] = str, key: str = "") -> dict[str, Any]:
    """Arguments that tie a widget to a parameter: it shows `value`, and a change goes to the URL."""
    key = key or name
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: change(**{name: write(st.session_state[key])})}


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
    return _open(str(folder), file_stamp(folder / FILE_NAME))


def read_view(run: Run) -> tuple[View, list[str]]:
    """The view that the URL asks for, and what was wrong in it."""
    asked, results, problems = st.query_params.to_dict(), run.results, []
    class_id = min(results.concepts.class_ids, default=0)
    try:
        class_id = results.class_id(asked["class"]) if "class" in asked else class_id
    except ExplainerError:
        problems.append(f"This run has no class {asked['class']!r}, so the page shows {run.classes[class_id]!r}.")
    threshold = parse_threshold(asked.get("threshold", ""))
    if threshold is None and asked.get("threshold"):
        problems.append(
            f"The threshold {asked['threshold']!r} is not a number such as 0.02 or 1e-12, so the default holds."
        )
        change(threshold=None)
    method = method_of(results, asked["method"] if asked.get("method") in METHODS else None)
    rank_by = asked["rank_by"] if asked.get("rank_by") in RANKINGS else RANKINGS[0]
    if asked.get("class") != run.classes[class_id]:
        st.query_params["class"] = run.classes[class_id]
    return View(run, class_id, method, threshold, rank_by, "all" if asked.get("found_in") == "all" else None), problems
