"""The shape that every source is brought into, and the options of reading."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from explainer.core.errors import Cure, ExplainerError
from explainer.core.notes import Note

Record = tuple[int, list[str]]  # a row's number, and its cells
T = TypeVar("T")

_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?")


@dataclass(frozen=True)
class ReadOptions:
    """How the user wants a source read. None means: find it out."""

    text_column: Any = None  # a string, once it is made; the columns "a,b" are joined
    label_column: str | None = None  # "none" ignores labels; "a,b,c" are 0/1 columns, one per label
    id_column: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    pair_column: str | None = None  # the second text of each pair; None: there are no pairs
    slice_column: Any = None  # like `text_column`: "a,b" are kept, to slice the errors by

    def __post_init__(self) -> None:
        for option in ("text_column", "label_column", "id_column", "pair_column", "slice_column"):
            # A DataFrame's columns may be numbers.
            if (value := getattr(self, option)) is not None:
                names = value if isinstance(value, list | tuple) else [value]
                object.__setattr__(self, option, ",".join(map(str, names)))


@dataclass(frozen=True)
class Grid:
    form: str  # how it was read, in words
    records: Sequence[Record]
    names: list[str] = field(default_factory=list)  # the columns; empty until a header is found, if the format has one
    separator: str = ""  # of a delimited file
    value_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column: what its numbers mean
    skipped: Mapping[str, int] = field(default_factory=dict)
    warnings: Sequence[Note] = ()
    encoding: str = "utf-8"
    took_sheet: bool = False  # the option `sheet` chose this grid, and so names no split within it
    start: int = 0  # the position of the first record below the header
    header: list[str] | None = None  # as it is written, to know it where files were joined
    # What a tool's format states about its columns. The user's options go first.
    text_column: str | None = None
    label_columns: Sequence[str] = ()  # each holds labels, so that among several the user must choose
    aside: Collection[str] = ()  # the tool's bookkeeping, which is neither text nor label

    def body(self, skipped: Counter[str]) -> Iterator[tuple[int, int, list[str]]]:
        """The position, number and cells of each row of data. The other rows are counted in `skipped`."""
        for position, (row, cells) in islice(enumerate(self.records), self.start, None):
            if cells == self.header:
                skipped["repeated header"] += 1
            elif any(map(str.strip, cells)):
                yield position, row, cells
            else:
                skipped["blank row"] += 1

    @cached_property
    def sample(self) -> list[Record]:
        """Filled records to judge the columns by: the first ones, and more from all over a file that may be sorted."""
        positions = range(self.start, len(self.records))
        first = islice((index for index in positions if filled(self.records[index][1])), 200)
        records = (self.records[index] for index in sorted({*first, *spread(positions)}))
        return [record for record in records if filled(record[1]) and record[1] != self.header]


class Lazy(Sequence[T]):
    """The value at each of some positions, made when it is asked for."""

    def __init__(self, positions: Sequence[int], value_at: Callable[[int], T]) -> None:
        self._positions, self._value_at = positions, value_at

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: Any) -> Any:
        positions = self._positions[index]
        return list(map(self._value_at, positions)) if isinstance(index, slice) else self._value_at(positions)

    def __iter__(self) -> Iterator[T]:
        return map(self._value_at, self._positions)


class Unsettled(ExplainerError):
    """The reader needs an option. It carries the columns, so that a page can offer them."""

    def __init__(self, cause: str, cure: Cure | None = None, columns: Sequence[str] = ()) -> None:
        super().__init__(cause, cure)
        self.columns = list(columns)


def row_warnings(kind: str, rows: Sequence[int]) -> list[Note]:
    """A note that names the first few rows and counts them all; none without rows."""
    return [Note(kind, {"rows": list(rows[:5]), "count": len(rows)})] if rows else []


def key(name: str) -> str:
    """What is left of a name or label when case, spacing and a full stop are set aside."""
    plain = unicodedata.normalize("NFKC", name).strip().casefold()
    return plain if is_number(plain) else re.sub(r"[\s_\-\u200b\ufeff]+", " ", plain).strip().removesuffix(".")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def spread(items: Sequence[T], limit: int = 2000) -> Sequence[T]:
    """At most `limit` items, evenly from first to last."""
    return items[:: len(items) // limit + 1]
