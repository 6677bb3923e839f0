"""How well a ranking foretells the concepts' measured effects."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from explainer.runs.ranking import Ranking, methods_of, rank
from explainer.runs.results import Results

TOP = 10
MIN_TESTED = 2 * TOP  # with fewer, the top ten are nearly all there is to choose from
EXTREME_STOPS = 5  # at the slider's highest thresholds nearly all scores are 0, and only ties rank


@dataclass(frozen=True)
class Faithfulness:
    top_ten_share: float  # the mean effect of the ranking's top ten, over that of the best ten
    rho: float  # Spearman's correlation between the scores and the effects


def faithfulness(effects: np.ndarray, scores: np.ndarray | None = None) -> Faithfulness:
    """Measure faithfulness from effects and scores in the ranking's order, best first. Undefined figures are NaN.

    Equal scores share their rank, so scores that are all equal foretell nothing. Without scores, none are equal.
    """
    score_ranks = pd.Series(-np.arange(len(effects)) if scores is None else scores).rank().to_numpy()
    if not score_ranks.std():
        return Faithfulness(np.nan, np.nan)
    effect_ranks, best = pd.Series(effects).rank().to_numpy(), np.sort(effects)[-TOP:].mean()
    rho = np.corrcoef(score_ranks, effect_ranks)[0, 1] if effect_ranks.std() else np.nan
    return Faithfulness(float(effects[:TOP].mean() / best) if best > 0 else np.nan, float(rho))


def faithfulness_of(ranking: Ranking) -> Faithfulness:
    """A ranking's faithfulness, among its concepts that have a measured effect."""
    measured = ranking.table.dropna(subset="effect")
    return faithfulness(measured["effect"].to_numpy(), measured[ranking.rank_by].to_numpy())


def tested(results: Results, class_id: int) -> int:
    """How many of a class's own concepts have a measured effect on it."""
    found_in = results.concepts.discovered["class_id"]
    return sum(
        1 for concept_id, tested_class in results.verdicts.index if tested_class == class_id == found_in.get(concept_id)
    )


def by_threshold(results: Results, class_id: int) -> pd.DataFrame:
    """method, threshold, default, top_ten_share, rho: among the class's tested concepts; empty if they are too few."""
    rows = []
    if tested(results, class_id) >= MIN_TESTED:
        for method in methods_of(results):
            scores = results.scores(class_id, method)
            for threshold in sorted({*scores.stops[:-EXTREME_STOPS:2], 0.0, scores.default_threshold}):
                figures = faithfulness_of(rank(results, class_id, method=method, threshold=threshold))
                rows.append(
                    (method, threshold, threshold == scores.default_threshold, figures.top_ten_share, figures.rho)
                )
    return pd.DataFrame(rows, columns=["method", "threshold", "default", "top_ten_share", "rho"])


def agreement(results: Results, class_id: int) -> list[dict[str, Any]]:
    """For each two methods at their default thresholds: how many of their top tens they share, and Spearman's ρ."""
    orders = {method: rank(results, class_id, method=method).table.index for method in methods_of(results)}
    return [
        {
            "methods": [first, second],
            "top": min(TOP, len(orders[first])),
            "shared": len(set(orders[first][:TOP]) & set(orders[second][:TOP])),
            "rho": faithfulness(-orders[second].get_indexer(orders[first]).astype(float)).rho,
        }
        for first, second in combinations(orders, 2)
    ]


def best_threshold(curve: pd.DataFrame) -> pd.Series:
    """The row of one method's curve whose two figures are highest together."""
    return curve.iloc[int(curve[["top_ten_share", "rho"]].sum(axis=1).argmax())]
