"""The paper's experiments and the error analysis: edited texts through the real model, with every answer kept.

An *arm* is one condition of an experiment, such as "delete these ten concepts". A *trial* is one edited text and the
model's answer to it. Trials are stored under their arm's definition, so an experiment that was cancelled goes on
where it stopped. Unlike an oracle's answers, they keep their edits too: a finished experiment is read back as it ran,
without the model, and whatever a later version would draw at random.
"""

import json
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from explainer.causal.oracles import SAVE_SECONDS
from explainer.core.identity import Identity
from explainer.core.seeds import digest
from explainer.model.interface import Model, announce_calls, edited_log_odds
from explainer.runs.results import Results
from explainer.texts.edits import Edit
from store.vectors import to_lists

ARM_IDENTITY = Identity(("test", "concept", "concepts", "classes", "words", "match", "removal", "random"), {"draws": 5})


@dataclass(frozen=True)
class Arm:
    definition: Mapping[str, Any]  # all that decides the edits, beside the run itself
    edits: Callable[[int], Sequence[Edit]]  # a text's edits, one per draw

    @cached_property
    def id(self) -> str:
        return digest(ARM_IDENTITY.of(self.definition))


Step = Sequence[tuple[Arm, Sequence[int]]]  # arms and their texts, which go through the model together


@dataclass(frozen=True)
class Trial:
    edit: Edit
    log_odds: np.ndarray  # (classes,) after the edit


class Trials:
    """The trials of some arms: those that are stored, and those that `run` adds."""

    def __init__(self, results: Results, model: Model | None, arms: Sequence[Arm]) -> None:
        """Load the arms' stored trials. Without a model, no new trials can be run."""
        self._results, self._model = results, model
        self._trials: dict[str, dict[int, list[Trial]]] = {arm.id: {} for arm in arms}
        self._unsaved: list[tuple[Arm, int]] = []
        self._saved_at = time.monotonic()
        self._answers: dict[tuple[int, Edit], np.ndarray] = {}  # log-odds, by text and edit
        for arm_id, text_id, edit, log_odds in results.extras.trials(list(self._trials)):
            self._trials[arm_id].setdefault(text_id, []).append(Trial(Edit.from_json(edit), log_odds))

    def __getitem__(self, arm: Arm) -> Mapping[int, list[Trial]]:
        """An arm's trials so far, by text."""
        return self._trials[arm.id]

    def log_odds(self, arms: Sequence[Arm], text_ids: Sequence[int]) -> np.ndarray:
        """Return the finished trials' (texts, draws, classes) log-odds, with one arm's draws after another's."""
        by_text = [[trial.log_odds for arm in arms for trial in self[arm][text_id]] for text_id in text_ids]
        return np.array(by_text) if by_text else np.empty((0, len(arms), len(self._results.classes)))

    def run(self, steps: Sequence[Step]) -> Generator[int, None, None]:
        """Take these steps, and yield the number of each that was not done already."""
        if self._results.task.capabilities.costs_money:
            missing = {
                (arm.id, text): arm for step in steps for arm, texts in step for text in texts if text not in self[arm]
            }
            calls = sum(len(arm.edits(text)) for (_, text), arm in missing.items())
            announce_calls(self._results.task, calls, "for this test")
        try:
            for number, step in enumerate(steps):
                missing = {(arm.id, text): arm for arm, texts in step for text in texts if text not in self[arm]}
                if missing:
                    self._try([(arm, text_id) for (_, text_id), arm in missing.items()])
                    if time.monotonic() - self._saved_at > SAVE_SECONDS:
                        self._save()
                    yield number
        finally:
            self._save()

    def _try(self, tasks: Sequence[tuple[Arm, int]]) -> None:
        results = self._results
        edits = [arm.edits(text_id) for arm, text_id in tasks]
        self._answers.update({(text_id, Edit()): results.texts.log_odds[text_id] for _, text_id in tasks})
        asked = dict.fromkeys((text, edit) for (_, text), draws in zip(tasks, edits, strict=True) for edit in draws)
        new = [question for question in asked if question not in self._answers]
        if new:
            assert self._model is not None
            answers = edited_log_odds(self._model, [(results.texts.read[text_id], edit) for text_id, edit in new])
            self._answers.update(zip(new, answers, strict=True))
        for (arm, text_id), draws in zip(tasks, edits, strict=True):
            self._trials[arm.id][text_id] = [Trial(edit, self._answers[text_id, edit]) for edit in draws]
        self._unsaved += tasks

    def _save(self) -> None:
        rows = [(arm, text, draw, trial) for arm, text in self._unsaved for draw, trial in enumerate(self[arm][text])]
        if rows:
            arms, text_ids, draws, trials = zip(*rows, strict=True)
            self._results.extras.add_trials(
                {arm.id: json.dumps(arm.definition) for arm in arms},
                {
                    "arm_id": [arm.id for arm in arms],
                    "text_id": text_ids,
                    "draw": draws,
                    "edit": [trial.edit.to_json() for trial in trials],
                    "log_odds": to_lists(np.array([trial.log_odds for trial in trials])),
                },
            )
        self._unsaved, self._saved_at = [], time.monotonic()  # only now, so that a failed save is tried again
