"""Check that we explain the user's model and no other, by comparing our answers with those of its own library.

We tokenize, pad and hook into a network ourselves, and a library may do anything around it: add a prompt, cut texts
shorter, apply another activation. Comparing answers catches all such differences, foreseen or not.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from explainer.core.heads import Head, from_probabilities
from explainer.model.interface import Model
from explainer.model.source import ModelSource
from explainer.texts.sampling import spread_over

SEARCHED_TEXTS = 5000  # among which the probes are chosen
SPREAD_PROBES, SPREAD_CHARACTERS = 24, 4000  # at most, beside the unusual probes
FLOAT32_TOLERANCE, HALF_TOLERANCE = 0.02, 0.5  # in log-odds
SATURATED = 10.0  # log-odds beyond which a probability in float32 has too few digits left to compare
HALF_SATURATED = 4.0  # the same for a probability in bfloat16
# Where two ways to read a text part most often: at special tokens, beyond ASCII, and at odd white space.
_UNUSUAL = (re.compile(r"\[[A-Z]+\]|<[^\s>]+>"), re.compile(r"[^\x00-\x7f]"), re.compile(r"^\s|\s$|\n|\s\s"))

Predict = Callable[[list[str]], Any]  # texts to (texts, outputs) probabilities, or to one score a text


def tolerance_of(source: ModelSource) -> float:
    """The gap in log-odds that rounding may leave between two ways to run a loaded model."""
    return HALF_TOLERANCE if source.rounds_coarsely else FLOAT32_TOLERANCE


def probe_rows(texts: Sequence[str]) -> list[int]:
    """The positions of the texts to compare answers on: the longest, the shortest, unusual ones, and an even spread."""
    rows = [row for row, text in enumerate(texts) if text.strip()]
    if not rows:
        return []
    extremes = [pick(rows, key=lambda row: len(texts[row])) for pick in (max, min)]
    unusual = [next((row for row in rows if pattern.search(texts[row])), extremes[0]) for pattern in _UNUSUAL]
    spread = rows[:: len(rows) // SPREAD_PROBES + 1]
    affordable = np.searchsorted(np.cumsum([len(texts[row]) for row in spread]), SPREAD_CHARACTERS)
    return list(dict.fromkeys([*extremes, *unusual, *spread[:affordable]]))


def probe_texts(texts: Sequence[str]) -> list[str]:
    """The texts of `probe_rows`, from a source of any size."""
    searched = list(spread_over(texts, SEARCHED_TEXTS))
    return list(dict.fromkeys(searched[row] for row in probe_rows(searched)))


def differing_texts(model: Model, predict: Predict, texts: Sequence[str], tolerance: float) -> list[str]:
    """The texts that `model` answers otherwise than the library's `predict`.

    A text on which the library fails, as it may on a very long one, has no answer to differ from. If it fails on all of
    them, its error is raised.
    """
    if not texts:
        return []
    differing, errors = [], []
    for text, our_log_odds in zip(texts, model.log_odds(texts), strict=True):
        try:
            reply = predict([text])
        except Exception as error:  # a library can fail in any way
            errors.append(error)
            continue
        if not _reply_matches(model.head, our_log_odds, reply, tolerance):
            differing.append(text)
    if errors and len(errors) == len(texts):
        raise errors[0]
    return differing


def _reply_matches(head: Head, our_log_odds: np.ndarray, reply: Any, tolerance: float) -> bool:
    """Whether a library's reply for one text matches our (classes,) log-odds, within `tolerance`."""
    try:
        outputs = np.asarray(reply, dtype=float).reshape(1, -1)
    except (TypeError, ValueError):  # a reply of another shape is another answer
        return False
    if head.kind == "score":
        return outputs.size == 1 and np.allclose(
            our_log_odds[1], outputs, rtol=tolerance / 10, atol=tolerance / 10, equal_nan=True
        )
    probabilities = np.hstack([1 - outputs, outputs]) if outputs.size == 1 else outputs
    if probabilities.size != len(head.classes) or (head.kind != "multi-label" and abs(probabilities.sum() - 1) > 0.01):
        return False
    with np.errstate(divide="ignore", invalid="ignore"):
        independent = np.log(probabilities) - np.log1p(-probabilities)
        their_log_odds = independent if head.kind == "multi-label" else from_probabilities(probabilities)
    limit = SATURATED if tolerance < HALF_TOLERANCE else HALF_SATURATED
    ours, theirs = (np.clip(log_odds, -limit, limit) for log_odds in (our_log_odds, their_log_odds[0]))
    return np.allclose(ours, theirs, rtol=tolerance / 10, atol=tolerance, equal_nan=True)
