"""Where the cells of a delimited file lie, found block by block without making a string of each."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

BLOCK_BYTES = 2**21
MOST_LINES = 100_000  # of one cell
MOST_SEEN = 5000
QUOTE, LF, CR = b'"\n\r'


class Irregular(Exception):
    """The file does not keep to CSV's rules, or may not mean them."""


@dataclass(frozen=True)
class Block:
    data: bytes
    offset: int  # in the file
    rows: np.ndarray  # of its records, as a spreadsheet numbers them; a blank row is no record
    bounds: np.ndarray  # (records, cells + 1): where each cell begins in `data`, and the next would
    lengths: np.ndarray  # (records, cells): in bytes, without the quotes around a cell
    empty: int  # blank rows
    doubtful: list[list[tuple[bytes, ...]]]  # by column, the lines of each record that could be several rows


def blocks(path: Path, separator: str, width: int) -> Iterator[Block]:
    with path.open("rb") as file:
        offset = file.seek(len(codecs.BOM_UTF8) * file.read(3).startswith(codecs.BOM_UTF8))
        row, seen, doubtful = 1, [set[bytes]() for _ in range(width)], []
        while data := file.read(BLOCK_BYTES) + file.readline():
            rest, open_quote = list[bytes](), data.count(QUOTE) % 2
            while open_quote and len(rest) < MOST_LINES and (line := file.readline()):
                rest.append(line)
                open_quote ^= line.count(QUOTE) % 2
            yield (block := _block(data + b"".join(rest), offset, row, ord(separator), seen))
            offset, row = offset + len(block.data), row + len(block.rows) + block.empty
            doubtful += block.doubtful
    if any(any(map(set.issuperset, seen, columns)) for columns in doubtful):
        raise Irregular  # each line has what may be a label, so two stray quotes may have swallowed rows


def _block(data: bytes, offset: int, row: int, separator: int, seen: list[set[bytes]]) -> Block:
    """`seen` has each column's short cells, which may be labels, and gains more."""
    width = len(seen)
    data.decode()
    codes = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", dtype=np.uint8)
    quotes, marks, breaks, returns = (np.flatnonzero(codes == one) for one in (QUOTE, separator, LF, CR))

    def outside(places: np.ndarray) -> np.ndarray:
        return places[np.searchsorted(quotes, places) % 2 == 0]

    opened = np.isin(codes[quotes[::2] - 1], [separator, LF, QUOTE]).all()
    closed = np.isin(codes[quotes[1::2] + 1], [separator, LF, CR, QUOTE]).all()
    if len(quotes) % 2 or not (opened and closed and (codes[outside(returns) + 1] == LF).all()):
        raise Irregular
    ends, dividers = outside(breaks), outside(marks)
    starts = np.append(0, ends[:-1] + 1)
    ends = ends - (codes[ends - 1] == CR)
    filled = np.flatnonzero(ends > starts)
    starts, ends = starts[filled], ends[filled]
    if (np.diff(np.searchsorted(dividers, ends), prepend=0) != width - 1).any():
        raise Irregular
    bounds = np.column_stack([starts, dividers.reshape(len(starts), width - 1) + 1, ends + 1])
    first_break = breaks[np.searchsorted(breaks, starts)]
    like_a_row = np.searchsorted(marks, first_break) - np.searchsorted(marks, starts) == width - 1
    single = bounds[first_break >= ends]
    for at, own in enumerate(seen):
        if len(own) < MOST_SEEN:
            first, after = single[single[:, at + 1] - single[:, at] < 100, at : at + 2].T
            own.update(map(data.__getitem__, map(slice, first.tolist(), (after - 1).tolist())))
    doubtful = []
    for start, *_, end in bounds[like_a_row & (first_break < ends)].tolist():
        lines = [line.split(bytes([separator])) for line in data[start : end - 1].splitlines() if line.strip()]
        if {*map(len, lines)} == {width}:
            doubtful.append([tuple(cell[:100] for cell in cells) for cells in zip(*lines, strict=True)])
    lengths = np.diff(bounds) - 1 - 2 * (codes[bounds[:, :-1]] == QUOTE)
    kept = lengths.any(axis=1)
    blank = len(outside(breaks)) - int(kept.sum())
    return Block(data, offset, (row + filled)[kept], bounds[kept], lengths[kept], blank, doubtful)
