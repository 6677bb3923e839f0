"""Asking the model within a number of calls. A call is one edited text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import TypeVar

import numpy as np

from explainer.causal.oracles import Call, Request, RunOracle
from explainer.core.progress import Report
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.runs.siblings import runs_with_same_answers

BASE_CALLS, PER_CLASS, PER_CONCEPT, MOST_CALLS = 6400, 1450, 14, 34_000  # in the default budget
FUNCTION_CALLS = 3000
SEARCH_SHARE = 0.7  # of a budget; the rest is for the evasion suite and the tables of identities
EVASION_SHARE = 0.12
# The share of the search's budget that may be spent by the end of each step. What a step leaves goes to the next, and
# all that is left after MEASURING goes to the suspects.
FIRST_ROUND, SCREENING, GROWING, GROUPING, MEASURING = 0.25, 0.55, 0.58, 0.62, 0.75
LEADERS = 0.92  # the share up to which the finalists of the screening may be measured

T = TypeVar("T")


def default_budget(results: Results) -> int:
    """The model calls that a run's search for findings gets unless the user says otherwise."""
    if results.task.capabilities.costs_money:
        return FUNCTION_CALLS
    return usual_calls(len(results.classes), len(results.concepts.discovered))


def usual_calls(classes: int, concepts: int) -> int:
    """The default budget for a model whose calls cost no money."""
    return min(BASE_CALLS + PER_CLASS * classes + PER_CONCEPT * concepts, MOST_CALLS)


def in_turns(lists: Iterable[Iterable[T]]) -> list[T]:
    """The first item of each list, then the second of each, and so on: so a budget that runs out is fair to all."""
    return [item for turn in zip_longest(*lists) for item in turn if item is not None]


def evenly(lists: Iterable[Sequence[T]]) -> list[T]:
    """All items, each list's spread evenly over the whole: so any beginning has the same share of every list."""
    spread = [(place / len(items), item) for items in lists for place, item in enumerate(items)]
    return [item for _, item in sorted(spread, key=lambda pair: pair[0])]


class Budget(RunOracle):
    """An oracle with a limit. A stored answer counts too, so a resumed search decides as a whole one does."""

    def __init__(self, results: Results, model: Model, calls: int, report: Report) -> None:
        super().__init__(results, model, report, announced=True, other_runs=runs_with_same_answers(results))
        self.limit, self._counted, self._ceiling = calls, set[Call](), 1.0

    @property
    def spent(self) -> int:
        return len(self._counted)

    @property
    def share_spent(self) -> float:
        return self.spent / self.limit

    @contextmanager
    def until(self, share: float) -> Iterator[None]:
        """Within this context, no more is asked once that share of the budget is spent."""
        outer, self._ceiling = self._ceiling, share
        try:
            yield
        finally:
            self._ceiling = outer

    def ask(self, stage: str, groups: Sequence[Sequence[Request]]) -> list[list[np.ndarray]]:
        """Answer the first groups of requests: as many as the budget pays for."""
        affordable = []
        for group in groups:
            new_calls = {call for call in self.all_calls(group) if call[1].words and call not in self._counted}
            if new_calls and self.spent + len(new_calls) > self._ceiling * self.limit:
                break
            self._counted |= new_calls
            affordable.append(group)
        return super().ask(stage, affordable)
