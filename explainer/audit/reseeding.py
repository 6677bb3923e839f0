"""The concepts that a run would have with another seed. They show how much changes by chance."""

from collections import Counter
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from explainer.concepts.cavs import pattern_cavs
from explainer.concepts.discovery import find_concepts, grow_tree, sample_words
from explainer.concepts.tcav import default_threshold, sensitivities, tcav
from explainer.core.seeds import stream
from explainer.runs.results import Results
from explainer.texts.sampling import is_held_out
from store.measures import Measure, reader


@dataclass(frozen=True)
class ReseededConcept:
    """A concept that discovery finds in the same run with another seed."""

    words: dict[str, int]
    tcav: float


RESEEDED = Measure("reseeded", reader(list[ReseededConcept]))  # for each class


def is_reseeded(results: Results, class_id: int) -> bool:
    """Whether this class can be compared without slow work."""
    return results.extras.read(RESEEDED.of_class(class_id)) is not None


def reseeded_concepts(results: Results, class_id: int) -> pd.DataFrame:
    """The class's concepts when another seed splits the texts, from the stored activations and gradients."""
    concepts = results.cached(
        RESEEDED.of_class(class_id), lambda: _discover_again(results, class_id, results.settings.seed + 1)
    )
    return pd.DataFrame(map(asdict, concepts), columns=["words", "tcav"]).assign(
        id=None, name=None, effect=np.nan, verdict=None, found_in=results.classes[class_id]
    )


def _discover_again(results: Results, class_id: int, seed: int) -> list[ReseededConcept]:
    settings, kept = results.settings, ~np.array([is_held_out(text, seed) for text in results.texts.table["text"]])
    word_ids = sample_words(
        np.flatnonzero((kept & results.texts.labels[:, class_id])[results.words.text_of]), stream(seed, "discovery")
    )
    others = stream(seed, "mean word").permutation(np.flatnonzero(kept[results.words.text_of]))[:20_000]
    activations, leaves = results.words.activations(np.concatenate([word_ids, others])), np.arange(len(word_ids))
    if len(leaves) < 2:
        return []
    tree = grow_tree(activations, leaves, settings.choices.centre)
    clusters = settings.clusters_for(results.classes[class_id], len(leaves))
    concepts = find_concepts(tree, class_id, activations, clusters, settings.choices.split_large)
    cavs = pattern_cavs(
        activations, [concept.word_ids for concept in concepts], np.arange(len(leaves), len(activations))
    )
    text_ids, gradients = results.file.gradients(class_id)
    gradients = gradients[kept[text_ids]] if kept[text_ids].any() else gradients
    threshold = default_threshold(sensitivities(gradients, results.file.cavs("pattern")), "pattern")
    scores = tcav(sensitivities(gradients, cavs), threshold)
    return [
        ReseededConcept(dict(Counter(results.words.spellings[word_ids[concept.word_ids]])), float(score))
        for concept, score in zip(concepts, scores, strict=True)
    ]
