"""Notes on how a file was read and its labels were matched, in words."""

import shlex
from collections.abc import Callable, Mapping, Sequence

from explainer.core.errors import Cure, listed
from explainer.core.notes import Advised

_MAP_EACH_LABEL = Cure("label_map", "If that is not meant, give each label its class with --label-map.")
_ORDERS = {
    "columns": "in the order of their columns",
    "alphabet": "in alphabetical order",
    "predictions": "as the model's predictions suggest",
}


def _label_order(by: str, class_of: Mapping[str, int], of_run: bool = True) -> str:
    pairs = ", ".join(f"LABEL_{class_id} is {label!r}" for label, class_id in list(class_of.items())[:6])
    return Advised(
        f"The model names no classes, so they took the labels {_ORDERS[by]}: {pairs}.",
        Cure("label_map", f"For another order, {'make the run again with' if of_run else 'give'} --label-map."),
    )


def _rows(rows: Sequence[int], count: int) -> str:
    """Some rows in words, given the first few numbers and how many there are."""
    more = f" and {count - len(rows):,} more" if count > len(rows) else ""
    return f"{'rows' if count > 1 else 'row'} {', '.join(map(str, rows))}{more}" if rows else "a part that gave no row"


def _unused_text(used: Sequence[str], unused: Sequence[str], joined: Sequence[str]) -> str:
    cure = (
        f"To join them, as a title and a body, give --text-column {shlex.quote(','.join(joined))}. A model that reads "
        f"pairs of texts needs --pair-column {shlex.quote(unused[0])}: its answers on one text alone mean little."
    )
    cause = f"The model reads only {listed(used)}, though there is text in {listed(unused, 5)} too."
    return Advised(cause, Cure("text_column", cure))


READING: dict[str, Callable[..., str]] = {
    "skipped": "Skipped {rows:,} of the source's rows: {reason}.".format,
    "unused_text": _unused_text,
    "encoding_guessed": lambda encoding, letters: Advised(
        f"The data is not UTF-8, and was read as {encoding}, with letters such as {' '.join(letters)}.",
        Cure(
            "encoding",
            "If those are garbled, name its encoding with --encoding. With --encoding utf-8 you are told which row is "
            "damaged.",
        ),
    ),
    "shares_as_labels": lambda columns: (
        f"The numbers from 0 to 1 in {listed(columns, 6)} are read as shares of raters: a label holds from 0.5 on."
    ),
    # The next two are given no longer, but stored runs hold them.
    "bytes_replaced": lambda rows, count, encoding: Advised(
        f"Bytes that are not {encoding} were replaced by \ufffd in {_rows(rows, count)}.",
        Cure("encoding", "If the file has another encoding, name it with --encoding, such as cp1252."),
    ),
    "mixed_encodings": lambda rows, count, encoding: (
        f"The file was read as {encoding}, because of bytes that are not UTF-8 in {_rows(rows, count)}. Other lines "
        "look like UTF-8, and are garbled if they are. If so, mend those bytes and make the run again."
    ),
    "splits_joined": lambda splits: Advised(
        f"The splits {listed(splits)} are read together. Texts that a model was trained on flatter it.",
        Cure("sheet", f"For one split alone, give --sheet {shlex.quote(splits[-1])}."),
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
    "one_class": lambda labels, class_name: Advised(
        f"The label map leaves one class: {listed(labels)} all mean {class_name!r}, so accuracy says nothing about the "
        "other classes.",
        _MAP_EACH_LABEL,
    ),
    # Given no longer, but stored runs hold it.
    "numbered_beside_map": lambda label, class_name, mapped: Advised(
        f"The label {label!r} is read as a class's number, and so means {class_name!r}, as {mapped!r} does by the "
        "label map.",
        _MAP_EACH_LABEL,
    ),
    "label_order": _label_order,
    "read_as_multi_label": "Texts have several labels or none, so the model is read as multi-label.".format,
    "maybe_multi_label": lambda: Advised(
        "The model does not say whether a text can have several of its classes, and no labels tell, so each text gets "
        "one.",
        Cure("multi_label", "If it can have several, as with kinds of toxicity, give --multi-label."),
    ),
}
