"""Asking the model within a number of calls. A call is one edited text."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import TypeVar

import numpy as np

from explainer.causal.trials import Answers, Arm, Step, Trials
from explainer.core.errors import ExplainerError
from explainer.core.progress import Report
from explainer.core.settings import FUNCTION_TEXTS
from explainer.findings.arms import TEST
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.runs.siblings import runs_with_same_answers
from explainer.texts.edits import Edit
from store.extras import ExtrasFile

PER_CONCEPT, PER_CLASS, MOST_CALLS = 4, 2500, 20_000  # calls, in the default budget
FUNCTION_CALLS = 3000
AT_ONCE = 512  # trials

T = TypeVar("T")


def default_budget(results: Results) -> int:
    if results.task.capabilities.costs_money:
        return FUNCTION_CALLS
    return min(PER_CONCEPT * len(results.concepts.discovered) + PER_CLASS * len(results.classes), MOST_CALLS)


def in_turns(lists: Iterable[Iterable[T]]) -> list[T]:
    """The first of each, then the second of each: so a budget that runs out is fair to all."""
    return [one for row in zip_longest(*lists) for one in row if one is not None]


class Budget:
    """A call counts whether or not its answer is stored already, so that a resumed search decides as a whole one."""

    def __init__(self, results: Results, model: Model, calls: int, report: Report) -> None:
        self._results, self._model, self._calls, self._report = results, model, calls, report
        self._counted: set[tuple[int, Edit]] = set()
        self._answers: Answers = {}
        for folder in (*runs_with_same_answers(results), results.folder):
            with suppress(ExplainerError):  # a neighbour's faults are no reason to stop
                stored = ExtrasFile(folder).answers(TEST)
                self._answers |= {(text_id, Edit.from_json(edit)): answer for text_id, edit, answer in stored}

    @property
    def spent(self) -> int:
        return len(self._counted)

    def ask(self, stage: str, questions: Sequence[Step], share: float) -> list[list[np.ndarray]]:
        """Answer the first questions, as many as this share of the remaining calls pays for.

        Gives for each of those, and each of its arms, (texts, draws, classes) log-odds.
        """
        limit, taken = self.spent + share * (self._calls - self.spent), []
        for question in questions:
            calls = {(text, edit) for arm, texts in question for text in texts for edit in arm.edits(text)}
            calls = {call for call in calls if call[1].words and call not in self._counted}
            if self.spent + len(calls) > limit:
                break
            self._counted |= calls
            taken.append(question)
        wanted = {(arm.id, text): arm for question in taken for arm, texts in question for text in texts}
        singly: list[tuple[Arm, Sequence[int]]] = [(arm, [text]) for (_, text), arm in wanted.items()]
        trials = Trials(self._results, self._model, [*wanted.values()], self._answers, announced=True)
        at_once = FUNCTION_TEXTS if self._results.task.capabilities.costs_money else AT_ONCE
        for step in trials.run([singly[start : start + at_once] for start in range(0, len(singly), at_once)]):
            self._report(stage, min((step + 1) * at_once, len(singly)), len(singly))
        return [[trials.log_odds([arm], texts) for arm, texts in question] for question in taken]
