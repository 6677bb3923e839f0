"""Verdicts: did a concept's measured effect stand out from those of random word sets?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd

from explainer.causal.carriers import RANDOM_SETS, REMOVAL_TEXTS, Insertions, carrier_texts, random_sets, removal_test
from explainer.causal.chance import Chance
from explainer.causal.effects import Effect
from explainer.causal.trials import Step, Trials
from explainer.causal.word_warnings import note_warnings, word_warnings
from explainer.core.errors import whole_number
from explainer.core.progress import Report, silent
from explainer.model.interface import Model, announce_calls
from explainer.runs.ranking import Ranking
from explainer.runs.results import Results

LOOKS = (32, 128)  # texts for every word set, and for the close calls
LEVEL = 0.975  # of the interval at each look, so that two looks together keep 95%
GROUP = 20  # concepts that are settled before the next ones begin
TRIALS_AT_ONCE = 512


@dataclass(frozen=True)
class Judgement:
    """All effects are changes in a class's log-odds, net of the random sets' mean."""

    effect: float
    low: float
    high: float
    random_low: float
    random_high: float
    texts: int

    @property
    def verdict(self) -> str:
        if self.effect > self.random_high and self.low > 0:
            return "confirmed"
        return "opposite" if self.effect < self.random_low and self.high < 0 else "unclear"

    @property
    def close(self) -> bool:
        """Whether more texts might change the verdict."""
        inside = self.random_low <= self.low and self.high <= self.random_high
        return not (inside or self.low > max(self.random_high, 0) or self.high < min(self.random_low, 0))


def judge(effect: Effect, bounds: tuple[float, float]) -> Judgement:
    """From a word set's effect, and the bounds of the random sets."""
    return Judgement(effect.mean, *effect.interval(LEVEL), *bounds, len(effect.changes))


class Verifier:
    """Puts word sets through the test, beside the run's random sets."""

    def __init__(self, results: Results, model: Model, report: Report = silent, *, announced: bool = False) -> None:
        self.results, self.model, self.report, self._announced = results, model, report, announced
        self.text_ids = carrier_texts(results, "A verdict")
        self.insertions = Insertions(results.texts.read, results.settings.seed)
        self.looks = sorted({min(texts, len(self.text_ids)) for texts in LOOKS})
        self.progress = (0, 1)  # of the caller's concepts
        self.chance = Chance([*map(self.insertions.of_set, random_sets(results))], self.text_ids, self.looks, self.ask)

    def advance(self, stage: str, done: int, total: int) -> None:
        """Report between steps, where a job gives way to live work. Of several groups, it counts the concepts."""
        self.report(*(("Verifying concepts", *self.progress) if self.progress[1] > GROUP else (stage, done, total)))

    def ask(self, steps: Sequence[Step], stage: str = "") -> list[np.ndarray]:
        """Each step's (texts, arms, classes) log-odds. The arms of a step share their texts."""
        trials = Trials(self.results, self.model, [arm for one in steps for arm, _ in one], announced=self._announced)
        tasks = [(arm, [text_id]) for step in steps for arm, texts in step for text_id in texts]
        for done in trials.run([tasks[at : at + TRIALS_AT_ONCE] for at in range(0, len(tasks), TRIALS_AT_ONCE)]):
            report = self.report if stage else self.advance
            report(stage or "Inserting the concepts' words", min((done + 1) * TRIALS_AT_ONCE, len(tasks)), len(tasks))
        return [trials.log_odds([arm for arm, _ in step], step[0][1]) for step in steps]

    def measure(self, word_sets: Sequence[Mapping[str, int]], texts: int) -> np.ndarray:
        """(texts, word sets, classes) log-odds, on the first carriers."""
        return self.ask([[(self.insertions.of_set(words), self.text_ids[:texts]) for words in word_sets]])[0]

    def examine(
        self, questions: Sequence[tuple[Mapping[str, int], int]]
    ) -> Iterator[dict[int, tuple[Judgement, bool]]]:
        """For (word set, class) pairs: after each look, the new judgements by position, and whether each is final."""
        waiting = list(range(len(questions)))
        for texts in self.looks:
            if not waiting:
                return
            log_odds = self.measure([questions[index][0] for index in waiting], texts)
            found = {}
            for column, index in enumerate(waiting):
                effect = Effect(
                    self.results.head, questions[index][1], log_odds[:, [column]], self.chance.control(texts)
                )
                judgement = judge(effect, self.chance.bounds(effect.class_id, texts))
                found[index] = judgement, texts == self.looks[-1] or not judgement.close
            yield found
            waiting = [index for index, (_, final) in found.items() if not final]


def verify(
    results: Results, model: Model, rankings: Sequence[Ranking], top: int | None, report: Report
) -> pd.DataFrame:
    """Give the (top) concepts of these rankings a verdict, best first, and return them. What is stored is kept."""
    top = None if top is None else whole_number("The number of concepts", top)
    lists = [[(concept_id, one.class_id) for concept_id in one.table.index[:top]] for one in rankings]
    asked = [pair for pairs in zip_longest(*lists) for pair in pairs if pair]  # the classes take turns
    settled = set(results.verdicts.index[results.verdicts["verdict"].notna()])
    if pending := [pair for pair in asked if pair not in settled]:
        verifier = Verifier(results, model, report, announced=True)
        calls = (RANDOM_SETS + len(pending)) * verifier.looks[-1] + len(pending) * REMOVAL_TEXTS[1]
        announce_calls(results.task, calls, "for these verdicts")
        for start in range(0, len(pending), GROUP):
            verifier.progress = (len(asked) - len(pending) + start, len(asked))
            _settle(verifier, pending[start : start + GROUP])
        report("Verifying concepts", len(asked), len(asked))
    return verdicts_table(results, [pair for one in lists for pair in one])


def verdicts_table(results: Results, pairs: Sequence[tuple[str, int]] | None = None) -> pd.DataFrame:
    """For these (concept, class) pairs, or for all that are tested."""
    verdicts = results.verdicts
    if pairs is not None:
        verdicts = verdicts.loc[[(results.concepts.find(concept_id), class_id) for concept_id, class_id in pairs]]
    verdicts = verdicts.reset_index()
    table = results.concepts.table.loc[verdicts.pop("concept_id"), ["id", "name"]].reset_index(drop=True)
    table["class"] = [results.classes[class_id] for class_id in verdicts.pop("class_id")]
    return table.join(verdicts).assign(warnings=word_warnings(results, table["id"]))


def _settle(verifier: Verifier, pairs: Sequence[tuple[str, int]]) -> None:
    """Test (concept, class) pairs, and store the results of each look. A close call's verdict waits for the last."""
    results = verifier.results
    # `find` says so if one of the user's concepts has been removed meanwhile.
    word_sets = [(results.concepts.table["words"][results.concepts.find(one)], class_id) for one, class_id in pairs]
    note_warnings(results, [concept_id for concept_id, _ in pairs], verifier.model)
    tests = [removal_test(results, concept_id) for concept_id, _ in pairs]
    trials = Trials(results, verifier.model, [arm for arm, _ in tests], announced=True)
    for done in trials.run([tests[start : start + 5] for start in range(0, len(tests), 5)]):
        verifier.advance("Deleting the concepts' words", min(5 * (done + 1), len(tests)), len(tests))
    removals = [
        Effect(results.head, class_id, trials.log_odds([arm], texts), results.texts.log_odds[texts, None]).mean
        for (arm, texts), (_, class_id) in zip(tests, pairs, strict=True)
    ]
    for found in verifier.examine(word_sets):
        rows = [
            {
                "concept_id": pairs[index][0],
                "class_id": pairs[index][1],
                "verdict": judgement.verdict if final else None,
                **asdict(judgement),
                "removal_effect": removals[index],
            }
            for index, (judgement, final) in found.items()
        ]
        results.extras.set_verdicts(rows)
