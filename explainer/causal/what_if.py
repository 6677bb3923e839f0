"""Measure how a change that the user describes moves the model's output on real texts."""

from dataclasses import asdict

import pandas as pd

from explainer.causal.examples import examples
from explainer.causal.hosts import held_out_texts
from explainer.causal.interventions import Intervention
from explainer.causal.measuring import Question, measure
from explainer.causal.operations import Substitute
from explainer.causal.oracles import Oracle
from explainer.core.errors import ExplainerError, whole_number
from explainer.core.progress import Report
from explainer.model.interface import Model, announce_calls
from explainer.runs.results import Results
from explainer.texts.changes import Change
from explainer.texts.edits import Edit

_COLUMNS = "class texts truncated effect low high outside flipped flipped_low flipped_high lost examples".split()


def what_if(results: Results, model: Model, change: Change, max_texts: int | None, report: Report) -> pd.DataFrame:
    """Return a row per class, from the held-out texts that the change alters. See docs/reference.md for the columns."""
    max_texts = None if max_texts is None else whole_number("The number of texts", max_texts, least=2)
    texts, held_out = (
        results.texts.table["text"].tolist(),
        held_out_texts(results, results.texts.answered, None, "at all"),
    )
    altered = [*change.changed([texts[text_id] for text_id in held_out]).items()][:max_texts]
    changed = {held_out[position]: text for position, text in altered}
    text_ids = list(changed)
    announce_calls(results.task, len(changed), "for this edit")
    oracle = Oracle(model, results.head, texts, results.settings.seed, report)
    oracle.answers |= {(text_id, Edit()): results.texts.log_odds[text_id] for text_id in text_ids}
    measurement = measure(oracle, Question(Intervention(Substitute(changed), host_words=None), 0, text_ids))
    if measurement.text_ids != text_ids:
        raise ExplainerError("The model's output is not a number for some of the edited texts. Try another edit.")
    source_rows, before = results.texts.table["row"].iloc[text_ids].tolist(), [texts[text_id] for text_id in text_ids]
    rows = []
    for class_id, class_name in enumerate(results.classes):
        effect = measurement.on_class(class_id)
        shown = examples(effect, source_rows, before, list(changed.values())) if len(effect.turned) else []
        rows.append(
            [class_name, len(changed), int(results.truncated[text_ids].sum()), effect.mean, *effect.interval()]
            + [effect.outside, effect.flipped, *effect.flipped_interval, effect.lost, [*map(asdict, shown)]]
        )
    return pd.DataFrame(rows, columns=_COLUMNS)
