"""CSV, TSV and plain lines: finding the separator, and splitting without being misled by stray quotes."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from explainer.core.errors import Cure, ExplainerError
from explainer.texts.reading.grid import (
    Grid,
    ReadOptions,
    Record,
    column,
    filled,
    is_categorical,
    is_number,
    usual_width,
)
from explainer.texts.reading.header import stated_header

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma"}  # the rarest in prose first
_SAMPLE_LINES = 2000

# A label set off by a space or an @, in a form that no sentence begins or ends with.
_CODED = [
    re.compile(r"(?P<label>-?\d{1,3}|[A-Z]+:[a-z]+) (?P<text>.+)", re.DOTALL),
    re.compile(r"(?P<text>.+?)(?: ?@(?=\w+$)| (?=-?\d{1,3}$))(?P<label>-?\w+)", re.DOTALL),
]

_Part = tuple[list[str], Sequence[str]]  # a record's cells, and its lines


def split_lines(text: str) -> list[str]:
    """With their endings. Only CR and LF end a line: U+0085 and its like occur inside texts."""
    return io.StringIO(text, newline="").readlines()


def from_text(text: str, name: str, options: ReadOptions) -> Grid:
    csv.field_size_limit(2**31 - 1)  # the limit on a text's length has a message of its own
    lines = split_lines(text)
    separator = _chosen(options.separator)
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's hint, which it shows as no row
        lines, separator = lines[1:], stated[1] if separator is None else separator
    if separator is None:
        separator = _detect(lines[:_SAMPLE_LINES], options)
    if not separator:
        records = _single_column(lines, name)
        coded = _with_codes(records) if options.separator is None else None
        return coded or Grid("one text a line", records)
    form = f"separated by {SEPARATORS.get(separator, repr(separator))}"
    return Grid(form, split(lines, separator), separator=separator + " " * _is_padded(lines, separator))


def _chosen(separator: str | None) -> str | None:
    spelt = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "none": ""}
    if separator is None or separator in spelt:
        return separator and spelt[separator]
    if len(separator) != 1 or separator in '"\r\n':
        raise ExplainerError(
            f"{separator!r} cannot be a separator.",
            Cure("separator", "Give --separator one character, 'tab' or 'none'."),
        )
    return separator


def _detect(lines: Sequence[str], options: ReadOptions) -> str:
    """The separator with the best evidence, or "" for a single column."""
    evidence = {mark: _evidence(split(lines, mark), mark, options) for mark in SEPARATORS}
    best = max(evidence, key=evidence.__getitem__)
    return best if evidence[best] else ""


def _evidence(records: list[Record], separator: str, options: ReadOptions) -> float:
    """0 if these records are no table. Commas in plain sentences can look like one, so even widths are not enough."""
    records = [record for record in records if filled(record[1])]
    wide = [record for record in records if len(record[1]) > 1]
    if not wide:
        return 0
    header = stated_header(records, options)
    if header is not None and len(records[header][1]) > 1:
        return 4
    if header is not None and header == 0 and not any(is_categorical(column(wide, index)) for index in (0, 1)):
        return 0  # a single column under its name
    width = usual_width(wide)
    even = [record for record in wide if len(record[1]) == width]
    columns = [column(even[1:] or even, index) for index in range(width)]
    coded = any(is_categorical(cells) or all(map(is_number, cells)) for cells in columns)
    share = len(even) / (len(records) - min(records.index(wide[0]), 5))  # a title does not count against it
    if share >= 0.7 and len(even) >= min(len(records), 2):
        named = all(re.fullmatch(r"\w*", cell) for cell in even[0][1])
        if coded or named or separator in "\t|":
            return 1 + share + coded
    edges = ([cells[edge] for _, cells in wide] for edge in (0, -1))  # texts with unquoted separators, and a label
    return float(len(wide) >= max(0.9 * len(records), 6) and any(map(is_categorical, edges)))


def _is_padded(lines: Sequence[str], separator: str) -> bool:
    """Whether a space follows every separator, and so belongs to it."""
    marked = [re.sub('"[^"]*"', "x", line.rstrip()) for line in lines[:200] if separator in line]
    return len(marked) > 1 and all(line.count(separator) == line.count(f"{separator} ") for line in marked)


def split(lines: Sequence[str], separator: str) -> list[Record]:
    """The records, numbered as a spreadsheet would. A quote that does not follow CSV's rules is part of the text."""
    padded = _is_padded(lines, separator)

    def plain(line: str) -> list[str]:
        cells = line.rstrip("\r\n").split(separator)
        return cells[:1] + [cell.lstrip(" ") for cell in cells[1:]] if padded else cells

    parts: list[_Part] = []
    position = 0
    while position < len(lines):
        quoted = _quoted(lines, position, separator, padded) if '"' in lines[position] else None
        cells, count = quoted or (plain(lines[position]), 1)
        parts.append((cells, lines[position : position + count]))
        position += count
    if len(parts) < len(lines):
        parts = list(_unswallow(parts, plain))
    if _quotes_are_text(parts, plain):
        return [(row, plain(line)) for row, line in enumerate(lines, 1)]
    return [(row, cells) for row, (cells, _) in enumerate(parts, 1)]


def _quoted(lines: Sequence[str], start: int, separator: str, padded: bool) -> tuple[list[str], int] | None:
    """The record that starts at this line and the number of its lines, if its quotes are doubled or backslashed."""
    for escape in (None, "\\") if '\\"' in lines[start] else (None,):
        rest = (lines[at] for at in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=padded, escapechar=escape, strict=True)
        with suppress(csv.Error):
            return next(reader), reader.line_num
    return None


def _unswallow(parts: Sequence[_Part], plain: Callable[[str], list[str]]) -> Iterator[_Part]:
    """Two stray quotes on different lines look like one long text. Its lines are rows if each has a known label."""
    ordinary = [(0, cells) for cells, own in parts if len(own) == 1 and len(cells) > 1]
    width = usual_width(ordinary) if ordinary else 0
    columns = {index: column(ordinary, index) for index in range(width)}
    labels = {index: set(cells) for index, cells in columns.items() if is_categorical(cells[1:] or cells)}

    def is_row(cells: list[str]) -> bool:
        return len(cells) == width and all(cells[index] in known for index, known in labels.items())

    for cells, own in parts:
        if len(own) > 1 and labels and all(is_row(plain(line)) for line in own if line.strip()):
            yield from ((plain(line), [line]) for line in own)
        else:
            yield cells, own


def _quotes_are_text(parts: Sequence[_Part], plain: Callable[[str], list[str]]) -> bool:
    """Whether the file's writer knew no quoting: some cells hold bare quotes, and none is quoted out of need."""
    bare = False
    for cells, own in parts:
        if '"' in own[0]:
            raw = plain(own[0])
            if len(own) > 1 or len(raw) != len(cells) or (raw != cells and any('"' in cell for cell in cells)):
                return False
            bare = bare or raw == cells
    return bare


def _with_codes(records: Sequence[Record]) -> Grid | None:
    """None unless every line has a label at the same end."""
    for pattern in _CODED:
        matches = {row: pattern.fullmatch(cells[0].strip()) for row, cells in records if cells[0].strip()}
        found = {row: [match["text"], match["label"]] for row, match in matches.items() if match}
        if len(found) == len(matches) > 5 and is_categorical([label for _, label in found.values()]):
            return Grid(
                "a text and its label on each line",
                [(row, found.get(row, [])) for row, _ in records],
                ["text", "label"],
            )
    return None


def _single_column(lines: Sequence[str], name: str) -> list[Record]:
    """In a CSV file, even a single column may be quoted. In a text file, quotes are text."""
    if name.lower().endswith((".csv", ".tsv")):
        return split(lines, "\0")
    return [(row, [line.rstrip("\r\n")]) for row, line in enumerate(lines, 1)]
