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
    method: str  # "UMAP" or "PCA"
    points: pd.DataFrame  # x and y; a map of words also has `word` and `concept` (its id)


def pca(vectors: np.ndarray) -> np.ndarray:
    """(n, 2) along the two directions of most variance."""
    points = np.zeros((len(vectors), 2))
    if len(vectors) > 1:
        centred = vectors - vectors.mean(axis=0)
        left, spread, _ = np.linalg.svd(centred, full_matrices=False)
        points[:, : min(2, len(spread))] = (left * spread)[:, :2]
    return points


def _umap(vectors: np.ndarray, seed: int, min_dist: float) -> np.ndarray:
    from sklearn.decomposition import PCA
    from umap import UMAP

    if min(vectors.shape) > 64:
        vectors = PCA(64, random_state=seed).fit_transform(vectors)
    with warnings.catch_warnings(action="ignore"):  # it notes that a seed turns its threads off
        reducer = UMAP(n_neighbors=min(15, len(vectors) - 1), min_dist=min_dist, metric="cosine", random_state=seed)
        return np.nan_to_num(reducer.fit_transform(vectors))


def _shown_words(results: Results, concept_id: str) -> np.ndarray:
    """Stored maps have points for these words alone, so the draw must stay as it is."""
    number = results.concepts.discovered.index.get_loc(concept_id)
    return stream(results.settings.seed, "map", number).permutation(results.concepts.members(concept_id))[:MAX_WORDS]


def _word_vectors(results: Results, word_ids: np.ndarray) -> np.ndarray:
    vectors = results.words.activations(word_ids)[:]
    return unit(vectors - vectors.mean(axis=0))


def needs_umap(results: Results) -> bool:
    return len(results.concepts.discovered) >= MIN_FOR_UMAP and results.extras.concept_points().empty


def project(results: Results, report: Report) -> None:
    """Compute and store both UMAP maps. The first time after an install, UMAP spends a minute or two compiling."""
    if not needs_umap(results):
        return
    seed = results.settings.seed % 2**32
    report("Mapping concepts", 0, 1)
    concepts = _umap(results.file.cavs("pattern"), seed, min_dist=0.4)
    report("Mapping words", 0, 1)
    word_ids = np.unique(np.concatenate([_shown_words(results, one) for one in results.concepts.discovered.index]))
    words = _umap(_word_vectors(results, word_ids), seed, min_dist=0.9)
    results.extras.set_points(
        {"concept_id": results.concepts.discovered["id"].tolist(), "x": concepts[:, 0], "y": concepts[:, 1]},
        {"word_id": word_ids, "x": words[:, 0], "y": words[:, 1]},
    )


def _map(stored: pd.DataFrame, rows: np.ndarray, vectors: Callable[[], np.ndarray]) -> Map:
    if stored.empty:
        return Map("PCA", pd.DataFrame(pca(vectors()), columns=["x", "y"]))
    return Map("UMAP", stored.loc[rows, ["x", "y"]].reset_index(drop=True))


def concept_map(results: Results) -> Map:
    """A point for each concept, by id. One of the user's lies among the three that are most like it."""
    cavs, own = np.split(results.concepts.cavs("pattern"), [len(results.concepts.discovered)])
    found = _map(results.extras.concept_points(), np.arange(len(cavs)), lambda: cavs)
    points = found.points.to_numpy()
    nearest = np.argsort(-own @ cavs.T, axis=1)[:, :3]
    placed = points[nearest].mean(axis=1) if len(points) else np.zeros((len(own), 2))
    return Map(found.method, pd.DataFrame(np.concatenate([points, placed]), results.concepts.table.index, ["x", "y"]))


def word_map(results: Results, concept_id: str) -> Map:
    """The words of a concept and of its nearest neighbours in its class; for one of the user's, of those alone."""
    concepts, ids = results.concepts, results.concepts.discovered.index
    if concepts.is_own(concept_id):
        chosen = ids[np.argsort(-concepts.cavs("pattern")[: len(ids)] @ concepts.cav(concept_id, "pattern"))].tolist()
    else:
        class_ids, centroids, own = (
            concepts.membership.class_ids,
            concepts.membership.centroids,
            ids.get_loc(concept_id),
        )
        peers = np.flatnonzero(class_ids == class_ids[own])
        chosen = [concept_id, *ids[peers[np.argsort(-centroids[peers] @ centroids[own])]]]
    shown = {one: _shown_words(results, one) for one in list(dict.fromkeys(chosen))[: NEIGHBOURS + 1]}
    word_ids = np.concatenate(list(shown.values()))
    found = _map(results.extras.word_points().set_index("word_id"), word_ids, lambda: _word_vectors(results, word_ids))
    owners = np.repeat(list(shown), [len(words) for words in shown.values()])
    return Map(found.method, found.points.assign(word=results.words.spellings[word_ids], concept=owners))
