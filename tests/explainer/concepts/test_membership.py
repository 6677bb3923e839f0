import math

import numpy as np
import pytest

from explainer.concepts.membership import NO_CONCEPT, Membership
from store.vectors import Activations


def towards(*degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]).astype(np.float32)


@pytest.fixture
def compass():
    """The first class has two concepts, the second none, and the third one that overlaps both."""
    ids, radii = np.array(["east", "north", "between"]), 1 - np.cos(np.radians([20, 70, 40]))
    return Membership(ids, np.array([0, 0, 2]), towards(0, 90, 45), radii, np.zeros((3, 2), dtype=np.float32))


@pytest.mark.parametrize(
    ("class_ids", "expected"),
    [
        ([0], ["east", "east", NO_CONCEPT, "north", NO_CONCEPT]),
        ([0, 2], ["east", "east", "between", "north", NO_CONCEPT]),
        ([2, 0], ["east", "between", "between", "between", NO_CONCEPT]),
        ([1, 2], [NO_CONCEPT, "between", "between", "between", NO_CONCEPT]),
        ([1], [NO_CONCEPT] * 5),
        ([], [NO_CONCEPT] * 5),
    ],
)
def test_the_first_class_whose_nearest_concept_reaches_a_word_has_it(compass, class_ids, expected):
    assert compass.of(Activations.pack(7 * towards(0, 19, 21, 60, 180)), class_ids).tolist() == expected


def test_no_words_have_no_concepts(compass):
    assert compass.of(Activations.pack(towards()), [0, 1, 2]).tolist() == []


def test_in_a_run_without_concepts_no_word_has_one():
    nothing = Membership(np.array([], dtype=str), np.empty(0, dtype=int), towards(), np.empty(0), np.zeros((2, 2)))
    assert nothing.of(Activations.pack(towards(0, 90)), [0, 1]).tolist() == [NO_CONCEPT] * 2


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1,)])
def test_it_is_the_plain_arithmetic_around_each_classs_own_mean(order):
    rng = np.random.default_rng(0)
    ids, class_ids, radii = np.array([f"c{n}" for n in range(12)]), np.arange(12) % 3, rng.uniform(0.1, 0.5, 12)
    centroids, means = rng.normal(size=(12, 5)), rng.normal(size=(3, 5))
    centroids /= np.linalg.norm(centroids, axis=1, keepdims=True)
    words = Activations.pack(rng.normal(size=(200, 5)).astype(np.float32))

    def concept_of(word):
        for class_id in order:
            away = word - means[class_id]
            distance, n = min((1 - away @ centroids[n] / math.hypot(*away), n) for n in range(class_id, 12, 3))
            if distance <= radii[n]:
                return ids[n]
        return NO_CONCEPT

    expected = [concept_of(word) for word in words[:]]
    assert Membership(ids, class_ids, centroids, radii, means).of(words, order).tolist() == expected
    assert NO_CONCEPT in expected
    assert len(set(expected)) > 2
