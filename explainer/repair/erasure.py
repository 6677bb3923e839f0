"""Concept erasure: project concepts out of the layer, then measure their effect and the accuracy again."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from explainer.core.errors import ExplainerError
from explainer.core.notes import Note, Tell
from explainer.core.outputs import output_folder
from explainer.core.plain import plain
from explainer.core.progress import Report
from explainer.core.seeds import digest, stream
from explainer.core.showing import Shown
from explainer.model.interface import encoded
from explainer.repair.erasure_effects import figure_table, measure_erasures
from explainer.repair.folders import check_free, drafted
from explainer.repair.proof import flip_table
from explainer.repair.subspace import Space
from explainer.runs.erasures import ERASURE, StoredErasure
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from explainer.texts.edits import gaps
from store.measures import Measure

if TYPE_CHECKING:
    from explainer.model.network.classifier import Classifier
    from explainer.model.network.erased import Eraser

FIT_TOKENS = 20_000  # roughly how many tokens the layer's covariance is estimated from
FIT_WORDS = 60  # of each text
MOST_WORDS = 12  # of a concept, that get a direction each; the rest share one
FEWEST_OCCURRENCES = 3  # of such a word
RANDOM_ERASURES = 2


@dataclass(frozen=True)
class Erasure(Shown):
    directions: int
    variance: float  # the share of the layer's variance in those directions
    figures: pd.DataFrame  # each concept's effects, then the accuracy, then one class's recall
    folder: str | None  # of the saved model
    flips: pd.DataFrame  # a row for each concept; empty if they were not measured

    @property
    def turned(self) -> pd.DataFrame:
        """The rows of `flips` in which each model had texts to turn."""
        return self.flips.dropna(subset=["before", "after"])


def _from_stored(results: Results, stored: StoredErasure) -> Erasure:
    """The stored erasure as tables, under the names that its concepts have now."""
    names = results.concepts.table["name"]
    figures = figure_table([row | {"name": names[row["id"]]} if row["id"] else row for row in stored.figures])
    flips = flip_table(row | {"name": names[row["id"]]} for row in stored.flips)
    return Erasure(stored.directions, stored.variance, figures, None, flips)


def stored_erasures(results: Results) -> list[Erasure]:
    """The run's erasures, oldest first, without those of a concept that has since been removed."""
    known_ids = set(results.concepts.table.index)
    erasures = results.extras.read_all(ERASURE)
    return [_from_stored(results, stored) for stored in erasures if stored.concept_ids <= known_ids]


def _measure_of(concept_ids: Sequence[str]) -> Measure[StoredErasure]:
    return ERASURE.keyed(digest(sorted(concept_ids)))


def stored_erasure(results: Results, concept_ids: Sequence[str]) -> Erasure | None:
    stored = results.extras.read(_measure_of(concept_ids))
    return None if stored is None else _from_stored(results, stored)


def erase(
    results: Results,
    model: RunModel,
    concept_ids: Sequence[str],
    out: str | os.PathLike[str] | None,
    report: Report,
    tell: Tell,
) -> Erasure:
    """Project concepts out of the run's layer, measure that beside random erasures, and with `out` save the model."""
    concept_ids = results.concepts.in_order(concept_ids)
    folder = None if out is None else output_folder(out)
    if draft := folder and folder / f"unfinished-erasure-{digest(results.meta.key, sorted(concept_ids))}":
        check_free(draft)
    if not folder and (erasure := stored_erasure(results, concept_ids)):
        return erasure
    report("Loading the model", 0, 1)
    from explainer.model.network.erased import Erased, Eraser, erasable, family_of

    classifier = erasable(model.loaded)
    if folder:
        family_of(classifier)
    if results.layer == classifier.layers:
        tell(Note("erasing_last_layer"))
    report("Fitting the projection", 0, 1)
    space = Space.of(_tokens(results, classifier))
    basis = space.basis(np.concatenate([_directions(results, concept_id, space.mean) for concept_id in concept_ids]))
    if basis.shape[1] > len(basis) / 2:
        raise ExplainerError(
            f"These concepts span {basis.shape[1]} of the layer's {len(basis)} directions, so little would be left. "
            "Erase fewer."
        )
    rng = stream(results.settings.seed, "random erasures")
    bases = [basis, *(space.random_like(basis, rng) for _ in range(RANDOM_ERASURES))]
    erasers = [Eraser.of(results.layer, *space.projection(subspace)) for subspace in bases]

    def measured() -> StoredErasure:
        figures, flips = measure_erasures(
            results, concept_ids, classifier, [Erased(classifier, eraser) for eraser in erasers], report
        )
        return StoredErasure(basis.shape[1], space.variance(basis), plain(figures), plain(flips))

    erasure = _from_stored(results, results.cached(_measure_of(concept_ids), measured))
    if draft:
        report("Saving the model", 0, 1)
        _save(results, concept_ids, classifier, erasers[0], draft)
    return replace(erasure, folder=str(folder)) if folder else erasure


def _tokens(results: Results, classifier: "Classifier") -> np.ndarray:
    """Return the activations of a sample of discovery texts' tokens, of every kind, since the projection hits all."""
    order = stream(results.settings.seed, "erasure texts").permutation(np.flatnonzero(~results.texts.held_out))
    texts = [
        text[: gaps(text)[: FIT_WORDS + 1][-1]] for text in (results.texts.read[text_id] for text_id in order[:3000])
    ]
    enough = 1 + np.searchsorted(np.cumsum([len(ids) for ids in classifier.token_ids(texts)]), FIT_TOKENS)
    tokens = np.concatenate(
        [encoding.activations[0] for encoding in encoded(classifier, texts[:enough], results.layer)]
    )
    return tokens[np.isfinite(tokens).all(axis=1)]


def _directions(results: Results, concept_id: str, mean: np.ndarray) -> np.ndarray:
    """Return directions from the mean token to each common word of the concept, and one to its other words."""
    # A single direction for the whole concept would miss most of its words.
    words, activations = results.concepts.spellings(concept_id), results.concepts.activations(concept_id)
    counts = results.concepts.table["words"][concept_id]
    common = [word for word in counts if counts[word] >= FEWEST_OCCURRENCES][:MOST_WORDS]
    groups = [words == word for word in common] + [~np.isin(words, common)]
    return np.array([activations[group].mean(axis=0) - mean for group in groups if group.any()])


def _save(results: Results, concept_ids: list[str], classifier: "Classifier", eraser: "Eraser", draft: Path) -> None:
    """Write the erased model into `draft`, whose files move up into its parent once they are complete."""
    from explainer.model.network.erased import save_erased

    with drafted(draft):
        for leftover in draft.iterdir():
            leftover.unlink()
        names = results.concepts.table["name"][concept_ids].map(results.texts.redactor)  # the folder is passed on
        save_erased(classifier, eraser, names.tolist(), draft)
