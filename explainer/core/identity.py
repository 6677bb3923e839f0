"""What makes two runs, trials or trainings the same: a stated list of fields.

Users keep things under the digest of these fields, so that digest must never change for what it once stood for.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Identity:
    """A field that is added after a release goes into `unless`, with the value that the release behaved as."""

    always: tuple[str, ...]  # the fields of the first release
    unless: Mapping[str, object] = field(default_factory=dict)  # each counts unless it has this value
    never: tuple[str, ...] = ()  # fields that change no result

    def of(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that count."""
        if unstated := values.keys() - {*self.always, *self.unless, *self.never}:
            raise TypeError(f"It is not stated whether these fields belong to the identity: {sorted(unstated)}")
        return {
            name: value
            for name, value in values.items()
            if name in self.always or (name in self.unless and value != self.unless[name])
        }
