"""Floors: what a model must still get right. A model that always gives one answer breaks no limit, but fails these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from explainer.audit import gate
from explainer.audit.rules import Floor, Rule
from explainer.causal.operations import Unchanged
from explainer.causal.oracles import Oracle, Request
from explainer.core.errors import Cure, ExplainerError, find_class, shortened
from explainer.core.intervals import share_interval
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.model.interface import Model
from explainer.texts.label_sets import LabelSets

PER_HOST = 5  # a floor takes so many times as many texts as an edit does, since each costs only one call
MOST_DRAWN = 50_000  # texts, among which those of a rare class are sought
STAGE = "Asking about the unedited texts"


@dataclass(frozen=True)
class FloorTexts:
    """The texts that floors are measured on, shuffled."""

    texts: list[str]
    labels: np.ndarray | None  # (texts, classes) booleans

    @classmethod
    def of(
        cls, texts: Sequence[str], labels: LabelSets | np.ndarray | None, counted: np.ndarray, seed: int
    ) -> "FloorTexts":
        """From a source's texts and labels. `counted` has the positions of those that count, such as a test split's."""
        drawn = stream(seed, "floor texts").permutation(counted)[:MOST_DRAWN]
        return cls([texts[position] for position in drawn], None if labels is None else labels[drawn])


class Floors:
    """Measures floors on one model. No text is asked twice."""

    def __init__(self, model: Model, source: FloorTexts, max_texts: int | None, report: Report) -> None:
        self._model, self._labels, self._limit = model, source.labels, max_texts and PER_HOST * max_texts
        self._oracle = Oracle(model, model.head, source.texts, 0, report)

    def check(self, rule: Rule) -> None:
        """Refuse a rule that these texts cannot test, before any work."""
        for floor in rule.floors:
            if floor.measure != "share" and self._labels is None:
                raise ExplainerError(
                    f"The rule {rule.name!r} has a min_{floor.measure}, and these texts have no labels.",
                    Cure("label_column", "Give labelled texts, or name their column with --label-column."),
                )

    def each_class(self, floor: Floor) -> list[Floor]:
        """A floor on recall that names no class stands for one on each class that has texts."""
        if floor.measure != "recall" or floor.class_name is not None or self._labels is None:
            return [floor]
        classes = self._model.head.classes
        return [
            Floor("recall", classes[class_id], floor.least) for class_id in np.flatnonzero(self._labels.any(axis=0))
        ]

    def measured(self, floor: Floor) -> tuple[float, int]:
        """A floor's share, and the number of texts that it rests on."""
        head, labels = self._model.head, self._labels
        class_id = None if floor.class_name is None else find_class(floor.class_name, head.classes)
        text_ids = np.arange(len(self._oracle.texts))
        if floor.measure == "recall" and labels is not None:
            text_ids = text_ids[labels[:, class_id]]
        if not len(text_ids := text_ids[: self._limit]):
            return np.nan, 0
        ((log_odds,),) = self._oracle.ask(STAGE, [[Request(Unchanged(), None, text_ids.tolist())]])
        given = head.decide(log_odds[:, 0])
        hits = (
            (given == labels[text_ids]).all(axis=1) if class_id is None and labels is not None else given[:, class_id]
        )
        return float(hits.mean()), len(text_ids)

    def rows(self, rule: Rule) -> Iterator[dict[str, Any]]:
        """A row of `Check.rules` for each of a rule's floors, and one for its examples."""
        classes = self._model.head.classes
        for floor in chain.from_iterable(map(self.each_class, rule.floors)):
            share, texts = self.measured(floor)
            low, high = share_interval(share, texts) if texts else (0.0, 1.0)
            decision = gate.against_limit(-high, -low, -floor.least, texts)
            known_as = {"class": floor.class_name and classes[find_class(floor.class_name, classes)], "word": ""}
            figures = {"value": share, "low": low, "high": high, "texts": texts}
            yield known_as | {"measure": floor.measure, "limit": floor.least} | figures | decision.as_row()
        if rule.examples:
            yield self._examples_row(rule)

    def _examples_row(self, rule: Rule) -> dict[str, Any]:
        head, (texts, class_names) = self._model.head, zip(*rule.examples, strict=True)
        class_ids = [find_class(name, head.classes) for name in class_names]
        right = head.decide(self._model.log_odds(texts))[np.arange(len(texts)), class_ids]
        first_wrong, share = int(right.argmin()), float(right.mean())
        known_as = {"class": None, "word": ""}
        if not right.all():
            known_as = {"class": head.classes[class_ids[first_wrong]], "word": shortened(texts[first_wrong], 200)}
        figures = {"value": share, "low": share, "high": share, "texts": len(texts)}
        return known_as | {"measure": "examples", "limit": 1.0} | figures | gate.decide(not right.all(), []).as_row()
