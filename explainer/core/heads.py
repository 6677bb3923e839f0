"""A model's classes, and how their log-odds become decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from explainer.core.errors import Cure, ExplainerError, listed


@dataclass(frozen=True)
class Head:
    kind: Literal["softmax", "single", "multi-label"]
    classes: tuple[str, ...]
    cutoffs: Mapping[str, float] = field(default_factory=dict)  # by class: the probability from which it is given

    def __post_init__(self) -> None:
        if self.kind != "multi-label" and len(self.cutoffs) not in (0, 1 if self.binary else len(self.classes)):
            needs = "a cutoff for only one of its two" if self.binary else "cutoffs only for all of its classes at once"
            raise ExplainerError(
                f"This model gives each text one class, so it takes {needs}.",
                Cure("cutoff", f"Leave out --cutoff, or give {'just one' if self.binary else 'one for each class'}."),
            )

    @property
    def binary(self) -> bool:
        """Whether one class's log-odds are minus the other's, so that one gradient serves both."""
        return self.kind != "multi-label" and len(self.classes) == 2

    def as_multi_label(self) -> "Head":
        """For a model that does not say so itself. A single output is one label already."""
        return self if self.kind == "single" else replace(self, kind="multi-label")

    def margins(self, log_odds: np.ndarray) -> np.ndarray:
        """The log-odds after the cutoffs. Among more than two classes, each probability is divided by its cutoff."""
        if not self.cutoffs:
            return log_odds
        cutoffs = np.array([self.cutoffs.get(name, 0.5) for name in self.classes])
        if self.kind == "multi-label" or self.binary:
            shifts = np.log(cutoffs / (1 - cutoffs))
            return log_odds - (shifts - shifts[::-1] if self.binary else shifts)
        return from_probabilities(probability(log_odds) / cutoffs)

    def decide(self, log_odds: np.ndarray) -> np.ndarray:
        """(texts, classes) booleans: the classes that the model gives each text."""
        margins = self.margins(log_odds)
        if self.kind == "multi-label":
            return margins > 0
        return (np.arange(len(self.classes)) == margins.argmax(axis=1)[:, None]) & ~np.isnan(log_odds)

    def named(self, classes: Sequence[str]) -> "Head":
        """With the user's names, if there are any."""
        if classes and len(classes) != len(self.classes):
            raise ExplainerError(
                f"The model has {len(self.classes)} classes, but {len(classes)} are named: {listed(classes)}.",
                Cure("classes", "Give --classes a name for each, in the model's order."),
            )
        return replace(self, classes=tuple(classes) or self.classes)


def from_probabilities(shares: np.ndarray) -> np.ndarray:
    """(texts, classes) log-odds of classes that exclude each other. A text's shares need not add up to 1."""
    with np.errstate(divide="ignore"):
        return np.log(shares) - np.log(shares @ (1 - np.eye(shares.shape[1])))


def probability(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=np.float64)))
