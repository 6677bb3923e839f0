"""Something that the user should be told, as values. `display.notes` puts it into words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from explainer.core.errors import Cure


@dataclass(frozen=True)
class Note:
    """A remark or a warning: its kind, and the values that its sentence needs."""

    kind: str
    facts: Mapping[str, Any] = field(default_factory=dict)  # that JSON can hold, since runs store their notes


Tell = Callable[[Note], None]  # passes a note on at once, before long work


class Advised(str):
    """A message that ends in a cure for the command line. A page shows `cause`, and its own words for the cure."""

    cause: str
    cure: Cure

    def __new__(cls, cause: str, cure: Cure) -> "Advised":
        message = super().__new__(cls, f"{cause} {cure.command_line}")
        message.cause, message.cure = cause, cure
        return message
