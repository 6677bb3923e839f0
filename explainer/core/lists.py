"""Lists as people type them, on a command line or a page."""

import re
from collections.abc import Iterable

from explainer.core.errors import ExplainerError


def items(typed: str) -> list[str]:
    """Split a typed list at its commas, except a comma that follows a backslash."""
    return [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", typed) if item.strip()]


def typed_list(values: Iterable[str]) -> str | None:
    """Join values into a list that `items` reads back, or None if there are none."""
    return ",".join(value.replace(",", "\\,") for value in values) or None


def read_answers(typed: str) -> dict[str, str] | str:
    """Parse `a=yes,b=no` or `he,she` into {class: answer}. "auto" stays as it is."""
    if typed.strip().lower() == "auto":
        return "auto"
    split = [item.split("=", 1) for item in items(typed)]
    answers = {parts[0].strip(): parts[-1].strip() for parts in split}
    if len(answers) < len(split):
        raise ExplainerError(f"The answers {typed!r} name a class twice. Give each class one answer.")
    return answers
