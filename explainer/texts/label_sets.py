"""Every row's classes, in memory that does not grow with rows × classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LabelSets:
    kinds: np.ndarray  # (different sets of labels, classes) booleans
    kind_of: np.ndarray  # (rows,)

    @classmethod
    def of(cls, labels: Sequence[tuple[str, ...]], class_of: Mapping[str, int], classes: int) -> "LabelSets":
        numbers: dict[tuple[str, ...], int] = {}
        kind_of = np.fromiter((numbers.setdefault(given, len(numbers)) for given in labels), np.int32, len(labels))
        kinds = np.zeros((len(numbers), classes), dtype=bool)
        for given, number in numbers.items():
            kinds[number, [class_of[label] for label in given]] = True
        return cls(kinds, kind_of)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        """(rows, classes) booleans: the classes that each of the rows has."""
        return self.kinds[self.kind_of[rows]]

    @property
    def counts(self) -> np.ndarray:
        """(rows,): how many classes each row has."""
        return self.kinds.sum(axis=1)[self.kind_of]

    @property
    def rarest(self) -> np.ndarray:
        """(rows,): each row's rarest class, or −1 if it has none."""
        kinds, classes = np.nonzero(self.kinds)
        sizes = np.bincount(classes, np.bincount(self.kind_of)[kinds], self.kinds.shape[1])
        order = np.argsort(sizes, kind="stable")
        return np.where(self.kinds.any(axis=1), order[self.kinds[:, order].argmax(axis=1)], -1)[self.kind_of]
