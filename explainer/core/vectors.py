"""The directions of row vectors."""

import numpy as np

_BLOCK = 1024  # rows at once


def usable(vectors: np.ndarray) -> np.ndarray:
    """(rows,) booleans: whether a row has a direction, which means that it is finite and not zero."""
    return np.isfinite(vectors).all(axis=1) & (vectors != 0).any(axis=1)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, in float32. A zero row stays zero."""
    result = np.empty(vectors.shape, dtype=np.float32)
    for start in range(0, len(vectors), _BLOCK):
        block = vectors[start : start + _BLOCK].astype(np.float64)
        block /= np.maximum(np.abs(block).max(axis=1, keepdims=True), np.finfo(float).tiny)  # squares must not overflow
        result[start : start + _BLOCK] = block / np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1)
    return result
