"""Two-dimensional maps of the concepts and of their words: PCA at once, UMAP once it has been computed."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.core.vectors import unit
from explainer.runs.results import Results

MAX_WORDS = 60  # per concept, so that a large run's map stays affordable
NEIGHBOURS = 5
MIN_FOR_UMAP = 5  # fewer points have no neighbourhoods to keep


@dataclass(frozen=True)
class Map:
    """Points in two dimensions, and the method that placed them."""

    method: str  # "UMAP" or "PCA"
    points: pd.DataFrame  # x and y; a map of words also has `word` and `concept` (its id)


def pca(vectors: np.ndarray) -> np.ndarray:
    """Project vectors onto their two directions of most variance: (n, 2)."""
    points = np.zeros((len(vectors), 2))
    if len(vectors) > 1:
        centred = vectors - vectors.mean(axis=0)
        left, spread, _ = np.linalg.svd(centred, full_matrices=False)
        points[:, : min(2, len(spread))] = (left * spread)[:, :2]
    return points


def _umap(vectors: np.ndarray, seed: int, min_dist: float) -> np.ndarray:
    """Project vectors with UMAP under cosine distance: (n, 2)."""
    from sklearn.decomposition import PCA
    from umap import UMAP

    if min(vectors.shape) > 64:
        vectors = PCA(64, random_state=seed).fit_transform(vectors)
    with warnings.catch_warnings(action="ignore"):  # it notes that a seed turns its threads off
        reducer = UMAP(n_neighbors=min(15, len(vectors) - 1), min_dist=min_dist, metric="cosine", random_state=seed)
        return np.nan_to_num(reducer.fit_transform(vectors))


def _shown_words(results: Results, concept_id: str) -> np.ndarray:
    """Sample the word ids of a concept that its map shows. Stored maps hold only these, so the draw must not change."""
    number = results.concepts.discovered.index.get_loc(concept_id)
    return stream(results.settings.seed, "map", number).permutation(results.concepts.members(concept_id))[:MAX_WORDS]


def _word_vectors(results: Results, word_ids: np.ndarray) -> np.ndarray:
    """The words' activations, centred and scaled to length 1."""
    vectors = results.words.activations(word_ids)[:]
    return unit(vectors - vectors.mean(axis=0))


def needs_umap(results: Results) -> bool:
    """Whether the run has enough concepts for UMAP, and no stored map yet."""
    return len(results.concepts.discovered) >= MIN_FOR_UMAP and results.extras.concept_points().empty


def project(results: Results, report: Report) -> None:
    """Compute and store both UMAP maps. The first time after an install, UMAP spends a minute or two compiling."""
    if not needs_umap(results):
        return
    seed = results.settings.seed % 2**32
    report("Mapping concepts", 0, 1)
    concepts = _umap(results.file.cavs("pattern"), seed, min_dist=0.4)
    report("Mapping words", 0, 1)
    word_ids = np.unique(
        np.concatenate([_shown_words(results, concept_id) for concept_id in results.concepts.discovered.index])
    )
    words = _umap(_word_vectors(results, word_ids), seed, min_dist=0.9)
    results.extras.set_points(
        {"concept_id": results.concepts.discovered["id"].tolist(), "x": concepts[:, 0], "y": concepts[:, 1]},
        {"word_id": word_ids, "x": words[:, 0], "y": words[:, 1]},
    )


def _map(stored: pd.DataFrame, rows: np.ndarray, vectors: Callable[[], np.ndarray]) -> Map:
    """The stored UMAP points in these rows, or a PCA of `vectors()` if none are stored."""
    if stored.empty:
        return Map("PCA", pd.DataFrame(pca(vectors()), columns=["x", "y"]))
    return Map("UMAP", stored.loc[rows, ["x", "y"]].reset_index(drop=True))


def concept_map(results: Results) -> Map:
    """Map every concept, by id. A concept of the user's lies at the mean of the three most similar discovered ones."""
    cavs, user_cavs = np.split(results.concepts.cavs("pattern"), [len(results.concepts.discovered)])
    discovered_map = _map(results.extras.concept_points(), np.arange(len(cavs)), lambda: cavs)
    points = discovered_map.points.to_numpy()
    nearest = np.argsort(-user_cavs @ cavs.T, axis=1)[:, :3]
    user_points = points[nearest].mean(axis=1) if len(points) else np.zeros((len(user_cavs), 2))
    return Map(
        discovered_map.method,
        pd.DataFrame(np.concatenate([points, user_points]), results.concepts.table.index, ["x", "y"]),
    )


def word_map(results: Results, concept_id: str) -> Map:
    """Map the words of a concept and of its nearest neighbours. For a concept of the user's, only the neighbours'."""
    concepts, ids = results.concepts, results.concepts.discovered.index
    if concepts.is_own(concept_id):
        nearest_ids = ids[
            np.argsort(-concepts.cavs("pattern")[: len(ids)] @ concepts.cav(concept_id, "pattern"))
        ].tolist()
    else:
        class_ids, centroids = concepts.membership.class_ids, concepts.membership.centroids
        position = ids.get_loc(concept_id)
        peers = np.flatnonzero(class_ids == class_ids[position])
        nearest_ids = [concept_id, *ids[peers[np.argsort(-centroids[peers] @ centroids[position])]]]
    shown = {
        shown_id: _shown_words(results, shown_id) for shown_id in list(dict.fromkeys(nearest_ids))[: NEIGHBOURS + 1]
    }
    word_ids = np.concatenate(list(shown.values()))
    projected = _map(
        results.extras.word_points().set_index("word_id"), word_ids, lambda: _word_vectors(results, word_ids)
    )
    owners = np.repeat(list(shown), [len(words) for words in shown.values()])
    return Map(projected.method, projected.points.assign(word=results.words.spellings[word_ids], concept=owners))
