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

FIRST_TEXTS = 8  # the first results come from this many
LATER_TEXTS = 24  # and each later round adds this many


@dataclass(frozen=True)
class Condition:
    amount: int  # concepts removed, or words inserted
    name: Literal["top", "lowest", "random"]
    arm: Arm


@dataclass(frozen=True)
class Design:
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
    """A design and its trials so far."""

    def __init__(self, results: Results, model: Model, design: Design) -> None:
        self.results, self.design = results, design
        self.trials = Trials(results, model, [condition.arm for condition in design.conditions])

    @property
    def progress(self) -> tuple[int, int]:
        """(done, total), counting each text once per condition."""
        design = self.design
        return sum(len(self._done(one)) for one in design.conditions), len(design.conditions) * len(design.text_ids)

    @property
    def begun(self) -> bool:
        """Whether the concepts themselves have any result yet."""
        return any(self._done(one) for one in self.design.conditions if one.name == "top")

    def steps(self) -> Generator[int, None, None]:
        """Run what is missing, and yield whenever the table has grown. Closing the iterator cancels, and loses none."""
        text_ids, conditions = self.design.text_ids, self.design.conditions
        steps: list[Step] = [[(one.arm, text_ids[:FIRST_TEXTS])] for one in conditions]  # small, for a quick start
        for start in range(FIRST_TEXTS, len(text_ids), LATER_TEXTS):
            texts = text_ids[start : start + LATER_TEXTS]
            steps += [[(one.arm, texts) for one in alike] for _, alike in groupby(conditions, lambda one: one.amount)]
        yield from self.trials.run(steps)
        self._record()

    def _record(self) -> None:
        """Store the finished table, for the report."""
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
        """Ablation's texts are of the class, and injection's are not."""
        return self.results.head.decide(log_odds)[:, self.design.class_id] == (self.design.kind == "ablation")

    def _after(self, condition: Condition, text_ids: list[int]) -> np.ndarray:
        """For each text, the share of its draws that the model still gets right."""
        log_odds = self.trials.log_odds([condition.arm], text_ids).reshape(-1, len(self.results.classes))
        return self._is_right(log_odds).reshape(len(text_ids), -1).mean(axis=1)

    def outcomes(self, condition: Condition) -> np.ndarray:
        """`_after` for all the texts of a finished experiment."""
        return self._after(condition, self.design.text_ids)

    def table(self) -> pd.DataFrame:
        """A row for each condition that has results. docs/reference.md describes the columns."""
        controls = {one.amount: one for one in self.design.conditions if one.name == "random"}
        return pd.DataFrame(
            [self._row(one, controls.get(one.amount, one)) for one in self.design.conditions if self._done(one)]
        )

    def _row(self, condition: Condition, control: Condition) -> dict[str, Any]:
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
        condition = next(one for one in self.design.conditions if (one.amount, one.name) == (amount, "top"))
        before, class_id = self.results.texts.log_odds, self.design.class_id
        pairs = [(text_id, self.trials[condition.arm][text_id][0]) for text_id in self._done(condition)]
        flipped = [
            (text_id, trial)
            for text_id, trial in pairs
            if self._is_right(np.array([before[text_id], trial.log_odds])).tolist() == [True, False]
        ]
        return sorted(flipped, key=lambda pair: -abs(pair[1].log_odds[class_id] - before[pair[0], class_id]))
