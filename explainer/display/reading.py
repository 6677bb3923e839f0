"""Notes on how a file was read and its labels were matched, in words."""

import shlex
from collections.abc import Callable, Mapping, Sequence

from explainer.core.errors import listed

_ORDERS = {
    "columns": "in the order of their columns",
    "alphabet": "in alphabetical order",
    "predictions": "as the model's predictions suggest",
}


def _label_order(by: str, class_of: Mapping[str, int], of_run: bool = True) -> str:
    pairs = ", ".join(f"LABEL_{class_id} is {label!r}" for label, class_id in list(class_of.items())[:6])
    cure = "make the run again with --label-map, or choose it on the Runs page" if of_run else "give --label-map"
    return f"The model names no classes, so they took the labels {_ORDERS[by]}: {pairs}. For another order, {cure}."


def _rows(rows: Sequence[int], count: int) -> str:
    """Some rows in words, given the first few numbers and how many there are."""
    more = f" and {count - len(rows):,} more" if count > len(rows) else ""
    return f"{'rows' if count > 1 else 'row'} {', '.join(map(str, rows))}{more}" if rows else "a part that gave no row"


def _unused_text(used: Sequence[str], unused: Sequence[str], joined: Sequence[str]) -> str:
    return (
        f"The model reads only {listed(used)}, though there is text in {listed(unused, 5)} too. To join them, as a "
        f"title and a body, give --text-column {shlex.quote(','.join(joined))}. A model that reads pairs of texts "
        f"needs --pair-column {shlex.quote(unused[0])}: its answers on one text alone mean little."
    )


READING: dict[str, Callable[..., str]] = {
    "skipped": "Skipped {rows:,} of the source's rows: {reason}.".format,
    "unused_text": _unused_text,
    "encoding_guessed": lambda encoding, letters: (
        f"The data is not UTF-8, and was read as {encoding}, with letters such as {' '.join(letters)}. If those are "
        "garbled, name its encoding with --encoding. With --encoding utf-8 you are told which row is damaged."
    ),
    "shares_as_labels": lambda columns: (
        f"The numbers from 0 to 1 in {listed(columns, 6)} are read as shares of raters: a label holds from 0.5 on."
    ),
    # The next two are given no longer, but stored runs hold them.
    "bytes_replaced": lambda rows, count, encoding: (
        f"Bytes that are not {encoding} were replaced by \ufffd in {_rows(rows, count)}. If the file has another "
        "encoding, name it with --encoding, such as cp1252."
    ),
    "mixed_encodings": lambda rows, count, encoding: (
        f"The file was read as {encoding}, because of bytes that are not UTF-8 in {_rows(rows, count)}. Other lines "
        "look like UTF-8, and are garbled if they are. If so, mend those bytes and make the run again."
    ),
    "splits_joined": lambda splits: (
        f"The splits {listed(splits)} are read together. Texts that a model was trained on flatter it: for one split "
        f"alone, give --sheet {shlex.quote(splits[-1])}."
    ),
    "annotators_disagree": lambda rows, count: (
        f"Annotators disagree in {_rows(rows, count)}, so those texts have no label. To keep one, settle it in the "
        "labelling tool: in Label Studio, mark an annotation as the ground truth."
    ),
    "accept_or_reject": (
        "Every row asks whether {label!r} holds, so the labels are the answers: 'accept' means that it does, and "
        "'reject' that it does not."
    ).format,
    "earlier_turns": lambda rows, count: (
        f"The user speaks more than once in {_rows(rows, count)}. Only the last of those turns is the text."
    ),
    "one_class": lambda labels, class_name: (
        f"The label map leaves one class: {listed(labels)} all mean {class_name!r}, so accuracy says nothing about the "
        "other classes. If that is not meant, give each label its class with --label-map."
    ),
    # Given no longer, but stored runs hold it.
    "numbered_beside_map": lambda label, class_name, mapped: (
        f"The label {label!r} is read as a class's number, and so means {class_name!r}, as {mapped!r} does by the "
        "label map. If that is not meant, give each label its class with --label-map."
    ),
    "label_order": _label_order,
    "read_as_multi_label": "Texts have several labels or none, so the model is read as multi-label.".format,
    "maybe_multi_label": (
        "The model does not say whether a text can have several of its classes, and no labels tell, so each text gets "
        "one. If it can have several, as with kinds of toxicity, give --multi-label, or tick that on the Runs page."
    ).format,
}
