"""A stored run's texts and their words, each table read once. Both are known by their position, from 0."""

from functools import cached_property

import numpy as np
import pandas as pd

from explainer.core.heads import Head
from explainer.texts.privacy import Redactor
from store.results import ResultsFile
from store.vectors import Activations

TYPICAL_SPREAD = 3.0  # the standard deviation of a usual classifier's log-odds over its texts


class Texts:
    def __init__(self, file: ResultsFile, head: Head) -> None:
        self._file, self._head = file, head

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def table(self) -> pd.DataFrame:
        """row, source_id, text, read_to, held_out, weight."""
        return self._file.texts()

    @cached_property
    def read(self) -> list[str]:
        """Each text as far as the model read it."""
        return [text[:end] for text, end in zip(self.table["text"], self.table["read_to"], strict=True)]

    @cached_property
    def redactor(self) -> Redactor:
        """For names and words that leave the workspace."""
        return Redactor(self.table["text"].tolist())

    @cached_property
    def held_out(self) -> np.ndarray:
        return self.table["held_out"].to_numpy()

    @cached_property
    def labels(self) -> np.ndarray:
        """(texts, classes) booleans."""
        rows = self._file.labels()
        labels = np.zeros((len(self), len(self._head.classes)), dtype=bool)
        labels[rows["text_id"], rows["class_id"]] = True
        return labels

    @cached_property
    def log_odds(self) -> np.ndarray:
        """(texts, classes)."""
        return self._file.log_odds().reshape(-1, len(self._head.classes))

    @cached_property
    def answered(self) -> np.ndarray:
        """Whether the model's output for each text is a number."""
        return np.isfinite(self.log_odds).all(axis=1)

    @cached_property
    def effect_unit(self) -> float:
        """What counts as 1 in log-odds: for a score, which has units of its own, a third of its standard deviation."""
        if self._head.kind != "score":
            return 1.0
        return float(self.log_odds[self.answered, 1].std()) / TYPICAL_SPREAD or 1.0

    @cached_property
    def predicted(self) -> np.ndarray:
        """(texts, classes) booleans."""
        return self._head.decide(self.log_odds)

    @cached_property
    def scored_classes(self) -> list[int]:
        """Those with discovery texts."""
        return np.flatnonzero(self.labels[~self.held_out].any(axis=0)).tolist()


class Words:
    """Every occurrence, in order of text and place."""

    def __init__(self, file: ResultsFile, texts: Texts) -> None:
        self._file, self._texts = file, texts

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def table(self) -> pd.DataFrame:
        """text_id, start, end, word."""
        return self._file.words()

    @cached_property
    def spellings(self) -> np.ndarray:
        words = self.table["word"].cat
        return words.categories.to_numpy(dtype=object)[words.codes]  # equal words share one string

    @cached_property
    def text_of(self) -> np.ndarray:
        """Each word's text."""
        return self.table["text_id"].to_numpy()

    @cached_property
    def places(self) -> np.ndarray:
        """(words, 2): each word's start and end."""
        return self.table[["start", "end"]].to_numpy()

    @cached_property
    def discovery(self) -> np.ndarray:
        """The words of the texts that are not held out."""
        return np.flatnonzero(~self._texts.held_out[self.text_of])

    @cached_property
    def pool(self) -> np.ndarray:
        """The spelling of each of those: what random words are drawn from."""
        return self.spellings[self.discovery]

    @cached_property
    def per_class(self) -> np.ndarray:
        """(classes,): how many discovery words each has."""
        return self._texts.labels[self.text_of[self.discovery]].sum(axis=0)

    def of_text(self, text_id: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.text_of, [text_id, text_id + 1]))

    def activations(self, word_ids: np.ndarray) -> Activations:
        return self._file.activations(word_ids)
