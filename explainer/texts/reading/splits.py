"""Data with training and test splits: which names tell a split, and which splits to take."""

from collections.abc import Collection, Iterable

from explainer.core.errors import Cure, listed
from explainer.texts.reading.grid import Unsettled, key
from explainer.texts.reading.names import words_of

_ROLES = dict.fromkeys(("train", "training"), "train") | dict.fromkeys(("test", "testing"), "test")
_ROLES |= dict.fromkeys(("validation", "valid", "val", "dev", "eval"), "validation")
_ORDER = ("train", "validation", "valid", "val", "dev", "test")  # it numbers the rows, on which a run's key depends


def role(split: str) -> str | None:
    """Whether a split is for "train", "validation" or "test", also under a name such as `test_matched`."""
    return next((role for word, role in _ROLES.items() if word in words_of(split)), None)


def are_splits(name: str, values: Iterable[str]) -> bool:
    """Whether a column, or a folder's subfolders, tell training texts from others."""
    names = set(map(key, values)) - {""}
    return "train" in map(role, names) and (key(name) == "split" or names <= _ROLES.keys())


def chosen_splits(splits: Collection[str], sheet: str | None, training: bool = False) -> list[str]:
    """The split that `--sheet` names. Without a name: the training split if `training`, or else all the splits."""
    chosen = [split for split in splits if sheet and key(split) == key(sheet)]
    if sheet is None and training and len(splits) > 1:
        chosen = [split for split in splits if role(split) == "train"]
    elif not chosen and key(sheet or "all") == "all":
        return sorted(splits, key=lambda split: (*_ORDER, key(split)).index(key(split)))
    if not chosen:
        cure = Cure("sheet", "Choose one with --sheet, or join them with --sheet all.")
        raise Unsettled(f"The data has no split {sheet or 'train'!r}, only {listed(splits)}.", cure)
    return chosen
