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
        block_labels = labels[start : start + 4096]
        rows = np.arange(len(block_labels))
        inside = (
            distances[rows, block_labels] * sizes[block_labels] / (sizes[block_labels] - 1)
        )  # leaves out its distance to itself
        distances[rows, block_labels] = np.inf
        outside = distances.min(axis=1)
        scores.append((outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12))
    return float(np.concatenate(scores).mean(dtype=np.float64))


def davies_bouldin(units: np.ndarray, labels: np.ndarray, means: np.ndarray) -> float:
    """The Davies-Bouldin index. scikit-learn's gives the same, but checks its input anew for each cluster, slowly."""
    from scipy.spatial.distance import pdist, squareform

    blocks = (slice(start, start + 4096) for start in range(0, len(units), 4096))
    distances = np.concatenate([np.linalg.norm(units[block] - means[labels[block]], axis=1) for block in blocks])
    spread, mean_distances = np.bincount(labels, distances) / np.bincount(labels), squareform(pdist(means))
    return float(((spread[:, None] + spread) / np.where(mean_distances > 0, mean_distances, np.inf)).max(axis=1).mean())


def _indices(units: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The silhouette and the Davies-Bouldin index of unit vectors in clusters 0, 1, …."""
    from scipy.sparse import csr_array

    shares = (1 / np.bincount(labels)[labels]).astype(np.float32)
    means = csr_array((shares, (labels, np.arange(len(labels))))) @ units
    return silhouette(units, labels, means), davies_bouldin(units, labels, means)


def cuts_for(words: int) -> list[int]:
    """The numbers of clusters to try: 100 to 1,000 if the words allow, or else ten steps up to one per four words."""
    max_clusters = words // 4
    if max_clusters >= PAPER_CUTS[2]:
        return [clusters for clusters in PAPER_CUTS if clusters <= max_clusters]
    return sorted({int(clusters) for clusters in np.linspace(0, max_clusters, 11) if clusters >= 2})


def describe_cut(tree: Tree, units: np.ndarray, clusters: int, split_large: bool) -> Cut:
    """Cut a tree into this many clusters, and measure their coverage and separation.

    The two indices leave out outliers, and are None with fewer than two concepts.
    """
    labels = cut(tree.linkage, clusters, split_large)
    sizes = np.bincount(labels)
    in_concept = sizes[labels] >= MIN_SIZE
    concepts = int(np.count_nonzero(sizes >= MIN_SIZE))
    numbered = np.unique(labels[in_concept], return_inverse=True)[1]
    indices = _indices(units[in_concept], numbered) if concepts > 1 else (None, None)
    return {
        "clusters": clusters,
        "concepts": concepts,
        "outlier_clusters": len(sizes) - concepts,
        "outlier_words": int(np.count_nonzero(~in_concept)),
        "coverage": float(in_concept.mean()),
        "silhouette": indices[0],
        "davies_bouldin": indices[1],
    }


def separation(results: Results, class_id: int) -> Separation:
    """Describe a class's clustering: the run's cut, its coverage of held-out words, and other cuts of the same tree."""
    tree = results.tree(class_id)
    units = directions(results.words.activations(tree.word_ids), np.arange(len(tree.word_ids)), tree.mean)
    run_clusters = results.settings.clusters_for(results.classes[class_id], len(units))
    split = results.settings.choices.split_large
    cuts = {
        clusters: describe_cut(tree, units, clusters, split)
        for clusters in sorted({*cuts_for(len(units)), run_clusters})
    }
    held_out = np.flatnonzero((results.texts.held_out & results.texts.labels[:, class_id])[results.words.text_of])
    placed = results.concepts.membership.of(results.words.activations(held_out), [class_id]) != NO_CONCEPT
    return {
        "words": len(units),
        **cuts[run_clusters],
        "held_out_coverage": float(placed.mean()) if len(placed) else None,
        "cuts": list(cuts.values()),
    }
