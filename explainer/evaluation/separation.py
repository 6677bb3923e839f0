"""How well a class's clusters are separated (the paper's section 4.4.1), and how much of its words they cover."""

import numpy as np
from typing_extensions import TypedDict

from explainer.concepts.discovery import MIN_SIZE, Tree, cut, directions
from explainer.concepts.membership import NO_CONCEPT
from explainer.runs.results import Results

PAPER_CUTS = range(100, 1001, 100)  # the paper's figure 3


class Cut(TypedDict):
    """A tree, cut into so many clusters. docs/reference.md describes the keys."""

    clusters: int
    concepts: int
    outlier_clusters: int
    outlier_words: int
    coverage: float
    silhouette: float | None
    davies_bouldin: float | None


class Separation(Cut):
    """The run's own cut, with other cuts of the same tree."""

    words: int
    held_out_coverage: float | None
    cuts: list[Cut]


def silhouette(units: np.ndarray, labels: np.ndarray, means: np.ndarray) -> float:
    """The mean silhouette under cosine distance, for unit vectors in clusters 0, 1, … of at least two each.

    A vector's mean distance to a cluster is 1 − its dot product with the cluster's mean, so no n × n matrix is needed.
    """
    sizes = np.bincount(labels)
    scores = []
    for start in range(0, len(units), 4096):
        distances = np.maximum(1 - units[start : start + 4096] @ means.T, 0)
        own = labels[start : start + 4096]
        rows = np.arange(len(own))
        inside = distances[rows, own] * sizes[own] / (sizes[own] - 1)  # leaves out its distance to itself
        distances[rows, own] = np.inf
        outside = distances.min(axis=1)
        scores.append((outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12))
    return float(np.concatenate(scores).mean(dtype=np.float64))


def davies_bouldin(units: np.ndarray, labels: np.ndarray, means: np.ndarray) -> float:
    """As scikit-learn's, which checks its input anew for each cluster, and so takes longer than all the rest."""
    from scipy.spatial.distance import pdist, squareform

    parts = (slice(start, start + 4096) for start in range(0, len(units), 4096))
    distances = np.concatenate([np.linalg.norm(units[part] - means[labels[part]], axis=1) for part in parts])
    spread, apart = np.bincount(labels, distances) / np.bincount(labels), squareform(pdist(means))
    return float(((spread[:, None] + spread) / np.where(apart > 0, apart, np.inf)).max(axis=1).mean())


def _indices(units: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    from scipy.sparse import csr_array

    shares = (1 / np.bincount(labels)[labels]).astype(np.float32)
    means = csr_array((shares, (labels, np.arange(len(labels))))) @ units
    return silhouette(units, labels, means), davies_bouldin(units, labels, means)


def cuts_for(words: int) -> list[int]:
    """100 to 1,000 clusters where the data allows; otherwise ten steps up to where few clusters are concepts."""
    most = words // 4
    if most >= PAPER_CUTS[2]:
        return [clusters for clusters in PAPER_CUTS if clusters <= most]
    return sorted({int(clusters) for clusters in np.linspace(0, most, 11) if clusters >= 2})


def describe_cut(tree: Tree, units: np.ndarray, clusters: int, split_large: bool) -> Cut:
    """Both indices are of the words in concepts, since outliers are discarded; they need at least two concepts."""
    labels = cut(tree.linkage, clusters, split_large)
    sizes = np.bincount(labels)
    kept = sizes[labels] >= MIN_SIZE
    concepts = int(np.count_nonzero(sizes >= MIN_SIZE))
    numbered = np.unique(labels[kept], return_inverse=True)[1]
    indices = _indices(units[kept], numbered) if concepts > 1 else (None, None)
    return {
        "clusters": clusters,
        "concepts": concepts,
        "outlier_clusters": len(sizes) - concepts,
        "outlier_words": int(np.count_nonzero(~kept)),
        "coverage": float(kept.mean()),
        "silhouette": indices[0],
        "davies_bouldin": indices[1],
    }


def separation(results: Results, class_id: int) -> Separation:
    """The run's own cut, and other cuts of the stored tree."""
    tree = results.tree(class_id)
    units = directions(results.words.activations(tree.word_ids), np.arange(len(tree.word_ids)), tree.mean)
    own = results.settings.clusters_for(results.classes[class_id], len(units))
    split = results.settings.choices.split_large
    cuts = {clusters: describe_cut(tree, units, clusters, split) for clusters in sorted({*cuts_for(len(units)), own})}
    held_out = np.flatnonzero((results.texts.held_out & results.texts.labels[:, class_id])[results.words.text_of])
    placed = results.concepts.membership.of(results.words.activations(held_out), [class_id]) != NO_CONCEPT
    return {
        "words": len(units),
        **cuts[own],
        "held_out_coverage": float(placed.mean()) if len(placed) else None,
        "cuts": list(cuts.values()),
    }
