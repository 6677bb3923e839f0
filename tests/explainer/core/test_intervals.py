import numpy as np
import pytest
from scipy import stats

from explainer.core.intervals import mean_f1, paired_interval, share_interval


def test_the_paired_interval_is_bonett_and_prices():
    gains, losses, texts = 5, 20, 100
    b, c, n = gains + 1, losses + 1, texts + 2
    margin = stats.norm.ppf(0.975) * np.sqrt(b + c - (b - c) ** 2 / n) / n
    differences = np.repeat([1, -1, 0], [gains, losses, texts - gains - losses])
    assert paired_interval(differences) == pytest.approx(((b - c) / n - margin, (b - c) / n + margin))


def test_many_texts_give_the_t_interval():
    differences = np.random.default_rng(0).integers(-5, 3, 5000) / 5
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    assert paired_interval(differences) == pytest.approx(tuple(expected), abs=2e-4)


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


def test_the_mean_f1_is_scikit_learns_and_no_errors_claim_no_certainty():
    from sklearn.metrics import f1_score

    rng, one_hot = np.random.default_rng(0), np.eye(3, dtype=bool)
    labels, predicted, weights = rng.integers(3, size=60), rng.integers(3, size=60), rng.random(60)
    mean, low, high = mean_f1(one_hot[predicted], one_hot[labels], weights, rng)
    assert low < mean == pytest.approx(f1_score(labels, predicted, average="macro", sample_weight=weights))
    assert mean < high
    assert mean_f1(one_hot[labels], one_hot[labels], weights, rng)[1] < 0.95
