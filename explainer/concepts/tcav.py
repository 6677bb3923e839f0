"""Sensitivities, TCAV scores and p-values (the paper's section 3.3)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

DEFAULT_PERCENTILE = 90
SLIDER_STEPS = 40


def sensitivities(gradients: np.ndarray, cavs: np.ndarray) -> np.ndarray:
    """Equation 1, as a (texts, concepts) matrix: gradient · CAV."""
    return gradients @ cavs.T


def tcav(sensitivity: np.ndarray, threshold: float) -> np.ndarray:
    """Equation 2, per concept: the share of texts whose sensitivity exceeds the threshold."""
    return (sensitivity > np.float64(threshold)).sum(axis=0, dtype=np.int32) / len(sensitivity)


def p_values(scores: np.ndarray, random_scores: np.ndarray) -> np.ndarray:
    """(1 + the random sets that score at least as high) / (1 + all random sets)."""
    as_high = len(random_scores) - np.searchsorted(np.sort(random_scores), scores, side="left")
    return (1 + as_high) / (1 + len(random_scores))


def default_threshold(sensitivity: np.ndarray, method: str) -> float:
    """0 for the paper's method, and otherwise the `DEFAULT_PERCENTILE` of the absolute sensitivities."""
    if method == "paper" or not sensitivity.size:
        return 0.0
    return float(np.percentile(np.abs(sensitivity), DEFAULT_PERCENTILE, overwrite_input=True))


@dataclass(frozen=True)
class Scores:
    """One class's sensitivities under one method: all that is needed to rank at any threshold."""

    concepts: np.ndarray  # (texts, concepts)
    random: np.ndarray  # (texts, random word sets)
    default_threshold: float
    discovered: int | None = None  # the number of discovered concepts; the user's follow, and move no threshold
    tried: np.ndarray | None = None  # (concepts,): on how many of the texts each was measured, if not on all

    @cached_property
    def stops(self) -> list[float]:
        """Thresholds from 0 to the largest sensitivity, for a slider.

        They follow the quantiles of the positive sensitivities, since these may span many orders of magnitude, and
        lie closest among the large ones, where the ranking is decided.
        """
        discovered = self.concepts[:, : self.discovered]
        positive = discovered[discovered > 0]
        if not positive.size:
            return [0.0]
        levels = 1 - np.linspace(1, 0, SLIDER_STEPS + 1)[1:] ** 2.5
        return sorted({0.0, *(float(f"{stop:.3g}") for stop in np.quantile(positive, levels))})
