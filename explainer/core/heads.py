"""A model's classes, and how their log-odds become decisions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from explainer.core.errors import Cure, ExplainerError


@dataclass(frozen=True)
class Head:
    kind: Literal["softmax", "single", "multi-label"]
    classes: tuple[str, ...]
    cutoffs: Mapping[str, float] = field(default_factory=dict)  # by class: the probability from which it is given

    def __post_init__(self) -> None:
        if self.cutoffs and self.kind != "multi-label" and (not self.binary or len(self.cutoffs) > 1):
            raise ExplainerError(
                "This model gives each text one class, so it takes a cutoff only if it has two classes, and only for "
                "one of them.",
                Cure("cutoff", "Leave out --cutoff, or give just one."),
            )

    @property
    def binary(self) -> bool:
        """Whether one class's log-odds are minus the other's, so that one gradient serves both."""
        return self.kind != "multi-label" and len(self.classes) == 2

    def as_multi_label(self) -> "Head":
        """For a model that does not say so itself. A single output is one label already."""
        return self if self.kind == "single" else replace(self, kind="multi-label")

    def decide(self, log_odds: np.ndarray) -> np.ndarray:
        """(texts, classes) booleans: the classes that the model gives each text."""
        cutoffs = np.array([self.cutoffs.get(name, 0.5) for name in self.classes])
        if self.kind == "multi-label":
            return probability(log_odds) > cutoffs
        margins = log_odds - np.log(cutoffs / (1 - cutoffs)) * 2 if self.cutoffs else log_odds  # z − 2c > −z if z > c
        best = np.arange(len(self.classes)) == margins.argmax(axis=1)[:, None]
        return best & ~np.isnan(log_odds)


def probability(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=np.float64)))
