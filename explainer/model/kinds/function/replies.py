"""What a user's function returns, as probabilities. It may take any of the shapes that libraries and services give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.heads import Head, needs_cutoff, no_score

SURE = 0.99  # the probability that a bare label stands for
ROUNDING = 1e-3  # by which a probability may lie outside 0 and 1, as fastText's 1.00001 does
_SHAPE = "It must return a row of probabilities for each text, or a label for each."
_FASTTEXT = "__label__"
_NAME_THEM = Cure("classes", "Name all its classes with --classes a,b, or in Python with classes=[…].")


@dataclass(frozen=True)
class Replies:
    """A function's answers to a list of texts, in one shape."""

    shares: np.ndarray  # (texts, classes) probabilities; of a score, minus and plus it
    classes: tuple[str, ...]  # none if neither the function nor the user names them
    bare: bool = False  # they were labels


def read_replies(returned: Any, count: int, classes: Sequence[str]) -> Replies:
    """Parse what a function returned for `count` texts. `classes` are the names known so far, in order."""
    rows = _reply_rows(returned, count)
    if all(isinstance(row, str | Integral | np.bool_) for row in rows):
        return _read_labels(rows, classes)
    if all(isinstance(row, Mapping) for row in rows):
        classes = classes or list(dict.fromkeys(str(name) for row in rows for name in row))
        rows = [_in_class_order({str(name): share for name, share in row.items()}, classes) for row in rows]
    try:
        shares = np.array(rows, dtype=float).reshape(count, -1)
    except (TypeError, ValueError):
        raise ExplainerError(f"The function returned {rows[0]!r:.80} for a text. {_SHAPE}") from None
    if len(outside := shares[~(np.abs(shares - 0.5) <= 0.5 + ROUNDING)]):
        cause = f"The function returned {outside[0]:.6g}, which is no probability."
        if not np.isfinite(outside[0]):
            raise ExplainerError(f"{cause} {_SHAPE}")
        if shares.shape[1] == 1:
            raise needs_cutoff(f"{cause} It may be a score.")
        raise ExplainerError(f"{cause} If these are logits, apply a softmax or a sigmoid to them.")
    shares = np.column_stack([1 - shares, shares]) if shares.shape[1] == 1 else shares
    if shares.shape[1] != (len(classes) or max(shares.shape[1], 2)):
        raise ExplainerError(
            f"The function returned {shares.shape[1]} probabilities a text, for the classes {listed(classes)}.",
            _NAME_THEM,
        )
    return Replies(shares.clip(0, 1), tuple(classes))


def read_scores(returned: Any, count: int, classes: Sequence[str]) -> Replies:
    """Parse what a function returned for `count` texts, where the user says that it gives one score for each."""
    rows = _reply_rows(returned, count)
    try:
        scores = np.array([[*row.values()] if isinstance(row, Mapping) else row for row in rows], dtype=float)
    except (TypeError, ValueError):
        scores = np.full(count, np.nan)
    if scores.size != count:
        raise no_score(scores.size // count)
    if not np.isfinite(scores).all():
        raise ExplainerError(f"The function returned {rows!r:.80}. It must return one number for each text.")
    return Replies(np.outer(scores, [-1, 1]), Head.of_score().named(classes).classes)


def _reply_rows(returned: Any, count: int) -> list[Any]:
    """Split a return value, such as a list, an array, a DataFrame or fastText's tuple, into one row a text."""
    if _is_fasttext(returned):
        returned = [
            {label.removeprefix(_FASTTEXT): share for label, share in sorted(zip(labels, shares, strict=True))}
            for labels, shares in zip(*returned, strict=True)
        ]
    if hasattr(returned, "columns"):  # a DataFrame, whose columns may be the classes
        named = all(isinstance(name, str) for name in returned.columns) and len(returned.columns) > 1
        returned = returned.to_dict("records") if named else returned.to_numpy()
    rows = returned.tolist() if hasattr(returned, "tolist") else returned
    if isinstance(rows, str | bytes | Mapping) or not hasattr(rows, "__iter__"):
        raise ExplainerError(f"The function returned {returned!r:.80} for a list of {count} texts. {_SHAPE}")
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in rows]
    if (
        isinstance(returned, list)
        and returned
        and all(getattr(array, "shape", None) == (count, 2) for array in returned)
    ):
        return np.array(rows)[:, :, 1].T.tolist()  # scikit-learn's several labels: an array for each
    if len(rows) != count:
        raise ExplainerError(f"The function returned {len(rows)} answers for {count} texts. {_SHAPE}")
    return [*map(_scores_by_label, rows)]


def _is_fasttext(returned: Any) -> bool:
    """fastText gives (labels, probabilities), each with a row for every text."""
    try:
        return isinstance(returned, tuple) and len(returned) == 2 and returned[0][0][0].startswith(_FASTTEXT)
    except (TypeError, LookupError, AttributeError):
        return False


def _scores_by_label(row: Any) -> Any:
    """Turn a pipeline's {"label": …, "score": …}, or a list of them, into {label: score}. Other rows pass as is."""
    entries = row if isinstance(row, list) else [row]
    if entries and all(isinstance(entry, Mapping) and {"label", "score"} <= entry.keys() for entry in entries):
        return {entry["label"]: entry["score"] for entry in entries}
    return row


def _in_class_order(row: Mapping[str, Any], classes: Sequence[str]) -> list[Any]:
    """A row's probabilities in the order of `classes`. Of two classes, one may be left out."""
    if unknown := [name for name in row if name not in classes]:
        raise _unknown_class(unknown, classes)
    if len(classes) < 2 or len(row) < len(classes) - (len(classes) == 2):
        raise ExplainerError(
            f"The function returned a probability only for {listed(row)}. It must give one for each class: a "
            "transformers pipeline does with top_k=None, and fastText with k=-1."
        )
    return [row[name] if name in row else 1 - sum(row.values()) for name in classes]


def _read_labels(labels: Sequence[Any], classes: Sequence[str]) -> Replies:
    """Turn bare labels into probabilities: `SURE` for the label's class, and the rest shared among the others."""
    if not classes:
        raise ExplainerError(f"The function returns bare labels, such as {labels[0]!r}.", _NAME_THEM)
    numbers = {str(number): number for number in range(len(classes))} | {"false": 0, "true": 1}
    numbers |= {spelt(name): number for spelt in (str.casefold, str) for number, name in enumerate(classes)}
    # A guard model writes its label on the first line, and the reason below.
    first_lines = [str(label).strip().partition("\n")[0].strip().casefold() for label in labels]
    class_ids = [numbers.get(str(label), numbers.get(line)) for label, line in zip(labels, first_lines, strict=True)]
    if None in class_ids:
        raise ExplainerError(
            f"The function returned the class {listed([labels[class_ids.index(None)]])}, besides {listed(classes)}.",
            Cure("classes", "If that is a class, name it in --classes too. Otherwise, return the label alone."),
        )
    shares = np.where(np.eye(len(classes), dtype=bool), SURE, (1 - SURE) / (len(classes) - 1))
    return Replies(shares[np.array(class_ids)], tuple(classes), bare=True)


def _unknown_class(names: Sequence[object], classes: Sequence[str]) -> ExplainerError:
    return ExplainerError(f"The function returned the class {listed(names)}, besides {listed(classes)}.", _NAME_THEM)


def stated_classes(estimator: object) -> tuple[tuple[str, ...], bool]:
    """A scikit-learn model's classes, and whether they are names rather than the numbers from 0."""
    classes = getattr(estimator, "classes_", ())
    names = tuple(map(str, classes)) if isinstance(classes, np.ndarray) else ()
    return names, names != tuple(map(str, range(len(names))))
