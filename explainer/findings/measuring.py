"""Measuring the leading causes on held-out texts, which had no part in choosing them, beside a control."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from explainer.causal.effects import LEVEL, Effect
from explainer.causal.examples import Example, examples
from explainer.causal.trials import Arm, Step
from explainer.core.seeds import digest, stream
from explainer.findings.arms import Arms
from explainer.findings.budget import Budget
from explainer.findings.candidates import Candidate, Kind
from explainer.findings.index import Places
from explainer.findings.stored import DOUBLING, Finding, Holders
from explainer.runs.results import Results

MEASURED_WORDS = 64  # of each text
LOOKS = (32, 96)  # texts for every cause, and for the close calls
CLOSE = 0.08  # the net share flipped, from which a first look is worth a second
DELETION_TEXTS, QUOTED_TEXTS = 10, 30
LEAST_EFFECT = 0.05  # in log-odds; a steady push that is smaller is no reliance


@dataclass(frozen=True)
class Test:
    """One cause for one class."""

    class_id: int
    kind: Kind
    name: str
    key: str  # what its id is made of
    edited: Arm
    control: Arm
    before: Arm
    facts: Mapping[str, Any]  # further fields of its finding
    candidate: Candidate | None = None  # if texts hold it


@dataclass(frozen=True)
class Measured:
    test: Test
    text_ids: list[int]
    effect: Effect
    deletion: Effect | None = None
    unit: float = 1.0  # what counts as 1 in log-odds

    @cached_property
    def p(self) -> float:
        """Of a push by chance, or else of a loss on deletion. Each test is two-sided, and counts only one way."""
        from scipy.stats import ttest_1samp, wilcoxon

        effect, deletion, chances = self.effect, self.deletion, [1.0]
        if effect.interval()[0] > 0 and effect.mean > LEAST_EFFECT * self.unit:
            chances.append(wilcoxon(effect.changes).pvalue)  # by ranks, as sure texts hardly move
        if deletion is not None and deletion.mean < -LEAST_EFFECT * self.unit:
            chances.append(ttest_1samp(deletion.changes, 0).pvalue if np.ptp(deletion.changes) > 1e-4 else 0)
        return float(min(chances))

    def is_close(self, verdict: str) -> bool:
        """Whether more texts might confirm a large effect, or show a suspect."""
        effect = self.effect
        if effect.mean > DOUBLING * self.unit and verdict != "confirmed" and effect.interval()[0] > 0:
            return True
        if self.test.kind not in ("sign", "form", "identity") or effect.mean <= 0:
            return False
        if self.test.facts.get("alone") and effect.mean > DOUBLING * self.unit:
            return verdict != "confirmed" or effect.flipped <= effect.control_flipped
        return effect.flipped - effect.control_flipped > CLOSE and effect.net_flipped_interval[0] <= 0


def verdicts(measured: Sequence[Measured]) -> list[str]:
    """They allow for how many were measured, by Benjamini and Hochberg's rule."""
    from scipy.stats import false_discovery_control

    return [
        "confirmed" if p < 1 - LEVEL else "opposite" if one.effect.interval()[1] < 0 else "unclear"
        for one, p in zip(measured, false_discovery_control([one.p for one in measured]), strict=True)
    ]


def measuring_order(texts: int, seed: int) -> np.ndarray:
    return stream(seed, "measuring order").permutation(texts)


class Tester:
    def __init__(self, results: Results, budget: Budget) -> None:
        self._results, self._budget = results, budget
        self.arms = Arms(results.texts.read, results.settings.seed, MEASURED_WORDS)
        order = measuring_order(len(results.texts), results.settings.seed)
        self._order = order[results.texts.answered[order]]

    def outside(self, class_id: int) -> list[int]:
        texts = self._results.texts
        return self._order[(texts.held_out & ~texts.predicted[:, class_id])[self._order]].tolist()

    def measure(self, tests: Sequence[Test], share: float) -> list[Measured]:
        """As many of the tests as the budget allows, on the first look's texts."""
        return self._look(tests, LOOKS[0], "Measuring the leaders", share)

    def settle(self, measured: Sequence[Measured]) -> list[Measured]:
        """Give the close calls more texts, those with the largest effect first."""
        close = [one for one, verdict in zip(measured, verdicts(measured), strict=True) if one.is_close(verdict)]
        close.sort(key=lambda one: -one.effect.mean)
        again = {
            id(one.test): one for one in self._look([one.test for one in close], LOOKS[1], "Settling close calls", 1)
        }
        return [again.get(id(one.test), one) for one in measured]

    def _look(self, tests: Sequence[Test], texts: int, stage: str, share: float) -> list[Measured]:
        head, unit, questions = self._results.head, self._results.texts.effect_unit, list[Step]()
        chosen = [self.outside(test.class_id)[:texts] for test in tests]
        for test, text_ids in zip(tests, chosen, strict=True):
            asked = [(arm, text_ids) for arm in (test.edited, test.control, test.before)]
            questions.append(asked + self._deletion(test))
        found = []
        for test, text_ids, answers in zip(tests, chosen, self._budget.ask(stage, questions, share), strict=False):
            finite = np.isfinite(np.concatenate(answers[:3], axis=1)).all(axis=(1, 2))
            effect = Effect(head, test.class_id, *(answer[finite] for answer in answers[:3]))
            deleted = answers[3:] and all(np.isfinite(answer).all() for answer in answers[3:])
            deletion = Effect(head, test.class_id, answers[4], answers[3]) if deleted else None
            if finite.sum() > 1 and effect.outside:
                found.append(Measured(test, np.array(text_ids)[finite].tolist(), effect, deletion, unit))
        return found

    def _deletion(self, test: Test) -> list[tuple[Arm, list[int]]]:
        """On texts of the class that hold it: held-out ones as far as there are any."""
        if test.candidate is None:
            return []
        texts, places = self._results.texts, test.candidate.places
        holders = self._order[np.isin(self._order, places.texts) & texts.predicted[self._order, test.class_id]]
        holders = holders[np.argsort(~texts.held_out[holders], kind="stable")][:DELETION_TEXTS]
        return [(arm, holders.tolist()) for arm in self.arms.deleting(places)] if len(holders) > 1 else []

    def finding(self, measured: Measured, verdict: str) -> Finding:
        test, effect, deletion = measured.test, measured.effect, measured.deletion
        found = Finding(
            "f" + digest(self._results.classes[test.class_id].casefold(), test.key)[:7],
            test.class_id,
            test.kind,
            test.name,
            test.facts.get("words", {}),
            effect.outside,
            effect.flipped,
            *effect.flipped_interval,
            effect.control_flipped,
            effect.net_flipped_interval[0],
            effect.mean,
            *effect.interval(),
            verdict,
            self._examples(measured),
            score_unit=measured.unit if self._results.head.kind == "score" else None,
            removal_effect=deletion.mean if deletion else None,
            removal_flipped=None if deletion is None or math.isnan(deletion.lost) else deletion.lost,
            holders=self._holders(test),
            quoted=self._quoted(test.candidate.places) if test.candidate else [],
        )
        return replace(found, **test.facts)

    def _examples(self, measured: Measured) -> list[Example]:
        test, texts = measured.test, self._results.texts
        before, after = (
            [arm.edits(one)[0].apply(texts.read[one]) for one in measured.text_ids]
            for arm in (test.before, test.edited)
        )
        return examples(measured.effect, texts.table["row"].iloc[measured.text_ids].tolist(), before, after)

    def _quoted(self, places: Places) -> list[list[int]]:
        chosen = self._order[np.isin(self._order, places.texts)][:QUOTED_TEXTS]
        rows = places.rows
        return rows[np.isin(rows[:, 0], chosen)].tolist()

    def _holders(self, test: Test) -> Holders | None:
        if test.candidate is None or not self._results.meta.labelled:
            return None
        texts, holders = self._results.texts, test.candidate.places.texts
        own, given = texts.labels[holders, test.class_id], texts.predicted[holders, test.class_id]
        return Holders(*(int(np.count_nonzero(one)) for one in (own, own & given, ~own, ~own & ~given)))
