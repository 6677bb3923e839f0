"""How often the model agrees with the labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from explainer.core.heads import probability
from explainer.core.notes import Note
from explainer.runs.results import Results

SWAP_GAIN = 0.2  # of accuracy, from which another order of the labels is suspected
SWAP_TEXTS = 8
ONE_ANSWER, BEYOND_DUE = 0.85, 0.2  # shares of the texts


def accuracy(results: Results, predicted: np.ndarray | None = None) -> float | None:
    """The share of texts whose labels the model gets all right; None if no labelled text counts for accuracy.

    A run's sample has more of a rare class than the source does, so its texts are weighted back to the source.
    `predicted`, (texts, classes) booleans, replaces the run's own predictions.
    """
    weights = results.texts.table["weight"].to_numpy() * results.counts_for_accuracy
    if not results.meta.labelled or not weights.any():
        return None
    predicted = results.texts.predicted if predicted is None else predicted
    return float(np.average((predicted == results.texts.labels).all(axis=1), weights=weights))


def _labels_and_predictions(results: Results) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of (texts, classes) booleans, for the texts that count for accuracy."""
    counted = results.counts_for_accuracy
    return results.texts.labels[counted], results.texts.predicted[counted]


def is_estimated(results: Results) -> bool:
    """Whether the accuracy is an estimate for a larger source."""
    return len(results.texts) < results.meta.data.rows


def confusion(results: Results) -> pd.DataFrame:
    """The texts that count for accuracy, by label (rows) and prediction (columns). Multi-label: by four outcomes."""
    labels, predicted = _labels_and_predictions(results)
    if results.head.kind != "multi-label":
        return pd.DataFrame(labels.T.astype(int) @ predicted, results.classes, results.classes)
    outcomes = {
        "found": labels & predicted,
        "missed": labels & ~predicted,
        "false alarm": ~labels & predicted,
        "rightly absent": ~labels & ~predicted,
    }
    return pd.DataFrame({name: hits.sum(axis=0) for name, hits in outcomes.items()}, results.classes)


def recall(results: Results, class_id: int) -> float:
    """The share of the class's texts that the model finds; NaN without texts or labels."""
    labels, predicted = _labels_and_predictions(results)
    in_class = labels[:, class_id]
    return float(predicted[in_class, class_id].mean()) if in_class.any() and results.meta.labelled else np.nan


def recalls(results: Results) -> np.ndarray:
    """For each class that has texts, the share that the model finds; for a multi-label model, of its absences too."""
    labels, predicted = _labels_and_predictions(results)
    if results.head.kind == "multi-label":
        used = labels.any(axis=0)
        labels, predicted = (np.hstack([flags[:, used], ~flags[:, used]]) for flags in (labels, predicted))
    hits, sizes = (labels & predicted).sum(axis=0), labels.sum(axis=0)
    return hits[sizes > 0] / sizes[sizes > 0]


def swapped_labels(results: Results) -> Note | None:
    """A note with another matching of labels to classes, if that would make the model far more accurate."""
    if not results.meta.labelled or results.head.kind == "multi-label" or len(results.texts) < SWAP_TEXTS:
        return None
    counts = (results.texts.labels.T * results.texts.table["weight"].to_numpy()) @ results.texts.predicted
    now = np.trace(counts) / max(counts.sum(), 1)
    if counts.max(axis=1).sum() / max(counts.sum(), 1) < now + SWAP_GAIN:  # no order can do better than this
        return None
    from scipy.optimize import linear_sum_assignment

    rows, order = linear_sum_assignment(counts, maximize=True)
    best = counts[rows, order].sum() / counts.sum()
    if best < now + SWAP_GAIN:
        return None
    class_of = {label: int(order[class_id]) for label, class_id in results.meta.data.class_of.items()}
    return Note("swapped_labels", {"now": now, "best": best, "class_of": class_of})


def one_answer(results: Results) -> Note | None:
    """Warn if one class gets nearly all texts, and suggest cutoffs that give each class its expected share."""
    texts, head = results.texts, results.head
    given = texts.predicted.mean(axis=0)
    expected = texts.labels.mean(axis=0) if results.meta.labelled else np.full(len(given), 1 / len(given))
    top_class = int(given.argmax())
    if head.kind == "multi-label" or given[top_class] < max(ONE_ANSWER, expected[top_class] + BEYOND_DUE):
        return None
    shares = probability(texts.log_odds[texts.answered])
    if head.binary:
        cutoffs = {head.classes[1 - top_class]: np.quantile(shares[:, 1 - top_class], expected[top_class])}
    else:
        scales = shares.mean(axis=0)
        for step in 0.5 * 0.98 ** np.arange(200):
            won = np.bincount((shares / scales).argmax(axis=1), minlength=len(expected)) / len(shares)
            scales *= np.exp(step * (won - expected) * 4)
        cutoffs = dict(zip(head.classes, scales / scales.sum(), strict=True))
    rounded = {name: float(f"{np.clip(cutoff, 1e-30, 0.999):.3g}") for name, cutoff in cutoffs.items()}
    mended = accuracy(results, replace(head, cutoffs=rounded).decide(texts.log_odds))
    return Note(
        "one_answer",
        {"answer": head.classes[top_class], "share": given[top_class], "cutoffs": rounded, "accuracy": mended},
    )
