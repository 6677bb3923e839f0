import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from store.vectors import Activations, from_blobs, from_lists, to_blobs, to_lists


@pytest.mark.parametrize("scale", [1e-20, 1, 1e5, 1e30])
def test_packing_keeps_three_digits_even_beyond_the_range_of_float16(scale):
    vectors = (scale * np.random.default_rng(0).uniform(-1, 1, (20, 8))).astype(np.float32)
    assert_allclose(Activations.pack(vectors)[:], vectors, rtol=0, atol=1e-3 * scale)


def test_a_zero_or_nan_row_stays_so_and_spoils_no_other():
    vectors = np.array([[0, 0], [np.nan, 1], [3, -4]], dtype=np.float32)
    assert_array_equal(Activations.pack(vectors)[:], vectors)


def test_the_mean_of_many_rows_and_of_none():
    packed = Activations.pack(np.random.default_rng(0).normal(5, size=(20_000, 3)).astype(np.float32))
    assert_allclose(packed.mean(np.arange(0, 20_000, 2)), packed[::2].mean(axis=0, dtype=float), rtol=1e-6)
    assert packed.mean(np.arange(0)).tolist() == [0, 0, 0]


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_matrices_survive_arrow(rows):
    matrix = np.asfortranarray(np.arange(3 * rows, dtype=np.float16).reshape(rows, 3))
    assert_array_equal(from_lists(pa.chunked_array([to_lists(matrix)]), 3), matrix)
    assert_array_equal(from_blobs(pa.chunked_array([to_blobs(matrix)]), 3), matrix)


def test_the_means_of_many_sets_are_each_sets_own():
    rng = np.random.default_rng(0)
    vectors = Activations.pack(rng.normal(size=(5000, 4)).astype(np.float32) * 1e6)
    row_sets = [rng.choice(5000, size, replace=False) for size in (1, 0, 300, 5000)]
    expected = [vectors[rows].astype(float).sum(axis=0) / max(len(rows), 1) for rows in row_sets]
    np.testing.assert_allclose(vectors.means(row_sets), expected, rtol=1e-6)
