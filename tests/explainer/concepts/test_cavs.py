import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from explainer.concepts import cavs
from store.vectors import Activations


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normalised(vector):
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(("words", "width", "gap"), [(10, 64, 1.0), (40, 768, 0.1), (80, 4, 0.3)])
def test_the_svm_normal_is_that_of_scikit_learns_linear_svc(rng, words, width, gap):
    inside, outside = rng.normal(3 + gap, size=(words, width)), rng.normal(3, size=(words, width))
    expected = SVC(kernel="linear", tol=1e-8).fit(np.concatenate([inside, outside]), [1] * words + [0] * words)
    assert normalised(cavs.svm_normal(inside, outside)) @ normalised(expected.coef_[0]) > 0.9999


def test_a_paper_cav_is_the_unit_normal_towards_the_concept(rng):
    activations = Activations.pack(rng.normal(size=(40, 16)).astype(np.float32))
    (cav,) = cavs.paper_cavs(activations, [np.arange(20)], [np.arange(30), np.arange(30, 40)], rng)
    expected = SVC(kernel="linear", tol=1e-8).fit(activations[:], np.arange(40) < 20)
    assert_allclose(cav, normalised(expected.coef_[0]), atol=5e-3)


def test_a_pattern_cav_is_the_concepts_mean_minus_that_of_all_words():
    activations = Activations.pack(np.array([[7, 9], [1, 1], [-2, -3], [-2, -3], [99, 99]], dtype=np.float32))
    assert_allclose(cavs.pattern_cavs(activations, [np.array([0, 1])], np.arange(4)), [[0.6, 0.8]], atol=1e-6)


@pytest.mark.parametrize(
    ("class_sizes", "expected"),
    [([200, 900, 50], [10, 10, 10]), ([200, 900, 4], [13, 13, 4]), ([35, 3, 0], [5, 3, 0]), ([30, 0, 0], [0, 0, 0])],
)
def test_neutral_words_lie_outside_the_concept_evenly_over_the_classes(rng, class_sizes, expected):
    class_words = [1000 * class_id + np.arange(size) for class_id, size in enumerate(class_sizes)]
    neutral = cavs.neutral_words(np.arange(30), class_words, rng)

    assert np.bincount(neutral // 1000, minlength=3).tolist() == expected
    assert len(set(neutral) - set(range(30))) == len(neutral)


def test_each_concept_meets_fresh_neutral_words(rng):
    activations = Activations.pack(rng.normal(size=(300, 16)).astype(np.float32))
    first, second = cavs.paper_cavs(activations, [np.arange(10)] * 2, [np.arange(300)], rng)
    assert first @ second < 0.99


def test_random_sets_are_sized_like_the_concepts_and_repeat_no_word(rng):
    sets = cavs.random_word_sets([10, 25], np.arange(100, 140), rng)
    assert len(sets) == 999
    assert {len(set(words)) for words in sets} == {10, 25}
    assert set(np.concatenate(sets)) == set(range(100, 140))
