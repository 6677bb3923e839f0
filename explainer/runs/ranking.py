"""A class's concepts in order of their scores, at any threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from explainer.concepts.tcav import p_values, tcav
from explainer.core.errors import ExplainerError, listed, one_of
from explainer.core.settings import CAV_METHODS, MEASURED, METHODS, RANKINGS
from explainer.runs.results import Results
from explainer.texts.words import spelling


@dataclass(frozen=True)
class Ranking:
    """Concepts in order of their scores for one class, and the scores of random word sets as a null distribution."""

    class_id: int
    method: str
    threshold: float
    rank_by: str
    texts: int  # how many were scored
    table: pd.DataFrame  # best first, indexed by id
    random_scores: np.ndarray  # the TCAV scores of the random word sets

    @property
    def random_high(self) -> float:
        """The score that 95% of the random word sets do not exceed."""
        return float(np.percentile(self.random_scores, 95)) if len(self.random_scores) else math.nan

    @property
    def standing_out(self) -> int:
        """How many concepts score higher than 95% of the random word sets."""
        return int((self.table["tcav"] > self.random_high).sum())

    @property
    def leading(self) -> pd.DataFrame:
        """The concepts that are above chance by the column that ranks them, each name once."""
        chance = self.random_high if self.rank_by == "tcav" else 0
        return self.table[self.table[self.rank_by] > chance].drop_duplicates("name")

    @property
    def random_median(self) -> float:
        return float(np.median(self.random_scores)) if len(self.random_scores) else math.nan


def method_of(results: Results, method: str | None) -> str:
    """Check the name of a scoring method, or choose the run's default for None.

    The default is `measured` once the run has it. A run of the paper preset keeps the paper's method.
    """
    if method is not None:
        return one_of("method", method, METHODS)
    return MEASURED if results.is_measured and results.settings.preset != "paper" else preset_method(results)


def preset_method(results: Results) -> str:
    """The CAV method of the run's preset, whatever has been measured since. Without gradients it is `measured`."""
    return results.settings.choices.method if results.task.capabilities.has_gradients else MEASURED


def methods_of(results: Results) -> tuple[str, ...]:
    """The scoring methods that can rank the run's concepts now."""
    if not results.task.capabilities.has_gradients:
        return (MEASURED,)
    methods = METHODS if results.is_measured else CAV_METHODS
    return tuple(method for method in methods if method != "paper" or results.cavs.may_fit or results.cavs.has_svms)


def cav_method_of(results: Results, method: str | None) -> str:
    """Check the name of a method that has CAVs and gradients, or choose the preset's for None."""
    if method == MEASURED:
        raise ExplainerError(f"The measured method has no CAVs or gradients. Choose one of {listed(CAV_METHODS)}.")
    return method_of(results, method or results.settings.choices.method)


def rank(
    results: Results,
    class_id: int,
    *,
    threshold: float | None = None,
    method: str | None = None,
    rank_by: str = "tcav",
    found_in: str | None = None,
    only: Sequence[str] | None = None,
) -> Ranking:
    """Score concepts for a class, and sort them best first. A `threshold` or `method` of None is the run's default.

    `found_in` says whose concepts are ranked: a class's name, or "all"; by default, the class's own. `only` gives the
    ids to rank instead.
    """
    method = method_of(results, method)
    one_of("ranking", rank_by, RANKINGS)
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise ExplainerError(f"The threshold must be a number, such as 0 or 1e-12, not {threshold!r}.")
    with results.file.kept_open():
        sensitivities, concepts = results.scores(class_id, method), results.concepts.table
    if not len(sensitivities.concepts):
        raise ExplainerError(
            f"The class {results.classes[class_id]!r} has no texts in this run, apart from any that are held out, "
            "so nothing can be scored for it. Choose another class, or make a run with texts of this one."
        )
    threshold = sensitivities.default_threshold if threshold is None else float(threshold)

    scores, random_scores = tcav(sensitivities.concepts, threshold), tcav(sensitivities.random, threshold)
    rows = _chosen_rows(results, class_id, found_in, only)
    concepts, means = concepts.iloc[rows], sensitivities.concepts.mean(axis=0, dtype=np.float64)[rows]
    verdicts = results.verdicts_for(class_id).reindex(concepts.index)
    table = pd.DataFrame(
        {
            **{column: concepts[column] for column in ("id", "name")},
            "found_in": pd.Series([*map(results.found_in, concepts["class_id"])], concepts.index, object),
            **{column: concepts[column] for column in ("size", "texts", "words")},
            "tcav": scores[rows],
            "threshold": threshold,
            "sensitivity": means,
            "p_value": p_values(scores[rows], random_scores),
            "impact": means * concepts["texts"].to_numpy(),
            **{column: verdicts[column] for column in ("effect", "removal_effect", "verdict")},
            "note": concepts["note"],
            **({} if sensitivities.tried is None else {"tried": sensitivities.tried[rows]}),
        }
    )
    table = table.sort_values(list(dict.fromkeys([rank_by, "tcav", "sensitivity"])), ascending=False)  # untested last
    return Ranking(class_id, method, threshold, rank_by, len(sensitivities.concepts), table, random_scores)


def _chosen_rows(results: Results, class_id: int, found_in: str | None, only: Sequence[str] | None) -> np.ndarray:
    """The positions, in the table of all concepts, of the concepts that `rank` is asked for."""
    concepts = results.concepts.table
    if only is not None:
        return np.array([concepts.index.get_loc(concept_id) for concept_id in only], dtype=int)
    if found_in == "all":
        return np.arange(len(concepts))
    return np.flatnonzero(concepts["class_id"] == (class_id if found_in is None else results.class_id(found_in)))


def overlooked(ranking: Ranking) -> pd.Series | None:
    """The confirmed concept with the largest effect, if that exceeds every effect in the top ten.

    Gradients can miss a word that acts through attention.
    """
    table = ranking.table.assign(place=range(1, len(ranking.table) + 1))
    stronger = table[(table["verdict"] == "confirmed") & (table["effect"] > table["effect"][:10].max())]
    return None if stronger.empty else stronger.loc[stronger["effect"].idxmax()]


def moves(before: Ranking, after: Ranking) -> pd.Series:
    """How many places each concept of `after` has risen; negative if it fell."""
    places = [pd.Series(np.arange(len(ranking.table)), index=ranking.table.index) for ranking in (before, after)]
    return (places[0].reindex(places[1].index) - places[1]).fillna(0).astype(int)


def search(table: pd.DataFrame, query: str) -> pd.DataFrame:
    """Filter concepts by a query. A term matches an id, or the start of a word in a concept or its name."""
    terms = tuple(spelling(query).replace(",", " ").split())
    if not terms:
        return table
    name_words = (spelling(name).replace(",", " ").split() for name in table["name"])
    searchable = ([*words, *name] for words, name in zip(table["words"], name_words, strict=True))
    matches = np.array([any(word.startswith(terms) for word in words) for words in searchable], dtype=bool)
    return table[matches | table["id"].isin(terms)]
