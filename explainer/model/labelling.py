"""Fit a loaded model's head to the user's labels and cutoffs, in the same way for a run and for a check."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.heads import Head
from explainer.model.interface import PROBES, LoadedModel
from explainer.texts.labels import PROBE_TEXTS
from explainer.texts.reading import Table
from explainer.texts.sampling import spread_over

SCORE_TEXTS, FEWEST_SCORE_TEXTS = 64, 16  # asked to tell a score from a logit
INVERTED = 0.5  # the order of the classes is refused if another order would add more accuracy than this
LOWEST_SCORE = -0.25  # a model that was trained on scores from 0 up overshoots a little


def score_labels(table: Table, head: Head, cutoffs: Mapping[str, float]) -> dict[str, str]:
    """Map numeric labels to the low and high class of a model that gives a score, by the model's cutoff.

    The map is empty for any other model, and for labels that are not scores.
    """
    if head.kind != "score" or table.labels is None:
        return {}
    (cutoff,) = head.with_cutoffs(cutoffs).cutoffs.values()
    try:
        values = {label: float(label) for label in table.label_counts}
    except ValueError:
        return {}
    is_high = {label: value >= cutoff for label, value in values.items() if math.isfinite(value)}
    if len(values) <= 2 and len(set(is_high.values())) < 2:  # such as 0 and 1, which number the classes
        return {}
    return {label: head.classes[high] for label, high in is_high.items()}


def with_cutoffs(model: LoadedModel, head: Head, cutoffs: Mapping[str, float], texts: Sequence[str]) -> LoadedModel:
    """The model with this head and the user's cutoffs.

    One output that its configuration does not describe is taken for a logit. If it is never below 0, it may as well be
    a score, of which every text would get the same class, so then the user must say.
    """
    model = model.read_as(head=head.with_cutoffs(cutoffs))
    if head.kind == "single" and model.open_head and not cutoffs and len(texts) >= FEWEST_SCORE_TEXTS:
        outputs = model.log_odds(spread_over(texts, SCORE_TEXTS))[:, 1]
        if outputs.min() > LOWEST_SCORE:
            raise ExplainerError(
                f"This model's one output lies between {outputs.min():.2f} and {outputs.max():.2f} on these texts, so "
                "it looks like a score, and not like the logit of a probability.",
                Cure(
                    "cutoff",
                    f"Say from which score on a text counts as high, as in --cutoff {outputs.mean():.2g}. If it is a "
                    f"logit, give --cutoff '{head.classes[1]}=0.5'.",
                ),
            )
    return model


def check_class_order(model: LoadedModel, table: Table) -> None:
    """Refuse the user's names for the model's outputs if the table's labels show that their order is wrong."""
    if len(table.label_counts) < 2 or model.head.kind == "multi-label" or len(table.texts) < FEWEST_SCORE_TEXTS:
        return
    # A function has answered the first few already, so that this costs it nothing if they look right.
    for count in (PROBES // 2, PROBE_TEXTS):
        accuracy, best_accuracy, best_order = _best_order(model, table, count)
        if best_accuracy <= accuracy + (INVERTED if count == PROBE_TEXTS else 0):
            return
    raise ExplainerError(
        f"With its classes in the order {listed(model.head.classes)}, the model gets {accuracy:.0%} of the labels "
        f"right, and {best_accuracy:.0%} in the order {listed(best_order)}.",
        Cure("classes", "Give --classes in the model's order. If the model is that wrong, give --label-column none."),
    )


def _best_order(model: LoadedModel, table: Table, count: int) -> tuple[float, float, list[str]]:
    """On `count` texts: the accuracy, the accuracy under the best order of the class names, and that order."""
    from scipy.optimize import linear_sum_assignment

    classes = model.head.classes
    rows = np.unique(np.linspace(0, len(table.texts) - 1, count).astype(int)).tolist()
    labels = [{label.casefold() for label in (table.labels or ())[row]} for row in rows]
    labelled = np.array([[name.casefold() in text_labels for name in classes] for text_labels in labels])
    answers = model.head.decide(model.log_odds([table.texts[row] for row in rows]))
    confusion = answers.T.astype(float) @ labelled / len(rows)  # (outputs, labels)
    outputs, order = linear_sum_assignment(confusion, maximize=True)
    return np.trace(confusion), confusion[outputs, order].sum(), [classes[number] for number in order]
