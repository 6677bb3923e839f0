"""Exact average linkage under cosine distance, in memory that grows only with the number of vectors.

For unit vectors, the average cosine similarity between two clusters is the dot product of their mean vectors, so
sizes and means are all the state needed. A merged cluster is never nearer to a third than the nearer of its parts.
Hence all mutual nearest neighbours can merge at once, and a cluster's nearest neighbour holds until that one merges.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from explainer.errors import ExplainerError

TIE = 1e-6  # similarities this close are equal: float32 cannot tell them apart
_BLOCK = 1024  # rows in a block of products
_COLUMNS = 4096


def average_linkage(vectors: ArrayLike) -> np.ndarray:
    """Cluster the rows of an (n, d) array by average linkage under cosine distance.

    Returns SciPy's (n − 1, 4) linkage matrix: the two clusters merged, their distance, and the size of the result.
    """
    matrix = np.asarray(vectors)
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind not in "fiub":
        raise ExplainerError(f"average_linkage needs an (n, d) array of numbers, not one of shape {matrix.shape}.")
    unusable = np.flatnonzero(~usable(matrix))
    if len(unusable):
        raise ExplainerError(
            f"Row {unusable[0]} is zero or not finite, so it has no cosine distance. Drop such rows "
            f"({len(unusable)} in all) first."
        )
    return link(unit(matrix))


def usable(vectors: np.ndarray) -> np.ndarray:
    """Which rows have a direction."""
    return np.isfinite(vectors).all(axis=1) & (vectors != 0).any(axis=1)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1, in float32. A zero row stays zero."""
    result = np.empty(vectors.shape, dtype=np.float32)
    for start in range(0, len(vectors), _BLOCK):
        block = vectors[start : start + _BLOCK].astype(np.float64)
        block /= np.maximum(np.abs(block).max(axis=1, keepdims=True), np.finfo(float).tiny)  # squares must not overflow
        result[start : start + _BLOCK] = block / np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1)
    return result


def link(units: np.ndarray, advance: Callable[[int], None] = lambda merged: None) -> np.ndarray:
    """The linkage matrix of unit vectors, which it overwrites. `advance` hears the number of merges so far."""
    clusters = _Clusters(units)
    while clusters.count > 1:
        clusters.merge(*clusters.closest_pairs())
        clusters.refresh()
        advance(len(units) - clusters.count)
    return _in_order(clusters.merges)


class _Clusters:
    """The unmerged clusters, which fill the first `count` slots of each array."""

    def __init__(self, units: np.ndarray) -> None:
        self.count = self.leaves = len(units)
        self.means = units
        self.sizes = np.ones(self.count, dtype=np.float32)
        self.nodes = np.arange(self.count)  # leaves, then merges in the order made
        self.heights = np.zeros(self.count)
        self.nearest = np.zeros(self.count, dtype=np.intp)
        self.best = np.full(self.count, -np.inf, dtype=np.float32)  # the similarity to it
        self.fresh = np.ones(self.count, dtype=bool)  # if not, `nearest` is unknown and `best` an upper bound
        self.merges = np.empty((self.count - 1, 4))
        self._search_all()

    def _search_all(self) -> None:
        """Every vector's nearest neighbour. Each block of products serves its rows and its columns."""
        for top in range(0, self.count, _BLOCK):
            rows = np.arange(top, min(top + _BLOCK, self.count))
            for left in range(top, self.count, _BLOCK):
                block = self.means[top : top + _BLOCK] @ self.means[left : left + _BLOCK].T
                if left == top:
                    np.fill_diagonal(block, -np.inf)
                else:
                    better = np.flatnonzero(block.max(axis=0) > self.best[left : left + _BLOCK])
                    self._offer(left + better, block.T[better], top)
                self._offer(rows, block, left)

    def _search(self, slots: np.ndarray) -> None:
        self.best[slots], self.fresh[slots] = -np.inf, True
        for top in range(0, len(slots), _BLOCK):
            rows = slots[top : top + _BLOCK]
            means = self.means[rows]
            for left in range(0, self.count, _COLUMNS):
                block = means @ self.means[left : min(left + _COLUMNS, self.count)].T
                own = np.flatnonzero((rows >= left) & (rows < left + _COLUMNS))
                block[own, rows[own] - left] = -np.inf
                self._offer(rows, block, left)

    def _offer(self, slots: np.ndarray, block: np.ndarray, first: int) -> None:
        """Let each slot take the best of its row of similarities, which are to the slots from `first` on."""
        column = block.argmax(axis=1)
        similarity = block[np.arange(len(slots)), column]
        better = similarity > self.best[slots]
        self.best[slots[better]], self.nearest[slots[better]] = similarity[better], first + column[better]

    def closest_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Disjoint pairs in which neither cluster has a nearer one, ties allowed."""
        slots = np.flatnonzero(self.fresh[: self.count])
        slots = slots[np.lexsort((-self.best[slots], self.nearest[slots]))]
        first, second = slots, self.nearest[slots]
        mutual = self.best[first] >= self.best[second] - TIE

        # Identical vectors all name the same neighbour, and would merge one a round. They can pair with each other.
        tied = (second[:-1] == second[1:]) & (self.best[slots[:-1]] - self.best[slots[1:]] <= TIE)
        one, other = slots[:-1][tied], slots[1:][tied]
        close = self._similarity(one, other) >= self.best[one] - TIE

        candidates = np.concatenate([[first[mutual], second[mutual]], [one[close], other[close]]], axis=1)
        taken: set[int] = set()
        pairs = []
        for pair in candidates.T.tolist():
            if taken.isdisjoint(pair):
                taken.update(pair)
                pairs.append(pair)
        chosen = np.array(pairs, dtype=np.intp).reshape(-1, 2)
        return chosen.min(axis=1), chosen.max(axis=1)

    def _similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        similarity = np.empty(len(first), dtype=np.float32)
        for start in range(0, len(first), _BLOCK):
            part = slice(start, start + _BLOCK)
            similarity[part] = np.vecdot(self.means[first[part]], self.means[second[part]])
        return similarity

    def merge(self, kept: np.ndarray, gone: np.ndarray) -> None:
        made = self.leaves - self.count + np.arange(len(kept))
        sizes = self.sizes[kept] + self.sizes[gone]
        # Rounding must not put a merge below its own parts.
        heights = np.max([1 - self._similarity(kept, gone), self.heights[kept], self.heights[gone]], axis=0)
        self.merges[made] = np.column_stack([self.nodes[kept], self.nodes[gone], heights, sizes])
        for start in range(0, len(kept), _BLOCK):
            part = slice(start, start + _BLOCK)
            share = (self.sizes[gone[part]] / sizes[part])[:, None]
            self.means[kept[part]] += share * (self.means[gone[part]] - self.means[kept[part]])
        self.sizes[kept], self.heights[kept], self.nodes[kept] = sizes, heights, self.leaves + made
        self.best[kept] = np.maximum(self.best[kept], self.best[gone])

        merged = np.zeros(self.count, dtype=bool)
        merged[kept] = merged[gone] = True
        self.fresh[: self.count] &= ~(merged | merged[self.nearest[: self.count]])
        self._close_gaps(gone)

    def _close_gaps(self, gaps: np.ndarray) -> None:
        """Move the last clusters into the emptied slots."""
        remaining = self.count - len(gaps)
        movers, holes = np.setdiff1d(np.arange(remaining, self.count), gaps), gaps[gaps < remaining]
        for array in (self.means, self.sizes, self.nodes, self.heights, self.nearest, self.best, self.fresh):
            array[holes] = array[movers]
        moved_to = np.minimum(np.arange(self.count), remaining - 1)
        moved_to[movers] = holes
        self.nearest[:remaining] = moved_to[self.nearest[:remaining]]
        self.count = remaining

    def refresh(self) -> None:
        """Search again for the clusters that another one waits for, and for those that may be closest.

        The rest can wait: many would lose their new neighbour again before it came to their own merge.
        """
        if self.count < 2:
            return
        fresh = self.fresh[: self.count]
        stale = np.flatnonzero(~fresh)
        awaited = self.nearest[: self.count][fresh]
        likeliest = stale[np.argsort(-self.best[stale], kind="stable")[: max(32, len(stale) // 8)]]
        self._search(np.union1d(awaited[~fresh[awaited]], likeliest))


def _in_order(merges: np.ndarray) -> np.ndarray:
    """Merges sorted by distance and renumbered, as SciPy has them."""
    leaves = len(merges) + 1
    order = np.argsort(merges[:, 2], kind="stable")
    number = np.arange(2 * leaves - 1)
    number[leaves + order] = leaves + np.arange(len(merges))
    tree = merges[order]
    tree[:, :2] = np.sort(number[tree[:, :2].astype(np.intp)], axis=1)
    return tree
