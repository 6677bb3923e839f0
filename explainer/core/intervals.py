"""Confidence intervals."""

from statistics import NormalDist

import numpy as np


def paired_interval(differences: np.ndarray) -> tuple[float, float]:
    """A 95% interval for a change in a share, from each text's own change (between −1 and 1).

    The spread counts two imagined texts more, as in Bonett and Price's interval: one gain and one loss.
    Without them, a few texts that all happen to agree would claim certainty.
    """
    texts = len(differences) + 2
    variance = (np.square(differences).sum() + 2) / texts - (differences.sum() / texts) ** 2
    margin = NormalDist().inv_cdf(0.975) * np.sqrt(variance / texts)
    return float(max(differences.mean() - margin, -1)), float(min(differences.mean() + margin, 1))


def mean_interval(values: np.ndarray, level: float) -> tuple[float, float]:
    """Student's interval for the mean of at least two values."""
    from scipy.special import stdtrit

    margin = stdtrit(len(values) - 1, (1 + level) / 2) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def difference_interval(first: float, first_trials: int, second: float, second_trials: int) -> tuple[float, float]:
    """Newcombe's 95% interval for one share minus another, of different trials."""
    (low1, high1), (low2, high2) = share_interval(first, first_trials), share_interval(second, second_trials)
    below, above = np.hypot(first - low1, high2 - second), np.hypot(high1 - first, second - low2)
    return float(first - second - below), float(first - second + above)


def share_interval(share: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of this many independent trials."""
    spread = NormalDist().inv_cdf(0.975) ** 2 / trials
    centre, margin = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return float(max(centre - margin, 0) / (1 + spread)), float(min((centre + margin) / (1 + spread), 1))
