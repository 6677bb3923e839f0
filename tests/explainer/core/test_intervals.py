import numpy as np
import pytest
from scipy import stats

from explainer.core.intervals import paired_interval, share_interval


def test_the_width_is_bonett_and_prices():
    gains, losses, texts = 5, 20, 100
    b, c, n = gains + 1, losses + 1, texts + 2
    margin = stats.norm.ppf(0.975) * np.sqrt(b + c - (b - c) ** 2 / n) / n
    differences = np.repeat([1, -1, 0], [gains, losses, texts - gains - losses])
    assert paired_interval(differences) == pytest.approx((-0.15 - margin, -0.15 + margin))


def test_many_texts_give_the_t_interval():
    differences = np.random.default_rng(0).integers(-5, 3, 5000) / 5
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    assert paired_interval(differences) == pytest.approx(tuple(expected), abs=1e-4)


@pytest.mark.parametrize(("texts", "loss", "gain"), [(30, 0.2, 0.1), (40, 0.3, 0.05), (200, 0.02, 0.02), (20, 0.1, 0)])
def test_the_interval_covers_the_true_change_at_least_93_times_in_100(texts, loss, gain):
    samples = np.random.default_rng(0).choice([-1, 1, 0], (2000, texts), p=[loss, gain, 1 - loss - gain])
    low, high = np.array([paired_interval(sample) for sample in samples]).T
    assert ((low <= gain - loss) & (gain - loss <= high)).mean() > 0.93


@pytest.mark.parametrize("change", [-1, 0, 1])
def test_a_few_texts_that_agree_claim_no_certainty(change):
    low, high = paired_interval(np.full(3, change))
    assert -1 <= low <= change <= high <= 1
    assert high - low > 0.4


@pytest.mark.parametrize(("right", "texts"), [(0, 5), (97, 100), (40, 40)])
def test_a_shares_interval_is_wilsons(right, texts):
    assert share_interval(right / texts, texts) == pytest.approx(
        stats.binomtest(right, texts).proportion_ci(method="wilson")
    )
