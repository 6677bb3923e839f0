"""The effect of an edit on a class's log-odds, compared with a control. Every causal test reports one."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from explainer.core.heads import Head
from explainer.core.intervals import mean_interval, paired_interval, share_interval

LEVEL = 0.95


@dataclass(frozen=True)
class Effect:
    """Each array is (texts, draws, classes) log-odds, for the same texts and any number of draws."""

    head: Head
    class_id: int
    edited: np.ndarray
    control: np.ndarray  # such as neutral words in the same places
    before: np.ndarray | None = None  # what a flip starts from, if that is not the control
    away: bool = False  # to flip is to lose the class, so the texts outside are those that have it

    @property
    def losing(self) -> "Effect":
        """The same answers, where every figure of flips counts the texts that lose the class."""
        return replace(self, away=True)

    def among(self, wanted: np.ndarray) -> "Effect":
        """The effect in some of the texts, which `wanted` picks by (texts,) booleans."""
        before = None if self.before is None else self.before[wanted]
        return replace(self, edited=self.edited[wanted], control=self.control[wanted], before=before)

    @cached_property
    def changes(self) -> np.ndarray:
        """(texts,): the class's log-odds after the edit, minus those of the control."""
        edited, control = (side[:, :, self.class_id].mean(axis=1, dtype=float) for side in (self.edited, self.control))
        return edited - control

    @property
    def mean(self) -> float:
        return float(self.changes.mean()) if len(self.changes) else math.nan

    @property
    def from_the_start(self) -> "Effect":
        """The same edit against the texts as they were, without regard to its control."""
        return self if self.before is None else replace(self, control=self.before, before=None)

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        """Return the confidence interval of the mean change. It needs at least two texts."""
        return mean_interval(self.changes, level)

    @property
    def outside(self) -> int:
        """How many texts could flip, since the model did not give them the class before."""
        return int(self._outside.any(axis=1).sum())

    @property
    def flipped(self) -> float:
        """The share of the texts outside the class that the edit flips to the class; NaN if there are none."""
        return self._turned(self.edited)

    @property
    def flipped_interval(self) -> tuple[float, float]:
        return share_interval(self.flipped, self.outside) if self.outside else (0, 1)

    @property
    def control_flipped(self) -> float:
        """The share of the texts outside the class that the control flips to the class; NaN without `before`."""
        return math.nan if self.before is None else self._turned(self.control)

    @property
    def net_flipped_interval(self) -> tuple[float, float]:
        """The confidence interval of `flipped` minus `control_flipped`, paired by text."""
        edited, control = (self._given(side).mean(axis=1) for side in (self.edited, self.control))
        return paired_interval((edited - control)[self._outside.any(axis=1)])

    @property
    def turned(self) -> np.ndarray:
        """The positions of the texts that the edit's first draw flips."""
        return np.flatnonzero(self._outside.any(axis=1) & self._given(self.edited)[:, 0])

    @cached_property
    def _outside(self) -> np.ndarray:
        return ~self._given(self.control if self.before is None else self.before)

    def _given(self, log_odds: np.ndarray) -> np.ndarray:
        """Return (texts, draws) booleans: whether the model predicts the class or, if `away`, does not."""
        given = self.head.decide(log_odds.reshape(-1, log_odds.shape[2]))[:, self.class_id]
        return given.reshape(log_odds.shape[:2]) != self.away

    def _turned(self, log_odds: np.ndarray) -> float:
        weights = self._outside.sum(axis=1)
        return float(np.average(self._given(log_odds).mean(axis=1), weights=weights)) if self.outside else math.nan
