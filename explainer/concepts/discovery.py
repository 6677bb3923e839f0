"""Concept discovery (the paper's section 3.1): cluster one class's words, and cut the tree into concepts."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from explainer.concepts.clustering import link
from explainer.core.vectors import unit
from store.vectors import Activations

MAX_WORDS = 120_000  # per class; past this, discovery takes a sample
MIN_SIZE = 10  # smaller clusters are outliers
LARGE_SIZE, LARGE_SHARE = 100, 0.05  # a cluster past both is cut further
IDENTICAL = 1e-5  # no cut separates words that are this close
RADIUS_PERCENTILE = 95


@dataclass(frozen=True)
class Tree:
    """One class's words, clustered."""

    word_ids: np.ndarray  # the leaves
    mean: np.ndarray  # what was subtracted from their activations
    linkage: np.ndarray  # in SciPy's format


@dataclass(frozen=True)
class Concept:
    """A cluster of word occurrences, as a region around its centroid."""

    class_id: int  # the class that it was found in
    word_ids: np.ndarray
    centroid: np.ndarray  # the unit mean of its words' directions
    radius: float  # a cosine distance from the centroid


def directions(activations: Activations, word_ids: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """(words, width) unit vectors from a class's mean to these words: the space in which concepts are found."""
    units = np.empty((len(word_ids), len(mean)), dtype=np.float32)
    for start in range(0, len(word_ids), 8192):
        units[start : start + 8192] = unit(activations[word_ids[start : start + 8192]] - mean)
    units[~units.any(axis=1), 0] = 1  # words that lie on the mean itself, as when all are identical, stay together
    return units


def sample_words(word_ids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At most `MAX_WORDS` of these words, drawn at random."""
    return np.sort(rng.choice(word_ids, MAX_WORDS, replace=False)) if len(word_ids) > MAX_WORDS else word_ids


def grow_tree(
    activations: Activations,
    word_ids: np.ndarray,
    centre: bool,
    advance: Callable[[float], None] = lambda share: None,
    device: str = "cpu",
) -> Tree:
    """Cluster words by average linkage, after subtracting their mean if `centre`.

    `activations` has rows for `word_ids` alone, since they may have to travel to another machine.
    """
    rows = np.arange(len(word_ids))
    mean = activations.mean(rows if centre else rows[:0])
    linkage = link(directions(activations, rows, mean), advance, device) if len(rows) else np.empty((0, 4))
    return Tree(word_ids, mean, linkage)


def cut(linkage: np.ndarray, clusters: int, split_large: bool = False) -> np.ndarray:
    """Each leaf's cluster, numbered from 0, when the last `clusters` − 1 merges are undone."""
    leaves = len(linkage) + 1
    undone = np.arange(leaves - 1) >= leaves - clusters
    if split_large:
        undone |= linkage[:, 3] > max(LARGE_SIZE, LARGE_SHARE * leaves)
    undone &= linkage[:, 2] > IDENTICAL
    owner = list(range(2 * leaves - 1))
    children = linkage[:, :2].astype(int).tolist()
    for step in np.flatnonzero(~undone)[::-1].tolist():
        for child in children[step]:
            owner[child] = owner[leaves + step]
    return np.unique(owner[:leaves], return_inverse=True)[1]


def find_concepts(
    tree: Tree, class_id: int, activations: Activations, clusters: int, split_large: bool
) -> list[Concept]:
    """The clusters of a cut that are large enough, largest first."""
    labels = cut(tree.linkage, clusters, split_large)
    sizes = np.bincount(labels)
    concepts = []
    for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= MIN_SIZE)]:
        word_ids = tree.word_ids[labels == label]
        units = directions(activations, word_ids, tree.mean)
        total = units.sum(axis=0, keepdims=True)
        leave_one_out = 1 - np.vecdot(units, unit(total - units))
        radius = float(np.percentile(leave_one_out, RADIUS_PERCENTILE))
        concepts.append(Concept(class_id, word_ids, unit(total)[0], radius))
    return concepts


def name_concept(words: Sequence[str], overall: Counter[str]) -> str:
    """Up to three words that are frequent in the concept and rare outside it. `overall` counts all words."""
    weight = {word: count * (count / overall[word]) ** 0.5 for word, count in Counter(words).items()}
    leading = sorted(weight, key=lambda word: (-weight[word], word))[:3]
    return ", ".join(word for word in leading if weight[word] >= 0.04 * weight[leading[0]])
