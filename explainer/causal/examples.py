"""Real texts before and after an edit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainer.causal.effects import Effect

EXAMPLES = 3
READABLE = 160  # characters


@dataclass(frozen=True)
class Example:
    row: int | None  # None: it is not from the data
    before: str
    after: str
    probability_before: float  # of the class
    probability_after: float
    of_score: bool = False  # the model gives a score, which stands in place of both probabilities


def examples(effect: Effect, rows: Sequence[int], before: Sequence[str], after: Sequence[str]) -> list[Example]:
    """Texts that the edit flipped; if there are none, those that it moved most. Short ones come first."""
    start = effect.control if effect.before is None else effect.before
    head, class_id, of_score = effect.head, effect.class_id, effect.head.kind == "score"
    was, now = (head.output(side[:, 0, class_id], class_id).tolist() for side in (start, effect.edited))
    gains = np.subtract(now, was) * (-1 if of_score and class_id == 0 else 1)  # a falling score is a gain for "low"
    moved = effect.turned if len(effect.turned) else np.flatnonzero(gains > 0.01)
    chosen = sorted(moved.tolist(), key=lambda at: (len(after[at]) > READABLE, -gains[at]))[:EXAMPLES]
    return [Example(rows[at], before[at], after[at], was[at], now[at], of_score) for at in chosen]
