"""Concept extraction: from observations to each class's tree, its concepts, and their CAVs."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from explainer.concepts.cavs import neutral_pools, paper_cavs, pattern_cavs, with_random_sets
from explainer.concepts.discovery import Concept, Tree, find_concepts, grow_tree, name_concept, sample_words
from explainer.concepts.observations import Observations
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.core.settings import Settings
from explainer.core.workers import Workers, WorkItem
from explainer.model.interface import LoadedModel
from store.vectors import Activations


@dataclass(frozen=True)
class Extraction:
    """All classes' concepts at one layer, with their names and CAVs."""

    trees: list[Tree]  # one per class
    concepts: list[Concept]
    names: list[str]
    cavs: dict[str, np.ndarray]  # by method: a row for each concept, then one for each random word set


def grow_trees(
    workers: Workers, observations: Observations, held_out: np.ndarray, settings: Settings, report: Report
) -> list[Tree]:
    """Cluster each class's words on the workers, leaving out the held-out texts."""
    class_words = [
        sample_words(
            np.flatnonzero((in_class & ~held_out)[observations.words[:, 0]]),
            stream(settings.seed, "discovery", class_id),
        )
        for class_id, in_class in enumerate(observations.labels.T)
    ]
    tasks = (
        WorkItem(class_id, len(words), (observations.activations.select(words), words, settings.choices.centre))
        for class_id, words in enumerate(class_words)
    )
    total = sum(map(len, class_words))
    trees = dict(workers.map(_grow, tasks, lambda done: report("Clustering words", done, total)))
    return [trees[class_id] for class_id in range(len(class_words))]


def _grow(
    model: LoadedModel,
    activations: Activations,
    word_ids: np.ndarray,
    centre: bool,
    advance: Callable[[float], None],
) -> Tree:
    return grow_tree(activations, word_ids, centre, advance, model.source.device)


def extract(
    observations: Observations,
    held_out: np.ndarray,
    trees: list[Tree],
    classes: Sequence[str],
    settings: Settings,
    report: Report,
) -> Extraction:
    """Cut the trees into concepts, name them, and fit CAVs for them and for random word sets."""
    concepts = []
    for class_id, (name, tree) in enumerate(zip(classes, trees, strict=True)):
        clusters = settings.clusters_for(name, len(tree.word_ids))
        concepts += find_concepts(tree, class_id, observations.activations, clusters, settings.choices.split_large)
    all_words = np.flatnonzero(~held_out[observations.words[:, 0]])
    overall = Counter(observations.spellings[word] for word in all_words)
    names = [name_concept([observations.spellings[word] for word in concept.word_ids], overall) for concept in concepts]

    sets = with_random_sets([concept.word_ids for concept in concepts], all_words, settings.seed)
    report("Fitting CAVs", 0, len(sets))
    cavs = {"pattern": pattern_cavs(observations.activations, sets, all_words)}
    if settings.preset == "paper":  # any other run fits them only if the paper's method is asked for
        is_labelled = observations.labels.sum(axis=1)[observations.words[:, 0]] > 0
        cavs["paper"] = paper_cavs(
            observations.activations,
            sets,
            neutral_pools([tree.word_ids for tree in trees], all_words, is_labelled),
            stream(settings.seed, "neutral words"),
            lambda fitted: report("Fitting CAVs", fitted, len(sets)),
        )
    return Extraction(trees, concepts, names, cavs)
