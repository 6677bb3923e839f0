"""The kinds of value in the table `measures`, each with the reader that types its JSON.

The module that computes a value declares its kind once, and reads and writes it only through that:

    CLUSTERING = Measure("clustering", reader(Clustering))

    extras.write(CLUSTERING.of_class(1).holding(clustering))
    extras.read(CLUSTERING.of_class(1))  # a Clustering, or None
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from store.errors import ExplainerError

NO_CLASS = -1  # the class_id of a measure of the whole run

T = TypeVar("T")


class MeasureRow(NamedTuple):
    name: str
    class_id: int
    value: str  # JSON


@dataclass(frozen=True)
class Measure(Generic[T]):
    """Where values of the type T are stored, and how they are turned into JSON and back."""

    name: str
    from_json: Callable[[Any], T]  # takes what `json.loads` gives
    to_json: Callable[[T], Any] | None = None  # only for a value that holds more than dataclasses and JSON's own types
    class_id: int = NO_CLASS

    def of_class(self, class_id: int) -> "Measure[T]":
        return replace(self, class_id=int(class_id))

    def keyed(self, key: str) -> "Measure[T]":
        """One of many values of this kind, such as the trace of one finding. `ExtrasFile.read_all` gives them all."""
        return replace(self, name=f"{self.name} {key}")

    def holding(self, value: T | None) -> MeasureRow:
        """The row that stores this value. A row that holds None reads as if nothing were stored."""
        encodable = value if value is None or self.to_json is None else self.to_json(value)
        return MeasureRow(self.name, self.class_id, json.dumps(encodable, default=asdict))

    def parse(self, stored_json: str) -> T | None:
        try:
            decoded = json.loads(stored_json)
            return None if decoded is None else self.from_json(decoded)
        except ExplainerError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            raise ExplainerError(
                f"This run stores its {self.name!r} in a form that this version does not know. Upgrade Concept "
                "Explainer, or restore the run's extras.duckdb from a copy."
            ) from error


def reader(value_type: type[T]) -> Callable[[Any], T]:
    """A function that checks decoded JSON against a type's annotations, and builds it with its nested dataclasses."""

    @cache
    def validator() -> Callable[[Any], T]:
        from pydantic import TypeAdapter  # on first use, so that a command which reads no measure starts no slower

        return TypeAdapter(value_type).validate_python

    return lambda decoded: validator()(decoded)
