"""Estimate how long a run will take, from the model's configuration alone."""

import time
from collections.abc import Sequence
from functools import cache

import numpy as np

from explainer.concepts.discovery import MAX_WORDS
from explainer.findings.budget import usual_calls
from explainer.model.blueprint import Blueprint
from explainer.model.task import TEXT
from explainer.texts.reading import Table
from explainer.texts.sampling import HELD_OUT_SHARE, spread_over

_START_SECONDS, _LAYER_SECONDS = 7, 8  # to load the model; to fit a run's CAVs and save it
_EFFICIENCY = 0.7  # the share of a plain matrix product's rate that a model reaches
_CONCEPTS, _TOKENS_PER_CALL = 400, 30  # in a typical search for findings; further layers share half its calls
_CHARACTERS_PER_TOKEN, _WORDS_PER_TOKEN, _HYPOTHESIS_TOKENS = 4.2, 0.5, 7


@cache
def _operations_per_second() -> float:
    """This CPU's floating-point rate: the best of five matrix products."""
    matrix = np.ones((1024, 1024), dtype=np.float32)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - start)
    return 2 * 1024**3 / min(times)


def estimate_seconds(model: Blueprint, table: Table, layers: Sequence[int], max_texts: int | None) -> float:
    """Estimate a run's duration on this machine's CPU, by counting its floating-point operations."""
    lengths = np.minimum(
        np.array([len(text) for text in spread_over(table.texts, 2000)]) / _CHARACTERS_PER_TOKEN + 2, model.max_tokens
    )
    prompt = (model.task.prompt or "").partition(TEXT)[2]  # what precedes the text is mostly read only once
    lengths = lengths + len(prompt) / _CHARACTERS_PER_TOKEN + (_HYPOTHESIS_TOKENS if model.task.zero_shot else 0)
    passes_per_text = len(model.task.zero_shot) or 1
    tokens = lengths.mean() * min(len(table.texts), max_texts or len(table.texts))
    explored_share = 1 - HELD_OUT_SHARE
    backward_layers = (1 if model.head.binary else 2) * (model.layers - min(layers))
    classes = max(len(model.head.classes), 2)  # answers may be yet to be found
    words = min(explored_share * tokens * _WORDS_PER_TOKEN / classes, MAX_WORDS)
    operations = passes_per_text * tokens * (model.layers + explored_share * backward_layers) * 24 * model.width**2
    operations += len(layers) * classes * 1.5 * words**2 * model.width
    calls = usual_calls(classes, _CONCEPTS) * (1 + (len(layers) - 1) / 2)
    operations += passes_per_text * calls * min(lengths.mean(), _TOKENS_PER_CALL) * model.layers * 24 * model.width**2
    return _START_SECONDS + len(layers) * _LAYER_SECONDS + operations / (_EFFICIENCY * _operations_per_second())
