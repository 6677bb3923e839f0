"""Asking the model within a number of calls. A call is one edited text."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

import numpy as np

from explainer.causal.oracles import Call, Request, RunOracle
from explainer.core.progress import Report
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.runs.siblings import runs_with_same_answers

PER_CONCEPT, PER_CLASS, MOST_CALLS = 4, 2500, 20_000  # calls, in the default budget
FUNCTION_CALLS = 3000

T = TypeVar("T")


def default_budget(results: Results) -> int:
    """The model calls that a run's search for findings gets unless the user says otherwise."""
    if results.task.capabilities.costs_money:
        return FUNCTION_CALLS
    return min(PER_CONCEPT * len(results.concepts.discovered) + PER_CLASS * len(results.classes), MOST_CALLS)


def in_turns(lists: Iterable[Iterable[T]]) -> list[T]:
    """The first item of each list, then the second of each, and so on: so a budget that runs out is fair to all."""
    return [item for turn in zip_longest(*lists) for item in turn if item is not None]


class Budget(RunOracle):
    """An oracle with a limit. A stored answer counts too, so a resumed search decides as a whole one does."""

    def __init__(self, results: Results, model: Model, calls: int, report: Report) -> None:
        super().__init__(results, model, report, announced=True, other_runs=runs_with_same_answers(results))
        self._limit, self._counted = calls, set[Call]()

    @property
    def spent(self) -> int:
        return len(self._counted)

    def ask(self, stage: str, groups: Sequence[Sequence[Request]], share: float = 1) -> list[list[np.ndarray]]:
        """Answer the first groups of requests: as many as this share of the remaining calls pays for."""
        limit, affordable = self.spent + share * (self._limit - self.spent), []
        for group in groups:
            new_calls = {call for call in self.all_calls(group) if call[1].words and call not in self._counted}
            if self.spent + len(new_calls) > limit:
                break
            self._counted |= new_calls
            affordable.append(group)
        return super().ask(stage, affordable)
