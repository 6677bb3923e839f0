"""Real texts before and after an edit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    """Choose texts that the edit flipped or, if there are none, those that it moved most. Short texts come first."""
    start = effect.control if effect.before is None else effect.before
    head, class_id, of_score = effect.head, effect.class_id, effect.head.kind == "score"
    was, now = (head.output(side[:, 0, class_id], class_id).tolist() for side in (start, effect.edited))
    gains = np.subtract(now, was) * (-1 if of_score and class_id == 0 else 1)  # a falling score is a gain for "low"
    moved = effect.turned if len(effect.turned) else np.flatnonzero(gains > 0.01)
    chosen = sorted(moved.tolist(), key=lambda index: (len(after[index]) > READABLE, -gains[index]))[:EXAMPLES]
    return [Example(rows[index], before[index], after[index], was[index], now[index], of_score) for index in chosen]


def lost_examples(effect: Effect, rows: Sequence[int], before: Sequence[str], after: Sequence[str]) -> list[Example]:
    """Choose texts that lose the class by the edit. They are the ones that would gain it by the reverse."""
    start = effect.control if effect.before is None else effect.before
    gains = examples(replace(effect, edited=start, before=effect.edited), rows, after, before)
    return [
        Example(gain.row, gain.after, gain.before, gain.probability_after, gain.probability_before, gain.of_score)
        for gain in gains
    ]
