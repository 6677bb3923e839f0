"""A stored run's texts and their words, each table read once. Both are known by their position, from 0."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from explainer.core.heads import Head
from explainer.texts.privacy import Redactor
from store.results import ResultsFile
from store.vectors import Activations

TYPICAL_SPREAD = 3.0  # the standard deviation of a usual classifier's log-odds over its texts


class Texts:
    """A run's texts, with their labels and the model's answers."""

    def __init__(self, file: ResultsFile, head: Head) -> None:
        self._file, self._head = file, head

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each text: row, source_id, text, read_to, held_out, weight."""
        return self._file.texts()

    @cached_property
    def read(self) -> list[str]:
        """Each text as far as the model read it."""
        return [text[:end] for text, end in zip(self.table["text"], self.table["read_to"], strict=True)]

    @cached_property
    def redactor(self) -> Redactor:
        """Hides what only a few of the texts hold, in names and words that leave the workspace."""
        return Redactor(self.table["text"].tolist())

    @cached_property
    def held_out(self) -> np.ndarray:
        """(texts,) booleans: whether a text is kept for tests, and so takes no part in discovery."""
        return self.table["held_out"].to_numpy()

    @cached_property
    def labels(self) -> np.ndarray:
        """(texts, classes) booleans: each text's labels."""
        rows = self._file.labels()
        labels = np.zeros((len(self), len(self._head.classes)), dtype=bool)
        labels[rows["text_id"], rows["class_id"]] = True
        return labels

    @cached_property
    def log_odds(self) -> np.ndarray:
        """(texts, classes): the model's stored answers."""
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
        """(texts, classes) booleans: the classes that the model gives each text."""
        return self._head.decide(self.log_odds)

    @cached_property
    def scored_classes(self) -> list[int]:
        """The ids of the classes that have texts which are not held out."""
        return np.flatnonzero(self.labels[~self.held_out].any(axis=0)).tolist()


class Words:
    """Every occurrence of a word in a run's texts, in order of text and place."""

    def __init__(self, file: ResultsFile, texts: Texts) -> None:
        self._file, self._texts = file, texts

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each word: text_id, start, end, word."""
        return self._file.words()

    @cached_property
    def spellings(self) -> np.ndarray:
        """(words,): each word as a string."""
        return self.spelt(slice(None))

    def spelt(self, word_ids: np.ndarray | slice) -> np.ndarray:
        """`spellings[word_ids]`, without the memory for all of them. Equal words share one string."""
        return self.vocabulary[self._numbers[word_ids]]

    @cached_property
    def vocabulary(self) -> np.ndarray:
        """Each spelling once."""
        return self.table["word"].cat.categories.to_numpy(dtype=object)

    @cached_property
    def _numbers(self) -> np.ndarray:
        """(words,): each word's position in the `vocabulary`."""
        return self.table["word"].array.codes

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each spelling occurs among the `discovery` words, in the order of their first occurrences."""
        numbers = self._numbers[~self._texts.held_out[self.text_of]]
        different = pd.unique(numbers)
        return Counter(dict(zip(self.vocabulary[different], np.bincount(numbers)[different].tolist(), strict=True)))

    def holders(self, spellings: Iterable[str]) -> dict[str, np.ndarray]:
        """For each of these spellings of the run's words, the ids of the texts that hold it, in order."""
        from scipy.sparse import csr_array

        shape, wanted = (len(self.vocabulary), len(self._texts)), list(spellings)
        holds = csr_array((np.ones(len(self), dtype=bool), (self._numbers, self.text_of)), shape)
        numbers = self.table["word"].cat.categories.get_indexer(wanted)
        return {
            word: holds.indices[holds.indptr[number] : holds.indptr[number + 1]]
            for word, number in zip(wanted, numbers, strict=True)
        }

    @cached_property
    def text_of(self) -> np.ndarray:
        """(words,): the id of each word's text."""
        return self.table["text_id"].to_numpy()

    @cached_property
    def places(self) -> np.ndarray:
        """(words, 2): each word's start and end."""
        return self.table[["start", "end"]].to_numpy()

    @cached_property
    def discovery(self) -> np.ndarray:
        """The ids of the words in the texts that are not held out."""
        return np.flatnonzero(~self._texts.held_out[self.text_of])

    @cached_property
    def pool(self) -> np.ndarray:
        """The spellings of the `discovery` words, from which random words are drawn."""
        return self.spelt(self.discovery)

    @cached_property
    def per_class(self) -> np.ndarray:
        """(classes,): the number of `discovery` words in each class's texts."""
        return self._texts.labels[self.text_of[self.discovery]].sum(axis=0)

    def of_text(self, text_id: int) -> np.ndarray:
        """The ids of one text's words."""
        return np.arange(*np.searchsorted(self.text_of, [text_id, text_id + 1]))

    def activations(self, word_ids: np.ndarray) -> Activations:
        return self._file.activations(word_ids)
