"""What single words do to the real model: each put into the same texts, beside random words and beside each other."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from explainer.causal.carriers import Insertions, carrier_texts, swap_arm
from explainer.causal.effects import Effect
from explainer.causal.trials import Trials
from explainer.causal.word_warnings import note_warnings, word_warnings
from explainer.core.heads import Head
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.model.interface import Model
from explainer.runs.results import Results

COMMONEST = 20  # words of a concept that are tested, unless the user listed them
SWAP_TEXTS = 32  # that hold a word of the set already
SWAP_COLUMNS = ["swap_effect", "swap_low", "swap_high", "swap_outside", "swap_flipped"]
_COLUMNS = "word texts effect low high outside flipped flipped_low flipped_high random_flipped".split()


def word_table(effects: Mapping[str, Effect], warnings: Mapping[str, str]) -> pd.DataFrame:
    """A row for each word, with 95% intervals. docs/reference.md describes the columns."""
    rows = [
        [word, len(one.changes), one.mean, *one.interval()]
        + [one.outside, one.flipped, *one.flipped_interval, one.control_flipped]
        for word, one in effects.items()
    ]
    return pd.DataFrame(rows, columns=_COLUMNS).assign(warning=pd.Series([*map(warnings.get, effects)], dtype=object))


def _swaps(head: Head, class_id: int, log_odds: np.ndarray) -> pd.DataFrame:
    """From (sentences, words, classes): each word in the place of every other."""
    words = range(log_odds.shape[1]) if log_odds.shape[1] > 1 else ()
    effects = (Effect(head, class_id, log_odds[:, [word]], np.delete(log_odds, word, axis=1)) for word in words)
    rows = [[one.mean, *one.interval(), one.outside, one.flipped] for one in effects]
    return pd.DataFrame(rows, columns=SWAP_COLUMNS, dtype=float)


class WordTest:
    """A concept's words on a run's held-out texts. The trials are stored, and serve every class."""

    def __init__(self, results: Results, model: Model, concept_id: str) -> None:
        self.results, concepts, seed = results, results.concepts, results.settings.seed
        self._model, self._concept_id = model, concept_id
        listed = concepts.is_own(concept_id) and concepts.own["listed"][concept_id]
        self.words = list(concepts.table["words"][concept_id])[: None if listed else COMMONEST]
        self._carriers = carrier_texts(results, "Testing words")
        insertions = Insertions(results.texts.read, seed)
        self._controls = [insertions.of_random_word(results.words.pool), insertions.nothing]
        self._placed = [insertions.of_word(word) for word in self.words]

        holders = stream(seed, "swap", concept_id).permutation(
            np.array(sorted(concepts.holdings(concept_id)), dtype=int)
        )
        self._holders = holders[: SWAP_TEXTS if len(self.words) > 1 else 0].tolist()
        self._swapped = [swap_arm(results, concept_id, word) for word in self.words]
        self._steps = [[(arm, self._carriers)] for arm in self._controls]
        self._steps += [
            [(a, self._carriers), (b, self._holders)] for a, b in zip(self._placed, self._swapped, strict=True)
        ]
        self._trials = Trials(results, model, [arm for step in self._steps for arm, _ in step])

    @property
    def done(self) -> bool:
        return all(one in self._trials[arm] for step in self._steps for arm, texts in step for one in texts)

    def finish(self, report: Report) -> "WordTest":
        for step in self._trials.run(self._steps):
            report("Testing each word", step + 1, len(self._steps))
        note_warnings(self.results, [self._concept_id], self._model)
        return self

    @cached_property
    def _log_odds(self) -> list[np.ndarray]:
        """With the words, with random ones, and with none."""
        return [
            self._trials.log_odds(arms, self._carriers) for arms in (self._placed, *([arm] for arm in self._controls))
        ]

    def _effects(self, class_id: int) -> dict[str, Effect]:
        placed, *controls = self._log_odds
        return {
            word: Effect(self.results.head, class_id, placed[:, [n]], *controls) for n, word in enumerate(self.words)
        }

    def table(self, class_id: int) -> pd.DataFrame:
        """Of a finished test, the strongest word first."""
        sentences = np.concatenate([self._log_odds[0], self._trials.log_odds(self._swapped, self._holders)])
        table = word_table(self._effects(class_id), word_warnings(self.results, [self._concept_id])[0]).join(
            _swaps(self.results.head, class_id, sentences)
        )
        return table.sort_values("effect", ascending=False, ignore_index=True)

    def pushed_class(self) -> int:
        """The class that any one word pushes most: the set's mean could hide that word."""
        return max(self.results.texts.scored_classes, key=lambda k: max(one.mean for one in self._effects(k).values()))
