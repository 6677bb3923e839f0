"""What ablation and injection share: conditions on held-out texts, and the table of their results."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

import numpy as np
import pandas as pd

from explainer.causal.trials import Arm, Step, Trial, Trials
from explainer.core.errors import ExplainerError, whole_number
from explainer.core.intervals import paired_interval
from explainer.core.plain import plain
from explainer.core.progress import Report
from explainer.core.seeds import digest
from explainer.model.interface import Model
from explainer.runs.ranking import Ranking
from explainer.runs.results import Results
from store.measures import Measure, reader

FIRST_TEXTS = 8  # in the first round, which is small so that results show soon
LATER_TEXTS = 24  # in each later round


@dataclass(frozen=True)
class Condition:
    """One row of an experiment: an edit with the top concepts, or a control for that edit."""

    amount: int  # concepts removed, or words inserted
    name: Literal["top", "lowest", "random"]
    arm: Arm


@dataclass(frozen=True)
class Design:
    """What an experiment will do: every condition, on every one of these held-out texts."""

    kind: Literal["ablation", "injection"]
    class_id: int
    text_ids: list[int]
    conditions: list[Condition]

    @property
    def amount_column(self) -> str:
        return "top" if self.kind == "ablation" else "words"


@dataclass(frozen=True)
class FinishedExperiment:
    kind: Literal["ablation", "injection"]
    class_id: int
    tested: list[dict[str, Any]]  # the definitions of the edits with the top concepts, one for each amount
    rows: list[dict[str, Any]]  # of `Experiment.table`


EXPERIMENT = Measure("experiment", reader(FinishedExperiment))  # keyed by its texts and edits


def amounts(what: str, values: int | Sequence[int]) -> list[int]:
    """The user's numbers of concepts or words: checked, sorted and distinct. `what` names them in an error."""
    checked = sorted({whole_number(what, value, least=0) for value in np.atleast_1d(np.array(values, dtype=object))})
    if not checked:
        raise ExplainerError(f"{what} is missing. Give at least one, such as 10.")
    return checked


def ranked_concepts(results: Results, ranking: Ranking) -> list[str]:
    if ranking.table.empty:
        raise ExplainerError(
            f"No concepts were found for {results.classes[ranking.class_id]!r}, so there is nothing to test. "
            "Make a run with more texts, or with fewer clusters."
        )
    return ranking.table.index.tolist()


def finished_experiments(results: Results) -> list[FinishedExperiment]:
    """The stored experiments, oldest first, without those that tested a concept which has since been removed."""
    known_ids = set(results.concepts.table.index)
    return [
        experiment
        for experiment in results.extras.read_all(EXPERIMENT)
        if all(known_ids.issuperset(definition["concepts"]) for definition in experiment.tested)
    ]


class Experiment:
    """An ablation or an injection that can be run in steps, with the trials that it has so far."""

    def __init__(self, results: Results, model: Model, design: Design) -> None:
        self.results, self.design = results, design
        self.trials = Trials(results, model, [condition.arm for condition in design.conditions])

    @property
    def progress(self) -> tuple[int, int]:
        """(done, total), counting each text once per condition."""
        conditions = self.design.conditions
        return sum(len(self._done(condition)) for condition in conditions), len(conditions) * len(self.design.text_ids)

    @property
    def begun(self) -> bool:
        """Whether the concepts themselves have any result yet."""
        return any(self._done(condition) for condition in self.design.conditions if condition.name == "top")

    def steps(self) -> Generator[int, None, None]:
        """Run the missing trials, and yield whenever the table has grown. Closing the iterator loses no trial."""
        text_ids, conditions = self.design.text_ids, self.design.conditions
        steps: list[Step] = [[(condition.arm, text_ids[:FIRST_TEXTS])] for condition in conditions]
        for start in range(FIRST_TEXTS, len(text_ids), LATER_TEXTS):
            texts = text_ids[start : start + LATER_TEXTS]
            steps += [
                [(condition.arm, texts) for condition in alike]
                for _, alike in groupby(conditions, lambda condition: condition.amount)
            ]
        yield from self.trials.run(steps)
        self._record()

    def _record(self) -> None:
        """Store the finished table, so that the report can show it."""
        design = self.design
        key = digest(design.text_ids, [condition.arm.id for condition in design.conditions])
        tested = [dict(condition.arm.definition) for condition in design.conditions if condition.name == "top"]
        self.results.cached(
            EXPERIMENT.keyed(key).of_class(design.class_id),
            lambda: FinishedExperiment(design.kind, design.class_id, tested, plain(self.table())),
        )

    def finish(self, report: Report) -> pd.DataFrame:
        for _ in self.steps():
            report(f"Testing by {self.design.kind}", *self.progress)
        return self.table()

    def _done(self, condition: Condition) -> list[int]:
        trials = self.trials[condition.arm]
        return [text_id for text_id in self.design.text_ids if text_id in trials]

    def _is_right(self, log_odds: np.ndarray) -> np.ndarray:
        """Whether each answer is right. An ablation's texts all have the class, and an injection's all lack it."""
        return self.results.head.decide(log_odds)[:, self.design.class_id] == (self.design.kind == "ablation")

    def _after(self, condition: Condition, text_ids: list[int]) -> np.ndarray:
        """For each text, the share of its draws that the model still gets right."""
        log_odds = self.trials.log_odds([condition.arm], text_ids).reshape(-1, len(self.results.classes))
        return self._is_right(log_odds).reshape(len(text_ids), -1).mean(axis=1)

    def outcomes(self, condition: Condition) -> np.ndarray:
        """For each text of a finished experiment, the share of its draws that the model still gets right."""
        return self._after(condition, self.design.text_ids)

    def table(self) -> pd.DataFrame:
        """A row for each condition that has results. docs/reference.md describes the columns."""
        conditions = self.design.conditions
        controls = {condition.amount: condition for condition in conditions if condition.name == "random"}
        begun = filter(self._done, conditions)
        return pd.DataFrame([self._row(condition, controls.get(condition.amount, condition)) for condition in begun])

    def _row(self, condition: Condition, control: Condition) -> dict[str, Any]:
        """The share right before and after. `low` and `high` bound the change, and `net` is beyond the control's."""
        text_ids = self._done(condition)
        before, after = self._is_right(self.results.texts.log_odds[text_ids]), self._after(condition, text_ids)
        row: dict[str, Any] = {
            self.design.amount_column: condition.amount,
            "condition": condition.name,
            "texts": len(text_ids),
        }
        if self.design.kind == "ablation":
            row["concepts"] = len(condition.arm.definition["concepts"])  # fewer than asked, if no more exist
            row["words_removed"] = sum(self.trials[condition.arm][text_id][0].edit.words for text_id in text_ids)
        row["before"], row["after"] = before.mean(), after.mean()
        row["low"], row["high"] = paired_interval(after - before)
        row["net"] = row["net_low"] = row["net_high"] = np.nan
        both = [text_id for text_id in text_ids if text_id in self.trials[control.arm]]
        if both and condition is not control:
            net = self._after(condition, both) - self._after(control, both)
            row["net"], (row["net_low"], row["net_high"]) = net.mean(), paired_interval(net)
        return row

    def flips(self, amount: int) -> list[tuple[int, Trial]]:
        """The texts that the model got right until the concepts were removed or inserted, largest change first."""
        condition = next(
            condition for condition in self.design.conditions if (condition.amount, condition.name) == (amount, "top")
        )
        before, class_id = self.results.texts.log_odds, self.design.class_id
        pairs = [(text_id, self.trials[condition.arm][text_id][0]) for text_id in self._done(condition)]
        flipped = [
            (text_id, trial)
            for text_id, trial in pairs
            if self._is_right(np.array([before[text_id], trial.log_odds])).tolist() == [True, False]
        ]
        return sorted(flipped, key=lambda pair: -abs(pair[1].log_odds[class_id] - before[pair[0], class_id]))
