"""The labelled texts of a training, split as a run with the same seed splits them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.heads import Head
from explainer.core.notes import Note
from explainer.core.settings import Settings
from explainer.texts.label_sets import LabelSets
from explainer.texts.reading import Table
from explainer.texts.sampling import draw_corpus
from explainer.training.recipe import Recipe

FEW_TEXTS = 10  # to learn a class from


@dataclass(frozen=True)
class Examples:
    """Labelled texts of one side of the split."""

    texts: list[str]
    labels: np.ndarray  # (texts, classes) booleans
    weights: np.ndarray  # how many texts of the source each stands for


@dataclass(frozen=True)
class Split:
    """The head to train, the texts to train and test it on, and notes about them for the user."""

    head: Head
    training: Examples
    held_out: Examples
    notes: list[Note]


def split_table(table: Table, recipe: Recipe) -> Split:
    """Sample a table and hold out a fifth of it. A table with too few texts is refused."""
    head, label_sets = _classes(table)
    corpus = draw_corpus(table, label_sets, Settings(max_texts=recipe.max_texts, seed=recipe.seed))
    assert corpus.labels is not None
    training, held_out = (
        Examples([corpus.texts[row] for row in rows], corpus.labels[rows], corpus.weights[rows])
        for rows in (np.flatnonzero(~corpus.held_out), np.flatnonzero(corpus.held_out))
    )
    counts = training.labels.sum(axis=0)
    if np.count_nonzero(counts) < 2 or not held_out.texts:
        raise ExplainerError(
            f"{len(corpus.texts):,} texts are too few to train on some of each class and to test on a fifth. Give at "
            f"least {FEW_TEXTS} different texts a class; a few hundred give a useful model."
        )
    sizes = dict(zip(head.classes, counts.tolist(), strict=True))
    notes = [Note("training_texts", {"by_class": sizes}), *table.notes]
    if len(corpus.texts) < len(table.texts):
        notes.append(Note("training_sample", {"texts": len(corpus.texts), "rows": len(table.texts)}))
    if head.kind == "multi-label":
        notes.append(Note("trained_as_multi_label"))
    if rare := [name for name, count in sizes.items() if count < FEW_TEXTS]:
        notes.append(Note("rare_classes", {"classes": rare, "fewest": FEW_TEXTS}))
    return Split(head, training, held_out, notes)


def _classes(table: Table) -> tuple[Head, LabelSets]:
    """The head that the labels call for, and each text's classes."""
    if table.labels is None:
        raise ExplainerError(
            f"Training needs labels, and none were found among the columns {listed(table.columns)}.",
            Cure("label_column", "Name their column with --label-column."),
        )
    labels = table.label_columns if len(table.label_columns) > 1 else _in_order(list(table.label_counts))
    if len(labels) < 2:
        raise ExplainerError(f"Every text has the label {listed(labels)}. Training needs at least two classes.")
    if len(labels) > min(limits.MAX_CLASSES, max(len(table.texts) / 2, 2)):
        raise ExplainerError(
            f"The column {listed(table.label_columns)} has {len(labels):,} different labels for {len(table.texts):,} "
            f"texts. Training takes at most {limits.MAX_CLASSES:,} classes, with several texts for each.",
            Cure("label_column", "Choose another column with --label-column."),
        )
    label_sets = LabelSets.of(table.labels, {label: index for index, label in enumerate(labels)}, len(labels))
    names = tuple(table.label_names.get(label, label) for label in labels)
    return Head("softmax" if (label_sets.counts == 1).all() else "multi-label", names), label_sets


def _in_order(labels: Sequence[str]) -> list[str]:
    """Sort labels: numbers by value, so that the label 2 is the model's output 2, and others alphabetically."""
    are_numbers = all(re.fullmatch(r"(LABEL_)?-?\d{1,9}", label) for label in labels)
    return sorted(labels, key=(lambda label: int(label.removeprefix("LABEL_"))) if are_numbers else str.casefold)
