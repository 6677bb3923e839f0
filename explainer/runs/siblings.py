"""Runs that differ only in their layer, and one concept followed through them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from explainer.core.errors import ExplainerError
from explainer.runs import workspace
from explainer.runs.metadata import Metadata
from explainer.runs.results import Results
from store.database import file_stamp
from store.results import FILE_NAME, ResultsFile

FORMED = 0.5  # the overlap from which a concept counts as the same


@lru_cache(maxsize=512)
def _meta(folder: Path, _stamp: object) -> Metadata | None:
    """A run's metadata, or None if it cannot be read. `_stamp` only keys the cache."""
    with suppress(ExplainerError):
        return Metadata.from_stored(ResultsFile(folder).meta)
    return None


def _beside(results: Results) -> dict[Path, Metadata]:
    """The metadata of the other finished runs in this run's workspace, by folder."""
    run_folder = results.folder
    others = (
        folder for folder in run_folder.parent.iterdir() if workspace.is_finished(folder) and folder != run_folder
    )
    return {folder: meta for folder in others if (meta := _meta(folder, file_stamp(folder / FILE_NAME)))}


def runs_with_same_answers(results: Results) -> list[Path]:
    """The workspace's other runs whose model reads the same texts in the same way, whatever their layer or cut."""

    def what_shapes_answers(meta: Metadata) -> tuple[object, ...]:
        return meta.inputs, meta.model.tokenizer_digest, meta.settings.precision, meta.model.task

    if not results.task.capabilities.can_be_fingerprinted:
        return []  # a function may have changed in a way that only the edited texts would show
    candidates = sorted(
        folder
        for folder, meta in _beside(results).items()
        if what_shapes_answers(meta) == what_shapes_answers(results.meta)
    )
    # No digest holds a model's configuration or code, nor how an earlier version read its texts.
    return [folder for folder in candidates if _same_answers(ResultsFile(folder).log_odds(), results.file.log_odds())]


def _same_answers(log_odds: np.ndarray, other_log_odds: np.ndarray) -> bool:
    return np.allclose(log_odds, other_log_odds, atol=0.01, rtol=0.01, equal_nan=True)


def siblings(results: Results) -> dict[int, Path]:
    """The folders of this run and of the runs that differ from it only in their layer, by layer, lowest first."""
    stem, key_without_layer = results.folder.name.rpartition("-layer")[0], results.meta.with_settings(layer=None).key
    others = {
        folder: meta
        for folder, meta in _beside(results).items()
        if meta.with_settings(layer=None).key == key_without_layer
    }
    # Of two runs at one layer, the later in this order is kept: one that was made together with this run.
    order = sorted(others, key=lambda other_folder: (other_folder.name.startswith(f"{stem}-layer"), other_folder.name))
    return dict(sorted(({others[folder].layer: folder for folder in order} | {results.layer: results.folder}).items()))


@dataclass(frozen=True)
class Match:
    """A concept's counterpart in another run."""

    concept_id: str | None  # in the other run; None if its words are all outliers there
    overlap: float  # the occurrences that both hold, over those that either holds


def _places(results: Results) -> np.ndarray:
    """An integer key for each word, from its text and start. It is the same in a sibling that dropped other words."""
    return results.words.text_of.astype(np.int64) << 32 | results.words.places[:, 0]


def match(results: Results, concept_id: str, other: Results) -> Match:
    """Find the concept of the same class in the `other` run that shares most occurrences with this one (Jaccard)."""
    if results.concepts.is_own(concept_id):
        return Match(concept_id, 1.0) if concept_id in other.concepts.own.index else Match(None, 0.0)
    concept, other_concepts = results.concepts.discovered.loc[concept_id], other.concepts.discovered
    is_shared = np.isin(_places(other), _places(results)[concept["members"]])
    candidates = other_concepts[other_concepts["class_id"] == concept["class_id"]]
    shared_counts = np.array([np.count_nonzero(is_shared[members]) for members in candidates["members"]])
    if not shared_counts.any():
        return Match(None, 0.0)
    overlaps = shared_counts / (concept["size"] + candidates["size"].to_numpy() - shared_counts)
    return Match(candidates.index[overlaps.argmax()], float(overlaps.max()))


def formed_at(matches: dict[int, Match], layer: int) -> int:
    """The lowest layer from which a concept has a match in every run up to its own `layer`."""
    for lower in sorted((other_layer for other_layer in matches if other_layer < layer), reverse=True):
        if matches[lower].overlap < FORMED:
            break
        layer = lower
    return layer
