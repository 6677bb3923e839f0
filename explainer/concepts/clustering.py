"""Exact average linkage under cosine distance, in memory that grows only with the number of vectors.

For unit vectors, the average cosine similarity between two clusters is the dot product of their mean vectors, so
sizes and means are all the state needed. A merged cluster is never nearer to a third than the nearer of its parts.
Hence all mutual nearest neighbours can merge at once, and a cluster's nearest neighbour holds until that one merges.

Each cluster keeps a short list of neighbours, and a bound on its similarity to all the others. Similarities are
averages, so the bound outlives every merge. While the list's best beats it, a few products find the nearest neighbour;
only otherwise is every cluster searched again.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from explainer.concepts import neighbours
from explainer.core.errors import ExplainerError
from explainer.core.vectors import unit, usable

TIE = 1e-6  # similarities this close are equal: float32 cannot tell them apart
_PAIRS = 128  # products of scattered rows at once: their copies stay in the cache
_SLOW_ROUND = 500  # search again after a round with at most one merge for this many clusters
_FIRST_SEARCH = 0.8  # the first search's share of the work, roughly
# The arrays of `_Clusters` that have a row for each slot.
_BY_SLOT = (
    "means sizes nodes heights merged_in listed_in listed similarities bound nearest best sure lost_nearest".split()
)


def average_linkage(vectors: ArrayLike) -> np.ndarray:
    """Cluster the rows of an (n, d) array by average linkage under cosine distance.

    Args:
        vectors: Numbers, with no row that is zero or not finite.

    Returns:
        SciPy's (n − 1, 4) linkage matrix: the two clusters merged, their distance, and the size of the result.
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


def link(units: np.ndarray, advance: Callable[[float], None] = lambda share: None, device: str = "cpu") -> np.ndarray:
    """The linkage matrix of unit vectors, which it overwrites. `advance` hears the share of the work that is done."""
    clusters = _Clusters(units, device)
    clusters.search(np.arange(len(units)), lambda share: advance(_FIRST_SEARCH * share))
    while clusters.count > 1:
        kept, gone = clusters.closest_pairs()
        if len(kept):
            clusters.merge(kept, gone)
        # The longer a search waits, the fewer clusters it compares, and the more of them it serves at once.
        if len(kept) <= clusters.count // _SLOW_ROUND and clusters.count > 1:
            clusters.search_again()
        advance(1 - (1 - _FIRST_SEARCH) * (clusters.count - 1) / len(units))
    return _as_linkage(clusters.merges)


class _Clusters:
    """The state of the clustering. Each cluster has a slot in every array.

    The slot of a cluster that has merged into another names that one as its `owner`, until `_compact` reuses the slot.
    """

    def __init__(self, units: np.ndarray, device: str) -> None:
        self.count = self.leaves = len(units)
        self.means, self.device, self.round = units, device, 0
        self.owner = np.arange(self.count, dtype=np.int32)
        self.sizes = np.ones(self.count, dtype=np.float32)
        self.nodes = np.arange(self.count)  # leaves, then merges in the order made
        self.heights = np.zeros(self.count)
        self.merged_in = np.zeros(self.count, dtype=np.int32)  # the round of its last merge
        self.listed_in = np.zeros(self.count, dtype=np.int32)  # the round in which its list was last revised
        self.listed = np.zeros((self.count, neighbours.KEPT), dtype=np.int32)
        self.similarities = np.zeros(self.listed.shape, dtype=np.float32)  # −inf where the list has a gap
        self.bound = np.zeros(self.count, dtype=np.float32)  # upper bound on the similarity to the unlisted
        self.nearest = np.zeros(self.count, dtype=np.int32)
        self.best = np.zeros(self.count, dtype=np.float32)  # the similarity to `nearest`
        self.sure = np.zeros(self.count, dtype=bool)  # if not, `nearest` is unknown and `best` an upper bound
        self.lost_nearest = np.zeros(self.count, dtype=bool)  # `nearest` has merged; the list may name the next
        self.searched_at, self.searched = self.count, 0  # the count at the last search, and how many it served
        self.merges = np.empty((self.count - 1, 4))

    def search(self, slots: np.ndarray, advance: neighbours.Advance = lambda share: None) -> None:
        """Make these clusters' neighbour lists anew, by comparing them with all clusters. No slot may be empty."""
        listed, similarities = neighbours.search(self.means[: self.count], slots, self.device, advance)
        self._set_lists(slots, listed, similarities, similarities.min(axis=1))

    def search_again(self) -> None:
        """Search for the unsure clusters that are another's nearest neighbour, and for those that may be closest."""
        self._compact()
        unsure, awaited = np.flatnonzero(~self.sure), self.nearest[self.sure]
        # While one cluster swallows the rest one by one, the next merge would undo most of a wide search.
        merged = self.searched_at - self.count
        self.searched = min(max(64, len(unsure) // 4), 2 * (merged or self.searched + 1))
        self.searched_at = self.count
        self.search(np.union1d(awaited[~self.sure[awaited]], self._closest(unsure, self.searched)))

    def _closest(self, slots: np.ndarray, count: int) -> np.ndarray:
        """The `count` of these slots whose similarity to a neighbour may be highest."""
        return slots if len(slots) <= count else slots[np.argpartition(self.best[slots], -count)[-count:]]

    def _set_lists(self, slots: np.ndarray, listed: np.ndarray, similarities: np.ndarray, bound: np.ndarray) -> None:
        """Store neighbour lists. A list's best is surely the nearest neighbour if it reaches the bound."""
        self.listed[slots], self.similarities[slots], self.bound[slots] = listed, similarities, bound
        top = np.arange(len(slots)), similarities.argmax(axis=1)
        self.nearest[slots], self.listed_in[slots], self.lost_nearest[slots] = listed[top], self.round, False
        self.sure[slots] = (similarities[top] >= bound - TIE) & (similarities[top] > -np.inf)
        self.best[slots] = np.where(self.sure[slots], similarities[top], bound)

    def closest_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Disjoint pairs in which neither cluster has a nearer one, ties allowed."""
        slots = np.flatnonzero(self.sure)
        mutual = slots[self.best[slots] >= self.best[self.nearest[slots]] - TIE]
        # Identical vectors all name the same neighbour, and would merge one a round. They can pair with each other.
        first = mutual[np.argsort(self.nearest[mutual], kind="stable")]
        second = self.nearest[first]
        same_neighbour = second[:-1] == second[1:]
        left, right = first[:-1][same_neighbour], first[1:][same_neighbour]
        close = self._similarity(left, right) >= np.maximum(self.best[left], self.best[right]) - TIE

        candidates = np.concatenate([[first, second], [left[close], right[close]]], axis=1)
        taken: set[int] = set()
        pairs = []
        for pair in candidates.T.tolist():
            if taken.isdisjoint(pair):
                taken.update(pair)
                pairs.append(pair)
        chosen = np.array(pairs, dtype=np.intp).reshape(-1, 2)
        return chosen.min(axis=1), chosen.max(axis=1)

    def _similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The average cosine similarity of each pair of clusters, `first[i]` with `second[i]`."""
        similarity = np.empty(len(first), dtype=np.float32)
        for start in range(0, len(first), _PAIRS):
            part = slice(start, start + _PAIRS)
            similarity[part] = np.vecdot(self.means.take(first[part], axis=0), self.means.take(second[part], axis=0))
        return similarity

    def merge(self, kept: np.ndarray, gone: np.ndarray) -> None:
        """Merge each cluster of `gone` into its partner in `kept`, and revise the lists that are needed next."""
        merge_ids = self.leaves - self.count + np.arange(len(kept))
        sizes = self.sizes[kept] + self.sizes[gone]
        share = self.sizes[gone] / sizes
        # Rounding must not put a merge below its own parts.
        heights = np.max([1 - self._similarity(kept, gone), self.heights[kept], self.heights[gone]], axis=0)
        self.merges[merge_ids] = np.column_stack([self.nodes[kept], self.nodes[gone], heights, sizes])
        for start in range(0, len(kept), _PAIRS):
            part = slice(start, start + _PAIRS)
            self.means[kept[part]] += share[part, None] * (self.means[gone[part]] - self.means[kept[part]])
        self.sizes[kept], self.heights[kept], self.nodes[kept] = sizes, heights, self.leaves + merge_ids

        self.count, self.round = self.count - len(kept), self.round + 1
        self.owner[gone], self.merged_in[kept] = kept, self.round
        self.owner = self.owner[self.owner]
        self.lost_nearest |= self.sure & (self.merged_in[self.owner[self.nearest]] == self.round)
        self.sure &= ~self.lost_nearest
        self.sure[gone] = self.lost_nearest[gone] = False
        listed, similarities = (np.hstack([part[kept], part[gone]]) for part in (self.listed, self.similarities))
        self._revise(kept, listed, similarities, (1 - share) * self.bound[kept] + share * self.bound[gone])
        # A hub is the nearest neighbour of thousands, and its next merge would outdate all their lists again.
        awaited = self.nearest[self.sure]
        closest = self._closest(np.flatnonzero(self.lost_nearest), 8 * len(kept))
        due = np.union1d(awaited[self.lost_nearest[awaited]], closest)
        self._revise(due, self.listed[due], self.similarities[due], self.bound[due])

    def _revise(self, slots: np.ndarray, listed: np.ndarray, similarities: np.ndarray, bound: np.ndarray) -> None:
        """Bring lists up to date: each entry becomes the cluster that holds it now, and is kept once."""
        listed = np.where(similarities > -np.inf, self.owner[listed], slots[:, None])
        order = np.argsort(listed, axis=1) + np.arange(len(slots))[:, None] * listed.shape[1]
        listed, similarities = listed.take(order), similarities.take(order)
        gap = listed == slots[:, None]
        gap[:, 1:] |= listed[:, 1:] == listed[:, :-1]
        outdated = np.maximum(self.merged_in[listed], self.merged_in[slots, None]) > self.listed_in[slots, None]
        lines, places = np.nonzero(outdated & ~gap)
        similarities[lines, places], similarities[gap] = self._similarity(slots[lines], listed[lines, places]), -np.inf
        if listed.shape[1] > neighbours.KEPT:
            listed, similarities = neighbours.best_of(listed, similarities, neighbours.KEPT + 1)
            listed, similarities, bound = listed[:, 1:], similarities[:, 1:], np.maximum(bound, similarities[:, 0])
        self._set_lists(slots, listed, similarities, bound)

    def _compact(self) -> None:
        """Move the last clusters into the empty slots."""
        in_use = self.owner == np.arange(len(self.owner))
        holes, movers = np.flatnonzero(~in_use[: self.count]), self.count + np.flatnonzero(in_use[self.count :])
        moved_to = np.arange(len(self.owner), dtype=np.int32)
        moved_to[movers] = holes
        moved_to = moved_to[self.owner]
        for name in _BY_SLOT:
            array = getattr(self, name)
            array[holes] = array[movers]
            setattr(self, name, array[: self.count])
        self.listed, self.nearest = moved_to[self.listed], moved_to[self.nearest]
        self.owner = np.arange(self.count, dtype=np.int32)


def _as_linkage(merges: np.ndarray) -> np.ndarray:
    """SciPy's linkage matrix: the merges sorted by distance, with their clusters renumbered to match."""
    leaves = len(merges) + 1
    order = np.argsort(merges[:, 2], kind="stable")
    number = np.arange(2 * leaves - 1)
    number[leaves + order] = leaves + np.arange(len(merges))
    tree = merges[order]
    tree[:, :2] = np.sort(number[tree[:, :2].astype(np.intp)], axis=1)
    return tree
