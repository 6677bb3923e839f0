"""Real texts before and after an edit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainer.causal.effects import Effect
from explainer.core.heads import probability

EXAMPLES = 3
READABLE = 160  # characters


@dataclass(frozen=True)
class Example:
    row: int | None  # None: it is not from the data
    before: str
    after: str
    probability_before: float  # of the class
    probability_after: float


def examples(effect: Effect, rows: Sequence[int], before: Sequence[str], after: Sequence[str]) -> list[Example]:
    """Texts that the edit flipped; if there are none, those that it moved most. Short ones come first."""
    start = effect.control if effect.before is None else effect.before
    was, now = (probability(side[:, 0, effect.class_id]).tolist() for side in (start, effect.edited))
    moved = effect.turned if len(effect.turned) else np.flatnonzero(np.subtract(now, was) > 0.01)
    chosen = sorted(moved.tolist(), key=lambda at: (len(after[at]) > READABLE, was[at] - now[at]))[:EXAMPLES]
    return [Example(rows[at], before[at], after[at], was[at], now[at]) for at in chosen]
