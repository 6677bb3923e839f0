"""Which texts a run takes, which it holds out, and which it scores for each class."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainer.core.seeds import digest, stream
from explainer.core.settings import Settings
from explainer.texts.label_sets import LabelSets
from explainer.texts.reading import Table
from explainer.texts.reading.splits import role

HELD_OUT_SHARE = 0.2


def sample(group_of: np.ndarray, limit: int | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of at most `limit` texts, in order, and how many texts of the source each stands for.

    Each group has an equal quota; one that falls short keeps all its texts, and the others share the rest.
    """
    order = np.argsort(group_of, kind="stable")
    groups = sorted(np.split(order, np.flatnonzero(np.diff(group_of[order])) + 1), key=len)
    left = len(group_of) if limit is None else limit
    weights = np.zeros(len(group_of))
    rng = stream(seed, "sample")
    for index, members in enumerate(groups):
        quota = min(len(members), left // (len(groups) - index))
        weights[rng.permutation(members)[:quota]] = len(members) / max(quota, 1)
        left -= quota
    chosen = np.flatnonzero(weights)
    return chosen, weights[chosen]


def is_held_out(text: str, seed: int) -> bool:
    """Whether a text is held out. The text alone decides, so its copies fall on the same side in every run."""
    normalised = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return int(digest(seed, normalised), 16) / 16**32 < HELD_OUT_SHARE


def scored_texts(labels: np.ndarray, held_out: np.ndarray, seed: int) -> np.ndarray:
    """(texts, classes) booleans: each class's discovery texts, and as many of the others as it has or as exist.

    Texts that no class has drawn yet go first, so a text needs about two gradients however many classes there are.
    """
    scored = labels & ~held_out[:, None]
    rng = stream(seed, "scored")
    uses = np.zeros(len(labels))
    for class_id in np.argsort(-scored.sum(axis=0), kind="stable"):
        others = rng.permutation(np.flatnonzero(~labels[:, class_id] & ~held_out))
        drawn = others[np.argsort(uses[others], kind="stable")[: scored[:, class_id].sum()]]
        scored[drawn, class_id] = True
        uses[drawn] += 1
    return scored


@dataclass(frozen=True)
class Corpus:
    texts: list[str]
    rows: np.ndarray  # each text's row in the source
    ids: list[str] | None  # from the source's id column
    labels: np.ndarray | None  # (texts, classes) booleans
    weights: np.ndarray  # how many texts of the source each stands for
    held_out: np.ndarray


def draw_corpus(table: Table, labels: LabelSets | None, settings: Settings) -> Corpus:
    """Sample a run's texts by class. A text counts towards its rarest class, and texts without any form a group."""
    groups = np.zeros(len(table.texts), dtype=int) if labels is None else labels.rarest
    chosen, weights = sample(groups, settings.max_texts, settings.seed)
    texts = [table.texts[position] for position in chosen]
    held_out = np.array([is_held_out(text, settings.seed) for text in texts])
    rows = np.array(table.rows)[chosen]
    ids = None if table.ids is None else [table.ids[position] for position in chosen]
    return Corpus(texts, rows, ids, None if labels is None else labels[chosen], weights, held_out)


def rows_by_role(table: Table, corpus: Corpus) -> dict[str, list[int]]:
    """The source rows of a run's texts under "train", "validation" and "test", for those splits that the table has."""
    rows: dict[str, list[int]] = {}
    for split, split_rows in table.splits.items():
        if split_role := role(split):
            rows.setdefault(split_role, []).extend(np.intersect1d(split_rows, corpus.rows).tolist())
    return rows


def spread_over(texts: Sequence[str], limit: int) -> list[str]:
    """Pick at most `limit` of the texts, evenly from first to last."""
    return [texts[row] for row in np.unique(np.linspace(0, len(texts) - 1, limit).astype(int))]
