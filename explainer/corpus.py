"""The texts of a run: a sample of the source, split into discovery and held-out texts."""

from dataclasses import dataclass

import numpy as np

from explainer.reading import Table
from explainer.sampling import is_held_out, sample
from explainer.settings import Settings


@dataclass(frozen=True)
class Corpus:
    texts: list[str]
    rows: np.ndarray  # each text's row in the source
    ids: list[str] | None  # from the source's id column
    labels: np.ndarray | None  # (texts, classes) booleans
    weights: np.ndarray  # how many texts of the source each stands for
    held_out: np.ndarray


def draw_corpus(table: Table, labels: np.ndarray | None, settings: Settings) -> Corpus:
    groups = np.ones((len(table.texts), 1), dtype=bool) if labels is None else labels
    chosen, weights = sample(groups, settings.max_texts, settings.seed)
    texts = [table.texts[position] for position in chosen]
    held_out = np.array([is_held_out(text, settings.seed) for text in texts])
    rows = np.array(table.rows)[chosen]
    ids = table.ids and [table.ids[position] for position in chosen]
    return Corpus(texts, rows, ids, None if labels is None else labels[chosen], weights, held_out)
