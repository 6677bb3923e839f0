"""Confidence intervals. tests/explainer/core/test_coverage.py simulates how often each holds the true value."""

from statistics import NormalDist

import numpy as np

FEW_TEXTS = 30  # below it, an interval is marked: a sample so small may miss the rare texts that decide a mean
RESAMPLES = 1000


def paired_interval(differences: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """Bonett and Price's 95% interval for a change in a share, from each text's own change (between −1 and 1).

    Its centre and its spread count two imagined texts more: one gain and one loss. Without them, a few texts that all
    happen to agree would claim certainty. Weighted texts count as Kish's effective number.
    """
    counts = np.ones(len(differences)) if weights is None else weights * weights.sum() / np.square(weights).sum()
    texts = counts.sum() + 2
    centre = counts @ differences / texts
    margin = NormalDist().inv_cdf(0.975) * np.sqrt(((counts @ np.square(differences) + 2) / texts - centre**2) / texts)
    return float(max(centre - margin, -1)), float(min(centre + margin, 1))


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


def f1_scores(predicted: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(..., classes), from (texts, classes) booleans and (..., texts) weights. NaN for a class that never occurs."""
    with np.errstate(invalid="ignore"):
        return (weights @ (2.0 * (predicted & labels))) / (weights @ (predicted.astype(float) + labels))


def mean_f1(
    predicted: np.ndarray, labels: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The classes' mean F1, and its 95% interval.

    The Bayesian bootstrap gives its spread, but is too sure where a class has few texts or no errors. So the interval
    is no narrower than Wilson's for as many texts as the classes have in the harmonic mean.
    """
    scores = f1_scores(predicted, labels, weights)
    occurs = np.isfinite(scores)
    if not occurs.any():
        return 1.0, *share_interval(1.0, len(weights))
    resampled = [
        f1_scores(predicted, labels, weights * rng.exponential(size=(50, len(weights))))[:, occurs].mean(axis=1)
        for _ in range(RESAMPLES // 50)
    ]
    low, high = np.percentile(resampled, [2.5, 97.5])
    mean, texts = float(scores[occurs].mean()), occurs.sum() ** 2 / (1 / (predicted | labels).sum(axis=0)[occurs]).sum()
    least = share_interval(mean, texts)
    return mean, float(min(low, least[0])), float(max(high, least[1]))
