"""An erasure's figures as a run stores them. Repairs write them, and comparisons read which concepts were erased."""

from dataclasses import dataclass
from typing import Any

from store.measures import Measure, reader


@dataclass(frozen=True)
class StoredErasure:
    """The values of `repair.erasure.Erasure`, with each table as a list of rows."""

    directions: int
    variance: float
    figures: list[dict[str, Any]]
    flips: list[dict[str, Any]]

    @property
    def concept_ids(self) -> set[str]:
        return {row["id"] for row in self.figures if row["id"]}


ERASURE = Measure("erasure", reader(StoredErasure))  # keyed by the ids of its concepts
