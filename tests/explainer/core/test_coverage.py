"""How often each printed interval holds the true value, by simulation. docs/method.md has the figures."""

from itertools import product

import numpy as np
import pytest

from explainer.core import intervals
from explainer.reproduction.measures import count_interval

TEXTS = (10, 30, 100)
SHARES = (0.02, 0.1, 0.3, 0.5, 0.9)


def paired_shares(rng):
    """A text is lost, gained or stays. Its control is the mean of one draw or five."""
    for texts, (loss, gain), draws in product(TEXTS, [(0.05, 0), (0.1, 0.1), (0.3, 0.05), (0.6, 0), (0.9, 0)], (1, 5)):
        samples = rng.choice([-1, 1, 0], (300, texts, draws), p=[loss, gain, 1 - loss - gain]).mean(axis=2)
        yield gain - loss, map(intervals.paired_interval, samples)


def shares(rng):
    for texts, share in product(TEXTS, SHARES):
        yield share, (intervals.share_interval(hits / texts, texts) for hits in rng.binomial(texts, share, 400))


def weighted_shares(rng):
    """The accuracy of a sample in which one class is nine times rarer than in the file."""
    for texts, (common, rare) in product(TEXTS, [(0.95, 0.6), (0.7, 0.9), (0.98, 0.98)]):
        weights = np.resize([0.9, 0.1], texts)
        found = (rng.random((400, texts)) < np.resize([common, rare], texts)) @ weights / weights.sum()
        size = weights.sum() ** 2 / np.square(weights).sum()
        yield 0.9 * common + 0.1 * rare, (intervals.share_interval(min(one, 1), size) for one in found)


def weighted_changes(rng):
    """Of that accuracy, where a repair costs one class more than the other."""
    for texts, (common, rare) in product(TEXTS, [(0.05, 0.4), (0.3, 0), (0.02, 0.02)]):
        weights, samples = np.resize([0.9, 0.1], texts), rng.random((400, texts)) < np.resize([common, rare], texts)
        yield -0.9 * common - 0.1 * rare, (intervals.paired_interval(-1.0 * one, weights) for one in samples)


def differences(rng):
    for few, many, first, second in product(TEXTS, (30, 500), (0.1, 0.5), (0.02, 0.3)):
        pairs = zip(rng.binomial(few, first, 200) / few, rng.binomial(many, second, 200) / many, strict=True)
        yield first - second, (intervals.difference_interval(a, few, b, many) for a, b in pairs)


def means(rng):
    """Changes in log-odds: even, flat, skewed, and those of an edit that moves only three texts in ten."""
    kinds = [
        (0, rng.standard_normal),
        (0.5, rng.random),
        (1, rng.standard_exponential),
        (1.5, lambda size: 5 * (rng.random(size) < 0.3) + 0.3 * rng.standard_normal(size)),
    ]
    for texts, (mean, draw) in product(TEXTS, kinds):
        yield mean, (intervals.mean_interval(sample, 0.95) for sample in draw((400, texts)))


def mean_f1s(rng):
    for texts, classes, right in product((20, 100), (2, 6), (0.7, 0.97)):

        def found(texts=texts, classes=classes, right=right):
            labels = rng.integers(classes, size=texts)
            predicted = np.where(
                rng.random(texts) < right, labels, (labels + rng.integers(1, classes, texts)) % classes
            )
            return intervals.mean_f1(*np.eye(classes, dtype=bool)[[predicted, labels]], np.ones(texts), rng)[1:]

        yield right, (found() for _ in range(100))


def counts_of_high_scores(rng):
    """The paper's count of concepts that score above 0.9, among scores that are spread evenly or polarised."""
    for texts, shape in product((100, 1000), (1, 0.2)):
        scores = rng.beta(shape, shape, 200)
        samples = (rng.random((texts, 200)) < scores for _ in range(25))
        yield (scores > 0.9).sum(), (count_interval(pushed, lambda one: one > 0.9)[1:] for pushed in samples)


@pytest.mark.parametrize(
    "grid",
    [paired_shares, shares, weighted_shares, weighted_changes, differences, means, mean_f1s, counts_of_high_scores],
)
def test_it_covers_at_least_93_times_in_100_on_average(grid):
    covered = [
        np.mean([low - 1e-9 <= truth <= high + 1e-9 for low, high in found])
        for truth, found in grid(np.random.default_rng(0))
    ]
    print(f"{grid.__name__}: {np.mean(covered):.1%} on average, {min(covered):.0%} at worst")
    assert np.mean(covered) >= 0.93
