"""What the user's own change does to real texts, beside those texts as they were."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from explainer.causal.carriers import held_out_texts
from explainer.causal.effects import Effect
from explainer.causal.examples import examples
from explainer.core.errors import ExplainerError, whole_number
from explainer.core.progress import Report
from explainer.model.interface import Model, announce_calls
from explainer.runs.results import Results
from explainer.texts.changes import Change

AT_ONCE = 32  # texts


def answers_to(model: Model, texts: Sequence[str], report: Report) -> np.ndarray:
    """(texts, 1, classes) log-odds, as an Effect takes them."""
    found = []
    for start in range(0, len(texts), AT_ONCE):
        report("Trying the edit", start, len(texts))
        found.append(model.log_odds(texts[start : start + AT_ONCE]))
    if not np.isfinite(log_odds := np.concatenate(found)).all():
        raise ExplainerError("The model's output is not a number for some of the edited texts. Try another edit.")
    return log_odds[:, None]


def what_if(results: Results, model: Model, change: Change, most: int | None, report: Report) -> pd.DataFrame:
    """A row for each class, from the held-out texts that the change alters. docs/reference.md describes the columns."""
    most = None if most is None else whole_number("The number of texts", most, least=2)
    held_out = results.texts.table.iloc[order := held_out_texts(results, results.texts.answered, None, "at all")]
    changed = dict([*change.changed(held_out["text"].tolist()).items()][:most])
    chosen, after = held_out.iloc[list(changed)], list(changed.values())
    announce_calls(results.task, len(after), "for this edit")
    edited, before = answers_to(model, after, report), results.texts.log_odds[np.array(order)[list(changed)], None]
    cut = int(results.truncated[np.array(order)[list(changed)]].sum())
    rows = []
    for class_id, name in enumerate(results.classes):
        one = Effect(results.head, class_id, edited, before)
        shown = examples(one, chosen["row"].tolist(), chosen["text"].tolist(), after) if len(one.turned) else []
        rows.append(
            [name, len(changed), cut, one.mean, *one.interval(), one.outside, one.flipped, *one.flipped_interval]
            + [one.lost, [*map(asdict, shown)]]
        )
    columns = "class texts truncated effect low high outside flipped flipped_low flipped_high lost examples"
    return pd.DataFrame(rows, columns=columns.split())
