"""The `measured` method: TCAV with a real difference in log-odds in the place of gradient · CAV."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainer.concepts.tcav import Scores
from explainer.core.seeds import stream
from store.measures import Measure, reader

RANDOM_SETS = 199
THRESHOLD_PERCENTILE = 50


@dataclass(frozen=True)
class Differences:
    """The changes in one class's log-odds when a concept's words go into a text, net of neutral words there."""

    text_ids: list[int]
    neutral: list[list[float]]  # for each text, the class's log-odds with each draw of neutral words
    concepts: dict[str, list[float]]  # by id, for the first texts; only the leading concepts were tried on all

    def before_and_after(self, concept_id: str) -> tuple[np.ndarray, np.ndarray]:
        """For each text that a concept was tried in: the class's log-odds with neutral words, and with the concept."""
        changes = self.concepts.get(concept_id, [])[: len(self.neutral)]
        before = np.array([np.mean(draws) for draws in self.neutral[: len(changes)]])
        return before, before + changes

    def scores(self, concept_ids: Sequence[str], own_changes: Sequence[Sequence[float]]) -> Scores:
        """Score the discovered concepts with these ids, and after them the user's own, whose changes are given.

        A text on which a concept was not tried counts as unmoved, so that no concept leads by luck on a few texts.
        """
        tried = [*(self.concepts.get(concept_id, ()) for concept_id in concept_ids), *own_changes]
        matrix = np.zeros((len(self.text_ids), len(tried)), dtype=np.float32)
        for column, changes in enumerate(tried):
            matrix[: len(changes), column] = changes[: len(matrix)]
        random = np.zeros((len(matrix), RANDOM_SETS))
        for row, draws in enumerate(self.neutral):
            # Scaled to the spread of one more draw about the mean of these, which is what a concept is.
            spread = (np.array(draws) - np.mean(draws)) * np.sqrt((len(draws) + 1) / (len(draws) - 1))
            random[row] = stream(0, "differences", row).choice(spread, RANDOM_SETS)
        longest = max(map(len, self.concepts.values()), default=0)
        pushes = [change for changes in self.concepts.values() if len(changes) == longest for change in changes]
        threshold = max(float(np.percentile(pushes, THRESHOLD_PERCENTILE)), 0) if pushes else 0.0
        return Scores(matrix, random, threshold, len(concept_ids), np.array([*map(len, tried)], dtype=int))


@dataclass(frozen=True)
class OwnDifferences:
    """The changes in log-odds for a concept of the user's own, on the texts of each class's `Differences`."""

    id: str
    changes: dict[int, list[float]]  # by class


DIFFERENCES = Measure("differences", reader(Differences))  # for each class
OWN_DIFFERENCES = Measure("differences", reader(OwnDifferences))  # keyed by the concept's id
