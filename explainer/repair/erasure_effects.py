"""Measure an erasure as a repair is measured, with erasures of random directions as the control."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from explainer.causal.controls import control_words
from explainer.causal.effects import LEVEL, Effect
from explainer.causal.hosts import host_texts
from explainer.causal.measuring import Measurement
from explainer.causal.verdicts import concept_question
from explainer.core.intervals import mean_interval
from explainer.core.progress import Report
from explainer.model.interface import Model
from explainer.repair.proof import Cost, accuracy_texts, costs, flip_row, flip_table, on_each_model
from explainer.runs.results import Results

HOSTS = 64
STAGE = "Measuring the erasure"
_COLUMNS = "measure id name class texts before after low high random_after share_removed".split()


def figure_table(rows: list[Any]) -> pd.DataFrame:
    figures = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    return figures.astype(dict.fromkeys(_COLUMNS[5:], float) | {"texts": int})


def measure_erasures(
    results: Results, concept_ids: Sequence[str], original: Model, erased: Sequence[Model], report: Report
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables of figures and flips. `erased` has the erased model first, then the random controls."""
    hosts, neutral_words = host_texts(results, "Measuring an erasure")[:HOSTS], control_words(results)
    questions = [concept_question(results, concept_id, 0, hosts, neutral_words) for concept_id in concept_ids]
    report(STAGE, 0, 1 + len(erased))
    figures, flips = [], []
    for concept_id, by_model in zip(
        concept_ids, on_each_model(results, [original, *erased], results.texts.read, questions), strict=True
    ):
        class_id, name = pushed_class(results, concept_id, by_model[0]), results.concepts.table["name"][concept_id]
        figures += [
            [kind, concept_id, name, results.classes[class_id], *row] for kind, row in _effects(by_model, class_id)
        ]
        known_as = {"id": concept_id, "name": name, "class": results.classes[class_id], "words": "own"}
        flips.append(known_as | flip_row(*(measurement.on_class(class_id) for measurement in by_model[:2])))
    text_ids, by_erasure = accuracy_texts(results), []
    for done, model in enumerate(erased, 1):
        report(STAGE, done, 1 + len(erased))
        given = results.head.decide(model.log_odds([results.texts.read[text_id] for text_id in text_ids]))
        by_erasure.append(costs(results, text_ids, given, [question.intervention for question in questions]))
    return figure_table([*figures, *accuracy_rows(by_erasure)]), flip_table(flips)


def pushed_class(results: Results, concept_id: str, measurement: Measurement) -> int:
    """The class that the concept pushes most; if none is pushed clearly, the class that it was found in."""
    pushed = max(map(measurement.on_class, range(len(results.classes))), key=lambda effect: effect.mean)
    if pushed.interval()[0] > 0 or results.concepts.is_own(concept_id):
        return pushed.class_id
    return int(results.concepts.table["class_id"][concept_id])


def _effects(by_model: Sequence[Measurement], class_id: int) -> Iterator[tuple[str, list[float]]]:
    """Yield the figures from `texts` on, for inserting a concept and for deleting it. The original model is first."""
    inserting = [measurement.on_class(class_id) for measurement in by_model]
    deleting = [
        replace(measured.removal.from_the_start, class_id=class_id) for measured in by_model if measured.removal
    ]
    for kind, effects, sign in (("effect", inserting, 1), ("removal_effect", deleting, -1)):
        if len(effects) == len(by_model):
            yield kind, _compared(effects, sign)


def _compared(effects: Sequence[Effect], sign: int) -> list[float]:
    """Compare an effect before and after erasure. The share removed is NaN unless it clearly had this `sign`."""
    before, after, *random = effects
    was_clear = min(sign * bound for bound in before.interval()) > 0
    change = mean_interval(after.changes - before.changes, LEVEL)
    share_removed = 1 - abs(after.mean / before.mean) if was_clear else np.nan
    random_after = float(np.mean([effect.mean for effect in random]))
    return [len(before.changes), before.mean, after.mean, *change, random_after, share_removed]


def accuracy_rows(by_erasure: Sequence[Sequence[Cost]]) -> Iterator[list[Any]]:
    """The accuracy on all texts and on clean ones, and the recall of the class that loses most clearly.

    `by_erasure` has the costs of the erasure, and then those of each random one.
    """
    rows: dict[str, list[list[Any]]] = {"accuracy": [], "clean_accuracy": [], "recall": []}
    for cost, *random in zip(*by_erasure, strict=True):
        kind = f"clean_{cost.measure}" if cost.clean else cost.measure
        figures = [cost.texts, cost.before, cost.after, cost.low, cost.high, np.mean([other.after for other in random])]
        rows.get(kind, []).append([kind, None, None, cost.class_name, *figures, np.nan])
    for of_kind in rows.values():
        yield from sorted(of_kind, key=lambda row: row[_COLUMNS.index("high")])[:1]
