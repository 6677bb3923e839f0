"""Notes on how a file was read and its labels were matched, in words."""

from collections.abc import Callable, Mapping

_ORDERS = {
    "columns": "in the order of their columns",
    "alphabet": "in alphabetical order",
    "predictions": "as the model's predictions suggest",
}


def _label_order(by: str, class_of: Mapping[str, int], of_run: bool = True) -> str:
    pairs = ", ".join(f"LABEL_{class_id} is {label!r}" for label, class_id in list(class_of.items())[:6])
    cure = "make the run again with --label-map, or choose it on the Runs page" if of_run else "give --label-map"
    return f"The model names no classes, so they took the labels {_ORDERS[by]}: {pairs}. For another order, {cure}."


READING: dict[str, Callable[..., str]] = {
    "skipped": "Skipped {rows:,} of the source's rows: {reason}.".format,
    "label_order": _label_order,
    "read_as_multi_label": "Texts have several labels or none, so the model is read as multi-label.".format,
    "maybe_multi_label": (
        "The model does not say whether a text can have several of its classes, and no labels tell, so each text gets "
        "one. If it can have several, as with kinds of toxicity, give --multi-label, or tick that on the Runs page."
    ).format,
}
