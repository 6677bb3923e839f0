"""Errors for the user, and the checks that several modules share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any

from store.errors import Cure, ExplainerError

__all__ = [
    "Cure",
    "ExplainerError",
    "find_class",
    "first_line",
    "listed",
    "one_of",
    "shortened",
    "suggestion",
    "whole_number",
]


def listed(items: Iterable[object], limit: int = 12) -> str:
    """Quote items as `'a', 'b', 'c'` for a message, cut short after `limit` items."""
    names = [repr(shortened(str(item), 60)) for item in items]
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def shortened(text: str, limit: int) -> str:
    """Cut a text to `limit` characters, with an ellipsis if it was longer."""
    return text if len(text) <= limit else f"{text[:limit]}…"


def first_line(error: BaseException) -> str:
    """The first line of an error's message, without its full stop; or the error's type, if it has no message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def suggestion(typed: str, names: Iterable[str]) -> str:
    """A sentence that suggests the name closest to what was typed, with a leading space. Empty if none is close."""
    folded = {name.casefold(): name for name in names}
    return "".join(
        f" Did you mean {folded[closest]!r}?" for closest in get_close_matches(typed.casefold(), folded, 1, 0.75)
    )


def one_of(what: str, value: str, choices: Sequence[str]) -> str:
    """Return the value if it is among the choices, or else refuse it. `what` names it in the message."""
    if value not in choices:
        raise ExplainerError(f"There is no {what} {value!r}. Choose one of {listed(choices)}.")
    return value


def whole_number(what: str, value: Any, least: int = 1) -> int:
    """Return the value as an int if it is a whole number of at least `least`, or else refuse it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ExplainerError(f"{what} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def find_class(name: object, classes: Sequence[str]) -> int:
    """The position of a class, whose name may be in any letter case."""
    if str(name) in classes:
        return classes.index(str(name))
    folded = [known.casefold() for known in classes]
    wanted = str(name).strip().casefold()
    numbered = [f"label_{number}" for number in range(len(classes))]  # what the model may have called them
    if wanted not in folded and wanted in numbered:
        return numbered.index(wanted)
    if folded.count(wanted) != 1:
        close = suggestion(wanted, classes)
        raise ExplainerError(f"The model has no class {str(name)!r}.{close} Choose one of {listed(classes)}.")
    return folded.index(wanted)
