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
    with suppress(ExplainerError):
        return Metadata.from_stored(ResultsFile(folder).meta)
    return None


def _beside(results: Results) -> dict[Path, Metadata]:
    """The other finished runs of its workspace."""
    own = results.folder
    others = (folder for folder in own.parent.iterdir() if workspace.is_finished(folder) and folder != own)
    return {folder: meta for folder in others if (meta := _meta(folder, file_stamp(folder / FILE_NAME)))}


def runs_with_same_answers(results: Results) -> list[Path]:
    """The runs beside this one whose model reads the same texts in the same way, whatever their layer or cut."""

    def shaping(meta: Metadata) -> tuple[object, ...]:
        return meta.inputs, meta.model.tokenizer_digest, meta.settings.precision, meta.model.task

    if (
        not results.task.capabilities.can_be_fingerprinted
    ):  # it may have changed in a way that only the edited texts would show
        return []
    alike = sorted(folder for folder, meta in _beside(results).items() if shaping(meta) == shaping(results.meta))
    # No digest holds a model's configuration or code, nor how an earlier version read its texts.
    return [folder for folder in alike if _same_answers(ResultsFile(folder).log_odds(), results.file.log_odds())]


def _same_answers(log_odds: np.ndarray, other_log_odds: np.ndarray) -> bool:
    return np.allclose(log_odds, other_log_odds, atol=0.01, rtol=0.01, equal_nan=True)


def siblings(results: Results) -> dict[int, Path]:
    """By layer, lowest first: this run, and those beside it with the same model, texts and settings."""
    stem, family = results.folder.name.rpartition("-layer")[0], results.meta.with_settings(layer=None).key
    others = {folder: meta for folder, meta in _beside(results).items() if meta.with_settings(layer=None).key == family}
    order = sorted(others, key=lambda one: (one.name.startswith(f"{stem}-layer"), one.name))  # those made with it win
    return dict(sorted(({others[folder].layer: folder for folder in order} | {results.layer: results.folder}).items()))


@dataclass(frozen=True)
class Match:
    concept_id: str | None  # in the other run; None if its words are all outliers there
    overlap: float  # the occurrences that both hold, over those that either holds


def _places(results: Results) -> np.ndarray:
    """A number for each word that is the same in every sibling, even if one has dropped some words."""
    return results.words.text_of.astype(np.int64) << 32 | results.words.places[:, 0]


def match(results: Results, concept_id: str, other: Results) -> Match:
    """The other run's concept of the same class that overlaps most with this one."""
    if results.concepts.is_own(concept_id):
        return Match(concept_id, 1.0) if concept_id in other.concepts.own.index else Match(None, 0.0)
    own, theirs = results.concepts.discovered.loc[concept_id], other.concepts.discovered
    shared = np.isin(_places(other), _places(results)[own["members"]])
    candidates = theirs[theirs["class_id"] == own["class_id"]]
    both = np.array([np.count_nonzero(shared[members]) for members in candidates["members"]])
    if not both.any():
        return Match(None, 0.0)
    overlaps = both / (own["size"] + candidates["size"].to_numpy() - both)
    return Match(candidates.index[overlaps.argmax()], float(overlaps.max()))


def formed_at(matches: dict[int, Match], layer: int) -> int:
    """The lowest layer from which the concept is there in every run up to its own."""
    for lower in sorted((one for one in matches if one < layer), reverse=True):
        if matches[lower].overlap < FORMED:
            break
        layer = lower
    return layer
