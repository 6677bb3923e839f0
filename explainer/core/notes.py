"""Something that the user should be told, as values. `display.notes` puts it into words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Note:
    """A remark or a warning: its kind, and the values that its sentence needs."""

    kind: str
    facts: Mapping[str, Any] = field(default_factory=dict)  # that JSON can hold, since runs store their notes


Tell = Callable[[Note], None]  # passes a note on at once, before long work
