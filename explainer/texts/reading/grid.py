"""The shape that every source is brought into, and the options of reading."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from explainer.core.errors import Cure, ExplainerError
from explainer.core.notes import Note

Record = tuple[int, list[str]]  # a row's number, and its cells
T = TypeVar("T")

SEVERAL = "\x1f"  # joins the values of a cell that holds a list
DISPUTED = "\x1e"  # a cell on which annotators disagree; it counts as white space, and so as empty
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRUCTURE = re.compile(
    r"""\s*(?:[\[\s]*\{\s*(?:"[^"]*"|'[^']*')\s*:|\[\s*\[[-\d"'\[\]]|\[?\{\}).*(?<=[\]}])\s*""", re.DOTALL
)
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]"  # Thai, Lao, Burmese, Khmer, kana, Han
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

    def __post_init__(self) -> None:
        for option in ("text_column", "label_column", "id_column", "pair_column"):  # a DataFrame's may be numbers
            if (value := getattr(self, option)) is not None:
                names = value if isinstance(value, list | tuple) else [value]
                object.__setattr__(self, option, ",".join(map(str, names)))


@dataclass(frozen=True)
class Grid:
    form: str  # how it was read, in words
    records: Sequence[Record]
    names: list[str] | None = None  # the columns, where the format states them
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
        records = (self.records[at] for at in range(self.start, len(self.records)))
        first = list(islice((record for record in records if filled(record[1])), 200))
        later = (self.records[at] for at in spread(range(self.start, len(self.records))))
        later = (record for record in later if filled(record[1]) and record[0] > first[-1][0])
        return [record for record in (*first, *later) if record[1] != self.header]


class Lazy(Sequence[T]):
    """The value at each of some positions, made when it is asked for."""

    def __init__(self, positions: Sequence[int], value_at: Callable[[int], T]) -> None:
        self._positions, self._value_at = positions, value_at

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, at: Any) -> Any:
        positions = self._positions[at]
        return list(map(self._value_at, positions)) if isinstance(at, slice) else self._value_at(positions)

    def __iter__(self) -> Iterator[T]:
        return map(self._value_at, self._positions)


class Unsettled(ExplainerError):
    """The reader needs an option. It carries the columns, so that a page can offer them."""

    def __init__(self, cause: str, cure: Cure | None = None, columns: Sequence[str] = ()) -> None:
        super().__init__(cause, cure)
        self.columns = list(columns)


def row_warnings(kind: str, rows: Sequence[int]) -> list[Note]:
    """A note that names the first few of these rows, if there are any."""
    return [Note(kind, {"rows": list(rows[:5]), "count": len(rows)})] if rows else []


def to_cell(value: Any) -> str:
    """Any value as the string that a person would see. What is nested becomes JSON, which `is_structure` knows."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)  # half an emoji fails every library
    if hasattr(value, "tolist"):
        return to_cell(value.tolist())
    items = value if isinstance(value, list | tuple) else ()
    if isinstance(value, dict) or any(
        isinstance(item, dict | list | tuple) or getattr(item, "ndim", 0) for item in items
    ):
        return to_cell(json.dumps(value, ensure_ascii=False, skipkeys=True, default=_as_json)) if value else ""
    if isinstance(value, list | tuple):
        return SEVERAL.join(map(to_cell, value)) or SEVERAL
    if isinstance(value, float):
        return "" if math.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    if isinstance(value, bytes):  # a picture, say, has no text
        with suppress(UnicodeDecodeError):
            return value.decode()
        return json.dumps({"bytes": len(value)})
    return "" if value is None else str(value)


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def is_structure(cell: str) -> bool:
    """An object, or a list of lists or objects, as JSON or Python writes it."""
    return bool(_STRUCTURE.fullmatch(cell))


def key(name: str) -> str:
    """What is left of a name or label when case, spacing and a full stop are set aside."""
    plain = unicodedata.normalize("NFKC", name).strip().casefold()
    return plain if is_number(plain) else re.sub(r"[\s_\-\u200b\ufeff]+", " ", plain).strip().removesuffix(".")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def length_in_words(cell: str) -> float:
    """Scripts that are written without spaces count two characters a word."""
    return len(cell.split()) + (0 if cell.isascii() else len(re.findall(_UNSPACED, cell)) / 2)


def is_categorical(values: Sequence[str]) -> bool:
    """Whether a column could hold labels: short values, of which most recur."""
    counts = Counter(map(key, filled(values)))
    if not counts or sum(length_in_words(value) * n for value, n in counts.items()) > 5 * counts.total():
        return False
    if counts.total() <= 5:  # too few to recur
        return all(length_in_words(value) <= 2 and value.rstrip()[-1] not in ".!?" for value in filled(values))
    return sum(count for count in counts.values() if count > 1) >= 0.6 * counts.total()


def is_wordy(values: Sequence[str]) -> bool:
    """Whether a column holds phrases or sentences, and not dates."""
    present = filled(values)
    wordy = sum(length_in_words(value) for value in present if any(map(str.isalpha, value)))
    dates = sum(bool(re.search(r"\d\d:\d\d|\b(19|20)\d\d\b", value)) and len(value) < 40 for value in present)
    return dates < 0.9 * len(present) and wordy >= 2.5 * len(present)


def is_prose(values: Sequence[str]) -> bool:
    return is_wordy(values) and not is_categorical(values)


def spread(items: Sequence[T], most: int = 2000) -> Sequence[T]:
    """At most `most` of the items, evenly from first to last."""
    return items[:: len(items) // most + 1]


def column(records: Sequence[Record], index: int) -> list[str]:
    return [cells[index] if index < len(cells) else "" for _, cells in records]


def usual_width(records: Sequence[Record]) -> int:
    return Counter(len(cells) for _, cells in records).most_common(1)[0][0]
