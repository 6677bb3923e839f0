from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from scipy.spatial.distance import cosine

from explainer.concepts import discovery, membership
from explainer.core.settings import Settings
from store.vectors import Activations

SIZES = [12, 30, 9, 10]


@pytest.fixture
def groups():
    """Tight groups of these sizes, one after the other, far from the origin."""
    noise = 0.05 * np.random.default_rng(0).normal(size=(sum(SIZES), 6))
    return Activations.pack((np.repeat(np.eye(4, 6), SIZES, axis=0) + noise + 5).astype(np.float32))


def grow(activations, centre=True):
    return discovery.grow_tree(activations, np.arange(len(activations)), centre)


@pytest.mark.parametrize("centre", [True, False])
def test_words_are_clustered_around_their_mean_only_on_request(groups, centre):
    vectors = groups[:] - centre * groups[:].mean(axis=0)
    assert_allclose(
        grow(groups, centre).linkage[:, 2], hierarchy.linkage(vectors, "average", "cosine")[:, 2], atol=1e-5
    )


def test_concepts_are_the_clusters_of_ten_words_or_more_largest_first(groups):
    concepts = discovery.find_concepts(grow(groups), 0, groups, 4, split_large=False)
    assert [concept.word_ids.tolist() for concept in concepts] == [[*range(12, 42)], [*range(12)], [*range(51, 61)]]


def test_a_radius_is_the_95th_percentile_of_leave_one_out_distances(groups):
    concept = discovery.find_concepts(grow(groups), 0, groups, 4, split_large=False)[0]
    units = (groups[:] - groups[:].mean(axis=0))[concept.word_ids].astype(float)
    units /= np.linalg.norm(units, axis=1, keepdims=True)

    distances = [cosine(units[word], np.delete(units, word, axis=0).mean(axis=0)) for word in range(len(units))]
    assert concept.radius == pytest.approx(np.percentile(distances, 95), abs=1e-5)
    assert cosine(concept.centroid, units.mean(axis=0)) == pytest.approx(0, abs=1e-6)


def test_a_new_word_joins_the_nearest_concept_only_within_its_radius():
    angles = np.radians([10, 30, 50, 180])
    words, radii = np.column_stack([np.cos(angles), np.sin(angles)]), 1 - np.cos(np.radians([20, 70]))
    assert membership.assign(words, np.eye(2), radii).tolist() == [0, -1, 1, -1]


def test_past_the_limit_discovery_takes_a_sample(monkeypatch):
    monkeypatch.setattr(discovery, "MAX_WORDS", 20)
    words = discovery.sample_words(np.arange(100, 150), np.random.default_rng(0))
    assert len(set(words)) == 20
    assert set(words) < set(range(100, 150))


def test_identical_words_form_one_concept():
    same = Activations.pack(np.ones((2000, 4), dtype=np.float32))
    concepts = discovery.find_concepts(grow(same), 0, same, 100, split_large=True)
    assert [len(concept.word_ids) for concept in concepts] == [2000]


def test_only_a_cluster_that_swallows_the_rest_is_cut_further():
    rng = np.random.default_rng(0)
    vectors = np.repeat(np.eye(2, 8), [400, 60], axis=0) + 0.05 * rng.normal(size=(460, 8))
    tree = hierarchy.linkage(vectors, "average", "cosine")
    labels = discovery.cut(tree, 2, split_large=True)

    assert sorted(np.bincount(discovery.cut(tree, 2))) == [60, 400]
    assert np.bincount(labels).max() <= 100
    assert np.flatnonzero(labels == labels[-1]).tolist() == [*range(400, 460)]


@pytest.mark.parametrize(("words", "clusters"), [(0, 1), (7, 1), (1500, 100), (120_000, 600)])
def test_the_default_cut_has_fifteen_words_a_cluster_up_to_a_limit(words, clusters):
    assert Settings().clusters_for("POSITIVE", words) == clusters


def test_a_name_prefers_words_that_are_rare_elsewhere():
    words = ["film"] * 8 + ["awful"] * 5 + ["dire"] * 3 + ["it"]
    assert discovery.name_concept(words, Counter(film=400, awful=5, dire=3, it=900)) == "awful, dire, film"
