"""What an erasure does to the real model: to the concepts' effects, to its accuracy, and to each class."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from explainer.causal.carriers import Insertions, carrier_texts, random_sets, removal_test
from explainer.causal.effects import LEVEL, Effect
from explainer.causal.trials import Arm, unstored_log_odds
from explainer.core.intervals import mean_interval, paired_interval
from explainer.core.progress import Report
from explainer.model.interface import Model, edited_log_odds
from explainer.repair.proof import accuracy_texts, flip_row, flip_table
from explainer.runs.results import Results
from explainer.texts.edits import Edit
from explainer.texts.words import find_phrases

CARRIERS = 64
RANDOM_SETS = 4  # for each carrier
_COLUMNS = "measure id name class texts before after low high random_after share_removed".split()

Sides = tuple[np.ndarray, np.ndarray]


def figure_table(rows: list[Any]) -> pd.DataFrame:
    figures = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    return figures.astype(dict.fromkeys(_COLUMNS[5:], float) | {"texts": int})


def measure_erasures(
    results: Results, concept_ids: Sequence[str], original: Model, erased: Sequence[Model], report: Report
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The figures and the flips. `erased` holds the model with the erasure, and then with each random one."""
    texts, text_ids = results.texts, carrier_texts(results, "Measuring an erasure")[:CARRIERS]
    insertions = Insertions(texts.read, results.settings.seed)
    own = [insertions.of_set(words) for words in results.concepts.table["words"][list(concept_ids)]]
    random = [insertions.of_set(words) for words in random_sets(results, RANDOM_SETS * len(text_ids))]
    inserted = [
        (texts.read[text_id], arm.edits(text_id)[0])
        for number, text_id in enumerate(text_ids)
        for arm in (*own, *random[number :: len(text_ids)])
    ]
    held_out = accuracy_texts(results)
    removals = [removal_test(results, concept_id) for concept_id in concept_ids]
    unedited = Arm({}, lambda text_id: [Edit()])

    # For each concept, and each model in turn: the log-odds after the edit, and those of its control.
    measured: list[dict[str, list[Sides]]] = [{"effect": [], "removal_effect": []} for _ in concept_ids]
    given, starts = [texts.predicted[held_out]], []
    for done, model in enumerate((original, *erased)):
        report("Measuring the erasure", done, len(erased) + 1)
        answers = edited_log_odds(model, inserted).reshape(len(text_ids), len(own) + RANDOM_SETS, -1)
        for index, (arm, holders) in enumerate(removals):
            measured[index]["effect"].append((answers[:, [index]], answers[:, len(own) :]))
            if len(holders) > 1:
                pairs = unstored_log_odds(model, texts.read, [unedited, arm], holders)
                measured[index]["removal_effect"].append((pairs[:, 1:], pairs[:, :1]))
        if done < 2:
            starts.append(unstored_log_odds(model, texts.read, [insertions.nothing], text_ids))
        if model is not original:
            given.append(results.head.decide(model.log_odds([texts.read[one] for one in held_out])))
    rows = [row for pair in zip(concept_ids, measured, strict=True) for row in _effect_rows(results, *pair)]
    flips = [
        {"id": one, "name": name, "class": class_name, "words": "own"}
        | flip_row(
            *(
                Effect(results.head, results.class_id(class_name), *sides, start)
                for sides, start in zip(measured[concept_ids.index(one)]["effect"], starts, strict=False)
            )
        )
        for measure, one, name, class_name, *_ in rows
        if measure == "effect"
    ]
    return figure_table([*rows, *_accuracy_rows(results, concept_ids, held_out, np.array(given))]), flip_table(flips)


def _compared(values: np.ndarray, interval: Callable[[np.ndarray], tuple[float, float]]) -> list[float]:
    """From (models, texts): the columns from `texts` to `random_after`."""
    before, after, *others = values.astype(float)
    return [len(before), before.mean(), after.mean(), *interval(after - before), float(np.mean(others))]


def _effect_rows(results: Results, concept_id: str, measured: Mapping[str, Sequence[Sides]]) -> Iterator[list[Any]]:
    """For the class that is pushed most, or if not clearly, the concept's own."""
    concept, head = results.concepts.table.loc[concept_id], results.head
    pushed = max((Effect(head, k, *measured["effect"][0]) for k in range(len(head.classes))), key=lambda one: one.mean)
    class_id = (
        pushed.class_id if pushed.interval()[0] > 0 or results.concepts.is_own(concept_id) else concept["class_id"]
    )
    for measure, by_model in measured.items():
        if effects := [Effect(head, class_id, *sides) for sides in by_model]:
            (before, after, *_), (low, high) = effects, effects[0].interval()
            clear = low > 0 if measure == "effect" else high < 0
            figures = _compared(np.array([one.changes for one in effects]), partial(mean_interval, level=LEVEL))
            gone = 1 - abs(after.mean / before.mean) if clear else np.nan
            yield [measure, concept_id, concept["name"], results.classes[class_id], *figures, gone]


def _accuracy_rows(
    results: Results, concept_ids: Sequence[str], text_ids: Sequence[int], given: np.ndarray
) -> Iterator[list[Any]]:
    """From the classes given: (models, texts, classes). A small class's loss would vanish in the accuracy."""

    def row(measure: str, class_name: str | None, right: np.ndarray) -> list[Any]:
        return [measure, None, None, class_name, *_compared(right, paired_interval), np.nan]

    labels = results.texts.labels[text_ids]
    right = (given == labels).all(axis=2)
    words = [word for counts in results.concepts.table["words"][list(concept_ids)] for word in counts]
    clean = np.array([not find_phrases(results.texts.read[one], words) for one in text_ids])
    yield row("accuracy", None, right)
    if clean.any():
        yield row("clean_accuracy", None, right[:, clean])
    recalls = [row("recall", results.classes[k], given[:, labels[:, k], k]) for k in np.flatnonzero(labels.any(axis=0))]
    yield from sorted(recalls, key=lambda one: one[_COLUMNS.index("high")])[:1]
