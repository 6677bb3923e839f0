"""An oracle is a model with some texts. It answers for edited copies of them, and never asks the same twice."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explainer.causal.hosts import Host
from explainer.causal.operations import Operation
from explainer.core.errors import ExplainerError
from explainer.core.heads import Head
from explainer.core.progress import Report, silent
from explainer.core.settings import FUNCTION_TEXTS
from explainer.model.interface import Model, announce_calls, edited_log_odds
from explainer.runs.results import Results
from explainer.texts.edits import Edit
from store.extras import ExtrasFile

AT_ONCE = 512  # edited texts between two reports of progress
SAVE_SECONDS = 5

Call = tuple[int, Edit]  # one edited text, by the id of its host
Stored = dict[tuple[int, str], np.ndarray]  # a run's log-odds, by the host's id and the edit's JSON


class Request(NamedTuple):
    """One operation on the first `host_words` words of each of some texts."""

    operation: Operation
    host_words: int | None
    text_ids: Sequence[int]


class NotStored(ExplainerError):
    """An oracle without a model was asked what no test has stored."""


class Oracle:
    """Asks a model about edited copies of some texts, and keeps each answer in memory, so none is asked twice."""

    def __init__(
        self, model: Model | None, head: Head, texts: Sequence[str], seed: int, report: Report = silent
    ) -> None:
        self.head, self.texts, self.seed = head, texts, seed
        self.answers: dict[Call, np.ndarray] = {}  # each is (classes,) log-odds
        self._model, self._report, self._at_once = model, report, AT_ONCE
        host = cache(lambda text_id, words: Host(texts[text_id], text_id, seed, words))
        self._edits = cache(lambda operation, words, text_id: operation.edits(host(text_id, words)))

    def calls(self, request: Request) -> list[list[Call]]:
        """For each of the request's texts, its edits: one for each draw."""
        operation, words, text_ids = request
        return [[(text_id, edit) for edit in self._edits(operation, words, text_id)] for text_id in text_ids]

    def all_calls(self, requests: Iterable[Request]) -> list[Call]:
        """The different edited texts that these requests stand for."""
        return list(dict.fromkeys(call for request in requests for draws in self.calls(request) for call in draws))

    def ask(self, stage: str, groups: Sequence[Sequence[Request]]) -> list[list[np.ndarray]]:
        """(texts, draws, classes) log-odds for each request of each group. `stage` names the work for its progress.

        A subclass with a budget answers only the first groups, and each of those whole.
        """
        self._answer(stage, self.unanswered(request for group in groups for request in group))
        return [[self._log_odds(request) for request in group] for group in groups]

    def unanswered(self, requests: Iterable[Request]) -> list[Call]:
        """The edited texts for which the model would have to be asked."""
        return [call for call in self.all_calls(requests) if call not in self.answers]

    def _log_odds(self, request: Request) -> np.ndarray:
        rows = [[self.answers[call] for call in draws] for draws in self.calls(request)]
        return np.array(rows) if rows else np.empty((0, 1, len(self.head.classes)))

    def _answer(self, stage: str, calls: Sequence[Call]) -> None:
        for start in range(0, len(calls), self._at_once):
            if self._model is None:
                raise NotStored("This test needs the run's model.")
            asked = calls[start : start + self._at_once]
            self._keep(asked, edited_log_odds(self._model, [(self.texts[text_id], edit) for text_id, edit in asked]))
            self._report(stage, start + len(asked), len(calls))

    def _keep(self, calls: Sequence[Call], log_odds: np.ndarray) -> None:
        self.answers.update(zip(calls, log_odds, strict=True))


class RunOracle(Oracle):
    """A run's own model and texts. Its answers are stored in the run, so tests resume, and share what they have asked.

    Without a model, it only reads. If the calls are `announced`, a function's user has been told their number already.
    `other_runs` are the folders of runs whose model and texts are the same, and whose stored answers serve too.
    Unless it `must_store`, it goes on in a folder that cannot be written to.
    """

    def __init__(
        self,
        results: Results,
        model: Model | None,
        report: Report = silent,
        *,
        announced: bool = False,
        other_runs: Sequence[Path] = (),
        must_store: bool = True,
    ) -> None:
        super().__init__(model, results.head, results.texts.read, results.settings.seed, report)
        self._results, self._announced, self._other_runs = results, announced, other_runs
        self._at_once = FUNCTION_TEXTS if results.task.capabilities.costs_money else AT_ONCE
        self._must_store = must_store
        self._unsaved: list[Call] = []
        self._saved_at = time.monotonic()
        self._read_at_once: list[Stored] | None = None  # while `asking_often`

    @contextmanager
    def asking_often(self) -> Iterator[None]:
        """For a long series of questions, where opening the files for each would take as long as a GPU's answer.

        All stored answers are read once. New ones are saved every few seconds, and at the end.
        """
        self._read_at_once = self._stored(ExtrasFile.all_answers)
        try:
            yield
        finally:
            self._read_at_once = None
            self._save()

    def unanswered(self, requests: Iterable[Request]) -> list[Call]:
        """Load what this run and `other_runs` have stored, and return the edited texts that still lack an answer."""
        calls, unedited = super().unanswered(requests), self._results.texts.log_odds
        self.answers |= {(text_id, edit): unedited[text_id] for text_id, edit in calls if not edit.words}
        wanted = {(text_id, edit.to_json()): (text_id, edit) for text_id, edit in calls if edit.words}
        if (by_run := self._read_at_once) is None:
            by_run = self._stored(lambda extras: extras.answers_to(*zip(*wanted, strict=True)) if wanted else ())
        for place, stored in enumerate(by_run):
            for key in [key for key in wanted if key in stored]:
                self.answers[call := wanted.pop(key)] = stored[key]
                self._unsaved += [call] if place else []  # another run's, which deleting that run would take away
        return list(wanted.values())

    def _stored(self, read: Callable[[ExtrasFile], Iterable[tuple[int, str, np.ndarray]]]) -> list[Stored]:
        """The (text, edit, log-odds) rows that `read` gives for this run, and then for each of the other runs."""
        by_run = [read(self._results.extras)]
        for folder in self._other_runs:
            with suppress(ExplainerError):  # another run's faults are no reason to stop
                by_run.append(read(ExtrasFile(folder)))
        return [{(text_id, edit): log_odds for text_id, edit, log_odds in rows} for rows in by_run]

    def _answer(self, stage: str, calls: Sequence[Call]) -> None:
        if self._model is not None and not self._announced:
            announce_calls(self._results.task, len(calls), "for this test")
        try:
            super()._answer(stage, calls)
        finally:
            if self._read_at_once is None:
                self._save()

    def _keep(self, calls: Sequence[Call], log_odds: np.ndarray) -> None:
        super()._keep(calls, log_odds)
        self._unsaved += calls
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            self._save()

    def _save(self) -> None:
        if calls := self._unsaved:
            log_odds = np.array([self.answers[call] for call in calls])
            text_ids, edits = [text_id for text_id, _ in calls], [edit.to_json() for _, edit in calls]
            with nullcontext() if self._must_store else suppress(ExplainerError):
                self._results.extras.add_answers(text_ids, edits, log_odds)
        self._unsaved, self._saved_at = [], time.monotonic()  # only now, so that a failed save is tried again
