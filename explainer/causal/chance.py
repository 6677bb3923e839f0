"""What random word sets do to the model: their mean, and the bounds beyond which only a few lie.

A bound depends on the most extreme sets alone. So all sets meet a few texts, and only those near a tail meet more.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from explainer.causal.trials import Arm, Step

TAIL = 2.5  # percent of the random sets beyond each of their bounds
FIRST_TEXTS = 8  # for every set
KEPT = (7, 2.4)  # for the first look and for the second: so many times the sets that a tail holds
CONTROLS = 8  # sets for each later text, in turn

Ask = Callable[[Sequence[Step], str], list[np.ndarray]]  # each step's (texts, arms, classes) log-odds; with a stage


class Chance:
    def __init__(self, arms: Sequence[Arm], text_ids: Sequence[int], looks: Sequence[int], ask: Ask) -> None:
        self._arms, self._text_ids, self._looks, self._ask = arms, text_ids, looks, ask
        self._first = min(FIRST_TEXTS, looks[0])
        self._controls: dict[int, np.ndarray] = {}
        self._means: dict[tuple[int, int], np.ndarray] = {}  # by number of texts and set: (classes,)
        self._bounds: dict[tuple[int, int], tuple[float, float]] = {}

    def control(self, texts: int) -> np.ndarray:
        """(texts, 1, classes): the mean log-odds of random sets, in each of the first so many texts."""
        if texts not in self._controls:
            arms, steps = self._arms, list[Step]()
            for at, text_id in enumerate(self._text_ids[:texts]):
                turn = range(len(arms)) if at < self._first else range(at * CONTROLS, (at + 1) * CONTROLS)
                steps.append([(arms[number % len(arms)], [text_id]) for number in turn])
            answers = self._ask(steps, f"Measuring random words in {texts} texts")
            self._controls[texts] = np.concatenate([one.mean(axis=1, keepdims=True, dtype=float) for one in answers])
        return self._controls[texts]

    def bounds(self, class_id: int, texts: int) -> tuple[float, float]:
        """Of the sets' effects on a look's texts, net of `control`."""
        if (class_id, texts) not in self._bounds:
            sets = np.arange(len(self._arms))
            effects = self._effects(sets, self._first, class_id)
            for look, times in zip(self._looks[: self._looks.index(texts) + 1], KEPT, strict=False):
                order, kept = sets[np.argsort(effects, kind="stable")], math.ceil(times * len(self._arms) * TAIL / 100)
                sets = np.union1d(order[:kept], order[-kept:])
                effects = self._effects(sets, look, class_id)
            every = np.append(effects, np.full(len(self._arms) - len(sets), np.median(effects)))
            low, high = np.percentile(every, [TAIL, 100 - TAIL]).tolist()
            self._bounds[class_id, texts] = low, high
        return self._bounds[class_id, texts]

    def _effects(self, sets: np.ndarray, texts: int, class_id: int) -> np.ndarray:
        usual = self.control(texts)[:, 0, class_id].mean()
        if new := [number for number in sets.tolist() if (texts, number) not in self._means]:
            steps: list[Step] = [[(self._arms[number], self._text_ids[:texts])] for number in new]
            answers = self._ask(steps, f"Measuring the strongest random sets on {texts} texts")
            self._means |= {(texts, n): one.mean(axis=(0, 1), dtype=float) for n, one in zip(new, answers, strict=True)}
        return np.array([self._means[texts, number][class_id] for number in sets.tolist()]) - usual
