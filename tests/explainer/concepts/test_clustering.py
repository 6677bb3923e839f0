import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from explainer import ExplainerError, average_linkage
from explainer.concepts import clustering, neighbours
from explainer.concepts.discovery import cut

quick = settings(max_examples=120, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)
block_sizes = st.tuples(st.sampled_from([2, 5, 1024]), st.sampled_from([1, 2, 4, 16]), st.booleans())


def linkage_in_blocks(vectors, sizes):
    """Small blocks and short lists bring every edge into a small example. A GPU's search runs here on the CPU."""
    size, kept, as_on_a_gpu = sizes
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clustering, "_PAIRS", size)
        for name, value in {"KEPT": kept, "_ROWS": size, "_COLUMNS": 2 * size + 1, "_DEVICE_BLOCK": 50 * size}.items():
            patch.setattr(neighbours, name, value)
        if as_on_a_gpu:
            patch.setattr(neighbours, "search", neighbours.search_with_torch)
        return average_linkage(vectors)


def assert_each_merge_is_of_a_closest_pair(vectors, tree):
    """The definition of average linkage, which holds however ties are broken."""
    assert hierarchy.is_valid_linkage(tree)
    distance = cdist(vectors, vectors, "cosine")
    clusters = {leaf: [leaf] for leaf in range(len(vectors))}
    for node, (left, right, height, size) in enumerate(tree, len(vectors)):
        shares = np.array([np.bincount(leaves, minlength=len(vectors)) / len(leaves) for leaves in clusters.values()])
        closest = (shares @ distance @ shares.T)[np.triu_indices(len(clusters), 1)].min()
        one, other = clusters.pop(int(left)), clusters.pop(int(right))
        assert height == pytest.approx(distance[np.ix_(one, other)].mean(), abs=1e-5)
        assert height == pytest.approx(closest, abs=1e-5)
        clusters[node] = one + other
        assert size == len(clusters[node])


def blobs(count, width=16, centres=40, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(centres, width))[rng.integers(centres, size=count)] + 0.5 * rng.normal(size=(count, width))


@quick
@given(seeds, st.integers(2, 60), st.integers(4, 12), block_sizes)
def test_the_tree_is_scipys(seed, count, width, block):
    vectors = np.random.default_rng(seed).normal(size=(count, width))
    tree, expected = linkage_in_blocks(vectors, block), hierarchy.linkage(vectors, "average", "cosine")
    assert_allclose(tree[:, 2], expected[:, 2], atol=1e-5)
    assert_allclose(hierarchy.cophenet(tree), hierarchy.cophenet(expected), atol=1e-5)


@quick
@given(arrays(np.int8, st.tuples(st.integers(2, 30), st.integers(1, 4)), elements=st.integers(-2, 2)), block_sizes)
def test_with_ties_each_merge_is_of_a_closest_pair(vectors, block):
    vectors[~vectors.any(axis=1), 0] = 1
    assert_each_merge_is_of_a_closest_pair(vectors, linkage_in_blocks(vectors, block))


@quick
@given(seeds, st.integers(1, 8), st.integers(2, 40), st.sampled_from([0, 1e-7, 1e-3]), block_sizes)
def test_with_duplicates_and_near_duplicates_each_merge_is_of_a_closest_pair(seed, distinct, count, noise, block):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(distinct, 5))[rng.integers(distinct, size=count)] + noise * rng.normal(size=(count, 5))
    assert_each_merge_is_of_a_closest_pair(vectors, linkage_in_blocks(vectors, block))


def test_equidistant_vectors_all_merge_at_that_distance():
    assert_each_merge_is_of_a_closest_pair(np.eye(40), average_linkage(np.eye(40)))


@pytest.mark.parametrize("count", [1025, 4200])
def test_past_the_block_sizes_a_cut_is_scikit_learns_partition(count):
    vectors = blobs(count)
    expected = AgglomerativeClustering(70, metric="cosine", linkage="average").fit_predict(vectors)
    assert adjusted_rand_score(cut(average_linkage(vectors), 70), expected) == 1


@quick
@given(seeds, st.integers(2, 60), st.integers(1, 70))
def test_a_cut_is_scipys(seed, count, clusters):
    tree = hierarchy.linkage(np.random.default_rng(seed).normal(size=(count, 8)), "average", "cosine")
    labels = cut(tree, clusters)
    assert set(labels) == set(range(min(clusters, count)))
    assert adjusted_rand_score(labels, hierarchy.fcluster(tree, clusters, "maxclust")) == 1


@pytest.mark.parametrize("copies", [1, 3])
def test_thousands_of_identical_vectors_merge_in_few_rounds_and_are_never_cut_apart(copies):
    distinct = np.random.default_rng(0).normal(size=(copies, 16))
    rounds = []
    tree = clustering.link(clustering.unit(np.tile(distinct, (3000 // copies, 1))), rounds.append)
    assert len(rounds) < 150
    assert np.bincount(cut(tree, 200, split_large=True)).tolist() == [3000 // copies] * copies


def test_little_is_searched_twice(monkeypatch):
    products, search = [], neighbours.search
    monkeypatch.setattr(
        neighbours, "search", lambda *given: (products.append(len(given[0]) * len(given[1])), search(*given))[1]
    )
    average_linkage(blobs(4000, width=64, centres=400))
    assert sum(products[1:]) < 0.1 * 4000**2


def test_a_hub_that_swallows_the_rest_one_by_one_does_not_have_all_lists_revised_each_time(monkeypatch):
    rng, revised, revise = np.random.default_rng(0), [], clustering._Clusters._revise
    vectors = rng.normal(size=256) + rng.uniform(0.1, 1, (500, 1)) * rng.normal(size=(500, 256))
    monkeypatch.setattr(clustering._Clusters, "_revise", lambda *given: (revised.append(len(given[1])), revise(*given)))
    assert_allclose(average_linkage(vectors)[:, 2], hierarchy.linkage(vectors, "average", "cosine")[:, 2], atol=1e-5)
    assert sum(revised) < 20 * len(vectors)


def test_memory_stays_far_below_that_of_a_distance_matrix():
    vectors = blobs(8000)
    tracemalloc.start()
    average_linkage(vectors)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * len(vectors) ** 2 / 4


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_lengths_do_not_matter(scale):
    vectors = blobs(50)
    scaled = vectors * scale * np.arange(1, 51)[:, None]
    assert_allclose(average_linkage(scaled), hierarchy.linkage(vectors, "average", "cosine"), atol=1e-5)


def test_the_input_is_left_as_it_was():
    vectors = blobs(50).astype(np.float32)
    average_linkage(vectors)
    assert_array_equal(vectors, blobs(50).astype(np.float32))


def test_one_vector_has_an_empty_tree():
    assert average_linkage([[1, 2]]).shape == (0, 4)


@pytest.mark.parametrize("bad", [0, np.nan, np.inf])
def test_a_row_without_direction_is_named(bad):
    with pytest.raises(ExplainerError, match="Row 1 is zero or not finite"):
        average_linkage([[1, 2], [bad, 0], [3, 1]])


@pytest.mark.parametrize("vectors", [[], [1, 2], [[]], [["a", "b"]], np.ones((2, 2, 2))])
def test_anything_but_a_matrix_of_numbers_is_refused(vectors):
    with pytest.raises(ExplainerError, match=r"\(n, d\) array"):
        average_linkage(vectors)
