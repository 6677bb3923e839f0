"""The `measured` method: TCAV with a real difference in log-odds in the place of gradient · CAV."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from explainer.concepts.tcav import Scores
from explainer.core.seeds import stream

STORED_AS = "differences"
RANDOM_SETS = 199
THRESHOLD_PERCENTILE = 50


@dataclass(frozen=True)
class Differences:
    """For one class. Each is the change in its log-odds when words go into a text, net of neutral words there."""

    text_ids: list[int]
    neutral: list[list[float]]  # for each text, the class's log-odds with each draw of neutral words
    concepts: dict[str, list[float]]  # on the first texts; the leaders were tried on all

    def scores(self, concept_ids: Sequence[str], own: Mapping[str, Sequence[float]]) -> Scores:
        """A text on which a concept was not tried counts as unmoved, so that none leads by luck on a few."""
        tried = [*(self.concepts.get(concept_id, ()) for concept_id in concept_ids), *own.values()]
        matrix = np.zeros((len(self.text_ids), len(tried)), dtype=np.float32)
        for column, changes in enumerate(tried):
            matrix[: len(changes), column] = changes[: len(matrix)]
        random = np.zeros((len(matrix), RANDOM_SETS))
        for row, draws in enumerate(self.neutral):
            # Scaled to the spread of one more draw about the mean of these, which is what a concept is.
            spread = (np.array(draws) - np.mean(draws)) * np.sqrt((len(draws) + 1) / (len(draws) - 1))
            random[row] = stream(0, STORED_AS, row).choice(spread, RANDOM_SETS)
        longest = max(map(len, self.concepts.values()), default=0)
        pushes = [change for changes in self.concepts.values() if len(changes) == longest for change in changes]
        threshold = max(float(np.percentile(pushes, THRESHOLD_PERCENTILE)), 0) if pushes else 0.0
        return Scores(matrix, random, threshold, len(concept_ids), np.array([*map(len, tried)], dtype=int))
