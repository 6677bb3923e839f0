"""Data with training and test splits. A model is judged on the test split, and learns from the training split."""

from collections.abc import Collection, Iterable
from typing import Literal

from explainer.core.errors import Cure, listed
from explainer.texts.reading.grid import Unsettled, key
from explainer.texts.reading.names import words_of

Purpose = Literal["testing", "training", "inspecting"]

_ROLES = dict.fromkeys(("train", "training"), "train") | dict.fromkeys(("test", "testing"), "test")
_ROLES |= dict.fromkeys(("validation", "valid", "val", "dev", "eval"), "validation")
_CHOOSE = Cure("sheet", "Choose one with --sheet, or join them with --sheet all.")


def role(split: str) -> str | None:
    """Whether a split is for "train", "validation" or "test", also under a name such as `test_matched`."""
    return next((role for word, role in _ROLES.items() if word in words_of(split)), None)


def are_splits(name: str, values: Iterable[str]) -> bool:
    """Whether a column, or a folder's subfolders, tell training texts from others."""
    names = set(map(key, values)) - {""}
    return "train" in map(role, names) and (key(name) == "split" or names <= _ROLES.keys())


def named_splits(splits: Collection[str], sheet: str | None) -> list[str]:
    """The split that `--sheet` names; without a name, all of them, the training split first."""
    named = [split for split in splits if key(split) == key(sheet or "")]
    if not named and key(sheet or "all") != "all":
        raise Unsettled(f"The data has no split {sheet!r}, only {listed(splits)}.", _CHOOSE)
    return named if sheet and named else sorted(splits, key=lambda split: role(split) != "train")


def splits_for(purpose: Purpose, splits: Collection[str], usable: Collection[str]) -> list[str]:
    """The splits to take if the user names none. `usable` leaves out those whose labels are withheld."""
    if purpose == "inspecting" or len(splits) < 2:
        return list(splits)
    for wanted in ("test", "validation") if purpose == "testing" else ("train",):
        if chosen := [split for split in usable if role(split) == wanted]:
            return chosen
    wanted = "test" if purpose == "testing" else "training"
    raise Unsettled(f"Of the splits {listed(splits)}, none is a {wanted} split with labels.", _CHOOSE)
