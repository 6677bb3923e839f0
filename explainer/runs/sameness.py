"""Whether a model is the one whose answers a run has stored.

Fingerprints hold weights and tokenizers. Only answers show an edited config.json, and only they know a function.
"""

from collections.abc import Sequence

import numpy as np

from explainer.core.heads import probability
from explainer.core.settings import FUNCTION_TEXTS
from explainer.model.agreement import probe_rows
from explainer.model.interface import LoadedModel, announce_calls
from explainer.runs.results import Results
from explainer.texts.edits import Edit

STRIDE = FUNCTION_TEXTS // 2  # one in so many of a function's stored answers is asked again: some from every call
FEWEST_CALLS = 8
FUNCTION_SLACK = 0.02  # in probability, since near 0 and 1 a service's rounding is large in log-odds
FLOAT32_SLACK, HALF_SLACK = 0.05, 1.0  # in log-odds, for the rounding of another device


def is_same_model(model: LoadedModel, results: Results, *, thorough: bool = False) -> bool:
    """Whether the model gives the run's texts their stored answers; for a function, the edited texts too.

    A function can gain a bias that changes no answer to the unedited texts. So it is asked about every stored text if
    `thorough` is set or its file has changed, and otherwise about a sample.
    """
    texts, stored = results.texts.table["text"].tolist(), results.texts.log_odds
    if results.task.capabilities.can_be_fingerprinted:
        return gives_stored_answers(model, texts, stored)
    thorough |= model.source.task.code_digest != results.task.code_digest
    trials = results.extras.all_answers()
    if thorough and not results.task.varies:
        announce_calls(results.task, len(texts) + len(trials), f"to see if it is still that of {results.folder.name!r}")
    if not gives_stored_answers(model, texts, stored, thorough=thorough):
        return False
    edited = [Edit.from_json(edit).apply(results.texts.read[text_id]) for text_id, edit, _ in trials]
    return gives_stored_answers(model, edited, np.array([log_odds for *_, log_odds in trials]), thorough=thorough)


def gives_stored_answers(
    model: LoadedModel, texts: Sequence[str], stored: np.ndarray, *, thorough: bool = False
) -> bool:
    """Whether the model gives a sample of the texts their `stored` (texts, classes) log-odds.

    With `thorough`, a function is asked about every text, and one whose answers vary never passes.
    """
    task = model.source.task
    if not len(texts):
        return True
    if task.varies:
        return not thorough
    if task.capabilities.can_be_fingerprinted:
        rows, slack = probe_rows(texts), HALF_SLACK if model.source.rounds_coarsely else FLOAT32_SLACK
        return np.allclose(model.log_odds([texts[row] for row in rows]), stored[rows], slack, slack, equal_nan=True)
    rows = list(range(0, len(texts), 1 if thorough else max(min(STRIDE, len(texts) // FEWEST_CALLS), 1)))
    for start in range(0, len(rows), FUNCTION_TEXTS):  # each call may cost money, so the first difference ends it
        batch = rows[start : start + FUNCTION_TEXTS]
        now, before = model.log_odds([texts[row] for row in batch]), stored[batch]
        if model.head.kind != "score":
            now, before = probability(now), probability(before)
        if not np.allclose(now, before, atol=FUNCTION_SLACK):
            return False
    return True
