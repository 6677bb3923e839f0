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
def _kind(folder: Path, _stamp: object) -> tuple[str, int] | None:
    """What a run has in common with its siblings, and its layer."""
    with suppress(ExplainerError):
        meta = Metadata.from_stored(ResultsFile(folder).meta)
        return meta.with_settings(layer=None).key, meta.layer
    return None


def siblings(results: Results) -> dict[int, Path]:
    """By layer, lowest first: this run, and those beside it with the same model, texts and settings."""
    own = results.folder
    others = [folder for folder in own.parent.iterdir() if workspace.is_finished(folder) and folder != own]
    stem = own.name.rpartition("-layer")[0]
    others.sort(key=lambda folder: (folder.name.startswith(f"{stem}-layer"), folder.name))  # those made with it win
    kinds = {folder: _kind(folder, file_stamp(folder / FILE_NAME)) for folder in (*others, own)}
    family = (kinds[own] or ("", 0))[0]
    return dict(sorted({kind[1]: folder for folder, kind in kinds.items() if kind and kind[0] == family}.items()))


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
