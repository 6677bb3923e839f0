"""Measure the effect of single words by inserting each into the same texts, with random words as the control."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from explainer.causal.effects import Effect
from explainer.causal.hosts import HOST_WORDS, host_texts
from explainer.causal.interventions import Intervention
from explainer.causal.measuring import Measurement, Protocol, Question, measure_all
from explainer.causal.operations import Insert, InsertRandom, Swap, Unchanged
from explainer.causal.oracles import Request, RunOracle
from explainer.causal.word_warnings import note_warnings, word_warnings
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.model.interface import Model
from explainer.runs.results import Results

COMMONEST = 20  # words of a concept that are tested, unless the user listed them
SWAP_TEXTS = 32  # that hold a word of the set already
STAGE = "Testing each word"
SWAP_COLUMNS = ["swap_effect", "swap_low", "swap_high", "swap_outside", "swap_flipped"]
_COLUMNS = "word texts effect low high outside flipped flipped_low flipped_high random_flipped".split()


def inserting_word(word: str, random_words: InsertRandom) -> Intervention:
    """Return the intervention that inserts one word, with random words in the same place as its control."""
    return Intervention(Insert.of([word]), random_words, Unchanged())


def word_table(effects: Mapping[str, Effect], warnings: Mapping[str, str]) -> pd.DataFrame:
    """A row for each word, with 95% intervals. docs/reference.md describes the columns."""
    rows = [
        [word, len(effect.changes), effect.mean, *effect.interval()]
        + [effect.outside, effect.flipped, *effect.flipped_interval, effect.control_flipped]
        for word, effect in effects.items()
    ]
    return pd.DataFrame(rows, columns=_COLUMNS).assign(warning=pd.Series([*map(warnings.get, effects)], dtype=object))


class WordTest:
    """A concept's words, one by one, in a run's held-out texts. The answers are stored, and serve every class."""

    def __init__(self, results: Results, model: Model, concept_id: str) -> None:
        self.results, self._model, self._concept_id = results, model, concept_id
        concepts, holdings = results.concepts, results.concepts.holdings(concept_id)
        is_listed = concepts.is_own(concept_id) and concepts.own["listed"][concept_id]
        self.words = list(concepts.table["words"][concept_id])[: None if is_listed else COMMONEST]
        hosts, random_words = host_texts(results, "Testing words"), InsertRandom(results.words.pool)
        self._questions = [Question(inserting_word(word, random_words), 0, hosts) for word in self.words]
        holders = stream(results.settings.seed, "swap", concept_id).permutation(np.array(sorted(holdings), dtype=int))
        holders = holders[: SWAP_TEXTS if len(self.words) > 1 else 0].tolist()
        self._swaps = [Request(Swap(holdings.__getitem__, word), HOST_WORDS, holders) for word in self.words]
        self._oracle = RunOracle(results, None)

    @property
    def done(self) -> bool:
        """Whether every answer is stored."""
        return not self._oracle.unanswered(self._requests)

    @property
    def _requests(self) -> list[Request]:
        return [request for question in self._questions for request in question.requests(None)] + self._swaps

    def finish(self, report: Report) -> "WordTest":
        """Ask the model what is not stored yet."""
        self._oracle = RunOracle(self.results, self._model, report)
        self._oracle.ask(STAGE, [self._requests])
        note_warnings(self.results, [self._concept_id], self._model)
        return self

    @cached_property
    def _measurements(self) -> list[Measurement]:
        return measure_all(self._oracle, self._questions, Protocol(stage=STAGE))

    def table(self, class_id: int) -> pd.DataFrame:
        """Return a row for each word, the strongest first. The test must be finished."""
        effects = dict(zip(self.words, (measured.on_class(class_id) for measured in self._measurements), strict=True))
        table = word_table(effects, word_warnings(self.results, [self._concept_id])[0]).join(self._swap_table(class_id))
        return table.sort_values("effect", ascending=False, ignore_index=True)

    def _swap_table(self, class_id: int) -> pd.DataFrame:
        """Compare each word with the other words in its place, in the host texts and the texts with the concept."""
        if len(self.words) < 2:
            return pd.DataFrame(columns=SWAP_COLUMNS, dtype=float)
        inserted = [question.requests(None)[0] for question in self._questions]
        by_kind = self._oracle.ask(STAGE, [inserted, self._swaps])
        log_odds = np.concatenate([np.concatenate(by_word, axis=1) for by_word in by_kind])  # (texts, words, classes)
        effects = (
            Effect(self.results.head, class_id, log_odds[:, [number]], np.delete(log_odds, number, axis=1))
            for number in range(len(self.words))
        )
        rows = [[effect.mean, *effect.interval(), effect.outside, effect.flipped] for effect in effects]
        return pd.DataFrame(rows, columns=SWAP_COLUMNS, dtype=float)

    def pushed_class(self) -> int:
        """The class that any one word pushes most: the set's mean could hide that word."""
        return max(
            self.results.texts.scored_classes,
            key=lambda class_id: max(measured.on_class(class_id).mean for measured in self._measurements),
        )
