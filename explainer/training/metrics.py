"""How well a trained model does on the held-out texts."""

from typing import Any

import numpy as np

from explainer.core.intervals import f1_scores, mean_f1, share_interval
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.core.workers import shards
from explainer.model.interface import Model
from explainer.training.examples import Examples


def evaluate(model: Model, held_out: Examples, report: Report) -> dict[str, Any]:
    """Accuracy and F1 with their 95% intervals, weighted back to the source's class shares."""
    parts = []
    for shard in shards(held_out.texts):
        report("Testing on held-out texts", shard.start, len(held_out.texts))
        parts.append(model.log_odds(held_out.texts[shard]))
    predicted, labels, weights = model.head.decide(np.concatenate(parts)), held_out.labels, held_out.weights
    accuracy = float(np.average((predicted == labels).all(axis=1), weights=weights))
    low, high = share_interval(accuracy, weights.sum() ** 2 / np.square(weights).sum())

    f1, f1_low, f1_high = mean_f1(predicted, labels, weights, stream(0, "resampled texts"))
    by_class = zip(
        model.head.classes, labels.sum(axis=0).tolist(), f1_scores(predicted, labels, weights).tolist(), strict=True
    )
    return {
        "accuracy": accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "f1": f1,
        "f1_low": f1_low,
        "f1_high": f1_high,
        "by_class": [
            {"class": name, "texts": count, "f1": None if np.isnan(score) else score} for name, count, score in by_class
        ],
    }
