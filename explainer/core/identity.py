"""What makes two runs, trials or trainings the same: a stated list of fields.

Users keep things under the digest of these fields, so that digest must never change for what it once stood for.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Identity:
    """Says of every field of some settings whether it enters their digest.

    A new field goes into `unless`, with the value that behaves as the code did without it. Stored digests then hold.
    """

    always: tuple[str, ...]  # fields that count whatever their value
    unless: Mapping[str, object] = field(default_factory=dict)  # each counts unless it has this value
    never: tuple[str, ...] = ()  # fields that change no result

    def of(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the values that enter the digest. A field that is stated nowhere is an error."""
        if unstated := values.keys() - {*self.always, *self.unless, *self.never}:
            raise TypeError(f"It is not stated whether these fields belong to the identity: {sorted(unstated)}")
        return {
            name: value
            for name, value in values.items()
            if name in self.always or (name in self.unless and value != self.unless[name])
        }
