"""A large delimited file whose rows stay on the disk, and are read when they are wanted.

It serves a file that a program wrote: in UTF-8, quoted by CSV's rules, and equally wide throughout. Any other is read
into memory, where its faults can be mended.
"""

import codecs
import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from explainer.core import limits
from explainer.core.errors import ExplainerError
from explainer.texts.reading.archives import DAMAGE
from explainer.texts.reading.grid import Grid, ReadOptions, Record, filled, is_structure
from explainer.texts.reading.scanning import QUOTE, Irregular, blocks

LARGE_BYTES = 8_000_000
START_BYTES = 1_000_000  # by which the file's format is told
_PLAIN_START = np.isin(
    np.arange(256), [*range(33, 128), *range(0xC3, 0xE1), *range(0xE4, 0xF5)]
)  # is no space in UTF-8
_PLAIN_START[list(b'"[{')] = False

T = TypeVar("T")


@dataclass(frozen=True)
class FileRecords(Sequence[Record]):
    """All are equally wide, and none repeats the first."""

    path: Path
    stamp: tuple[int, int]
    separator: str
    width: int
    places: np.ndarray  # (records, 3): row, first byte, end; no file may be too large for int32

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, at: Any) -> Any:
        """A slice or an array of positions gives records that stay on the disk too."""
        if isinstance(at, slice | np.ndarray):
            return replace(self, places=self.places[at])
        return next(iter(replace(self, places=self.places[[at]])))

    def __iter__(self) -> Iterator[Record]:
        if not self.path.is_file() or _stamp(self.path) != self.stamp:
            raise ExplainerError(f"{self.path} has changed since it was opened. Try again, once it is complete.")
        with self.path.open("rb") as file:
            for first in range(0, len(self), 4096):
                rows, starts, ends = self.places[first : first + 4096].T.tolist()
                yield from zip(rows, csv.reader(_pieces(file, starts, ends), delimiter=self.separator), strict=True)

    def glance(self, texts: Sequence[int], labels: Sequence[int]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
        """Whether each record is plainly usable, by its texts' first bytes; and its labels' cells."""
        plain, cells = [], list[tuple[str, ...]]()

        @cache
        def unquoted(*written: bytes) -> tuple[str, ...]:
            return tuple((one[1:-1].replace(b'""', b'"') if one[:1] == b'"' else one).decode() for one in written)

        for block in blocks(self.path, self.separator, self.width):
            bounds, codes = block.bounds[block.rows >= self.places[0, 0]], np.frombuffer(block.data + b"  ", np.uint8)
            starts, ends = bounds[:, :-1], bounds[:, 1:] - 1
            firsts = _PLAIN_START[codes[starts[:, texts] + (codes[starts[:, texts]] == QUOTE)]]
            short = ends[:, -1] - starts[:, 0] < limits.MAX_TEXT_CHARACTERS // 2
            columns = (
                map(block.data.__getitem__, map(slice, starts[:, at].tolist(), ends[:, at].tolist())) for at in labels
            )
            own = [*map(unquoted, *columns)] if labels else [()] * len(bounds)
            sound = not any(is_structure(cell) for one in set(own) for cell in one)
            plain.append((firsts & (ends > starts)[:, texts]).all(axis=1) & short & sound)
            cells += own
        return np.concatenate(plain), cells


@dataclass(frozen=True)
class Derived(Sequence[T]):
    """One value of each record."""

    records: FileRecords
    value: Callable[[list[str]], T]

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, at: Any) -> Any:
        return list(Derived(self.records[at], self.value)) if isinstance(at, slice) else self.value(self.records[at][1])

    def __iter__(self) -> Iterator[T]:
        return (self.value(cells) for _, cells in self.records)


def _stamp(path: Path) -> tuple[int, int]:
    return (status := path.stat()).st_size, status.st_mtime_ns


def _pieces(file: BinaryIO, starts: Sequence[int], ends: Sequence[int]) -> Iterator[str]:
    for start, end in zip(starts, ends, strict=True):
        file.seek(start)
        yield file.read(end - start).decode()


def left_on_disk(path: Path, options: ReadOptions, read: Callable[[bytes], Grid]) -> Grid | None:
    """`read` is the ordinary reader. It tells the format from the file's start, and must agree with us on that part."""
    if path.stat().st_size < LARGE_BYTES:
        return None
    with suppress(ExplainerError, UnicodeError, LookupError, Irregular, *DAMAGE), path.open("rb") as file:
        start = file.read(START_BYTES) + file.readline(START_BYTES)
        if not start.decode().endswith("\n"):
            return None
        grid, encoding = read(start), codecs.lookup(options.encoding or "utf-8").name
        ordinary = [record for record in grid.records if filled(record[1])][:2000]
        if encoding.startswith("utf-8") and len(grid.separator.encode()) == 1 and not grid.warnings and ordinary:
            records, empty = _scan(path, grid.separator, len(ordinary[0][1]))
            agreed = len(ordinary) // 2 + 1  # the last may be cut off
            if ordinary[:agreed] == list(records[:agreed]):
                return replace(grid, records=records, skipped={"blank row": empty})
    return None


def _scan(path: Path, separator: str, width: int) -> tuple[FileRecords, int]:
    """Where each record lies, and how many rows are blank."""
    stamp, places, empty, first, copies = _stamp(path), [], 0, None, 0
    for block in blocks(path, separator, width):
        starts, ends = block.bounds[:, 0], block.bounds[:, -1] - 1
        if len(starts):
            first = first or (block.lengths[0], block.data[starts[0] : ends[0]].replace(b'"', b""))
            alike = np.column_stack([starts, ends])[(block.lengths == first[0]).all(axis=1)].tolist()
            copies += sum(block.data[start:end].replace(b'"', b"") == first[1] for start, end in alike)
        places.append(np.column_stack([block.rows, block.offset + starts, block.offset + ends]).astype(np.int32))
        empty += block.empty
    if copies > 1:  # as when files are joined with their headers
        raise Irregular
    return FileRecords(path, stamp, separator, width, np.concatenate(places)), empty
