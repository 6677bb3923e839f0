"""CSV, TSV and plain lines: finding the separator, and splitting without being misled by stray quotes."""

import codecs
import csv
import io
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate, islice, pairwise
from typing import Any

from explainer.core.errors import Cure, ExplainerError
from explainer.texts.reading.cells import column, has_labels, is_categorical, usual_width
from explainer.texts.reading.grid import Grid, Lazy, ReadOptions, Record, filled, is_number, spread
from explainer.texts.reading.header import stated_header

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma"}  # the rarest in prose first
_SAMPLE_LINES = 2000
_PREAMBLE = re.compile(b"(?:" + codecs.BOM_UTF8 + rb')?(?:"?sep=(.)"?[ \t]*(?:\r\n?|\n))?')  # Excel shows it as no row

# A label set off by a space or an @, in a form that no sentence begins or ends with.
_CODED = [
    re.compile(r"(?P<label>-?\d{1,3}|[A-Z]+:[a-z]+) (?P<text>.+)", re.DOTALL),
    re.compile(r"(?P<text>.+?)(?: ?@(?=\w+$)| (?=-?\d{1,3}$))(?P<label>-?\w+)", re.DOTALL),
]


def lines_of(content: bytes, start: int = 0, encoding: str = "utf-8") -> Iterator[str]:
    """The lines from a byte on, with their endings. Only CR and LF end a line: U+0085 occurs inside texts."""
    (file := io.BytesIO(content)).seek(start)
    return io.TextIOWrapper(file, encoding, newline="")


class Records(Lazy[Record]):
    """The records of UTF-8 content, numbered as a spreadsheet would, and parsed when they are asked for.

    A quote that does not follow CSV's rules is part of the text. The separator "" gives whole lines.
    """

    def __init__(self, content: bytes, start: int, separator: str) -> None:
        self._content, self._separator = content, separator
        first_lines = islice(lines_of(content, start), 200)
        unquoted = [re.sub('"[^"]*"', '"', line.rstrip()) for line in first_lines if separator and separator in line]
        followers = {cell[:1] for line in unquoted for cell in line.split(separator)[1:]}
        self.padded = len(unquoted) > 1 and followers - {'"'} == {" "}  # the space belongs to the separator
        # The first byte of each line, and the end. In Latin-1 a line is as long as its bytes.
        line_lengths = map(len, lines_of(content, start, "latin-1"))
        self._bounds = line_bounds = array("I", accumulate(line_lengths, initial=start))
        self._quoted = self._regular = bool(separator)  # regular: the csv module can read it in one go
        if self._quoted and b'"' in content:
            self._bounds, multiline = self._record_bounds(line_bounds)
            if swallowed := set(self._swallowed_lines(multiline)):
                self._bounds, self._regular = array("I", sorted({*self._bounds, *swallowed})), False
            if self._quotes_are_text():
                self._bounds, self._quoted, self._regular = line_bounds, False, False
        super().__init__(range(len(self._bounds) - 1), lambda index: (index + 1, self._cells(self._written(index))))

    def __iter__(self) -> Iterator[Record]:
        if not self._regular:
            return super().__iter__()
        return enumerate(self._reader(lines_of(self._content, self._bounds[0])), 1)

    def _reader(self, lines: Iterable[str], escape: str | None = None) -> Any:
        return csv.reader(
            lines, delimiter=self._separator, skipinitialspace=self.padded, escapechar=escape, strict=True
        )

    def _written(self, position: int) -> str:
        return self._content[self._bounds[position] : self._bounds[position + 1]].decode()

    def _cells(self, written: str) -> list[str]:
        if self._quoted and '"' in written:
            for escape in (None, "\\") if '\\"' in written else (None,):
                with suppress(csv.Error):
                    return next(self._reader([written], escape))
        return self._split_plainly(written)

    def _split_plainly(self, line: str) -> list[str]:
        cells = line.rstrip("\r\n").split(self._separator or "\n")
        return [cell.lstrip(" ") for cell in cells] if self.padded else cells

    def _record_bounds(self, line_bounds: Sequence[int]) -> tuple["array[int]", set[int]]:
        """The first byte of each record, and the end; and the positions of the records that have several lines."""
        bounds, multiline, line = array("I"), set(), 0
        while line < len(line_bounds) - 1:
            first_line, reader = line, self._reader(lines_of(self._content, line_bounds[line]))
            try:
                for _ in reader:
                    if (end := first_line + reader.line_num) > line + 1:
                        multiline.add(len(bounds))
                    bounds.append(line_bounds[line])
                    line = end
            except csv.Error:  # backslashed quotes; or else a stray one, which leaves its line a record
                self._regular, line_count = False, 1
                if b'\\"' in self._content[line_bounds[line] : line_bounds[line + 1]]:
                    with suppress(csv.Error):
                        next(reader := self._reader(lines_of(self._content, line_bounds[line]), "\\"))
                        line_count = reader.line_num
                bounds.append(line_bounds[line])
                line += line_count
        bounds.append(line_bounds[-1])
        return bounds, multiline

    def _swallowed_lines(self, multiline: set[int]) -> Iterator[int]:
        """The first byte of each line that two stray quotes joined into a text: lines that each have a known label."""

        def ordinary(positions: Iterable[int]) -> Iterator[Record]:
            records = ((index, self._cells(self._written(index))) for index in positions if index not in multiline)
            return (record for record in records if len(record[1]) > 1)

        @cache
        def known(index: int) -> set[str]:
            return {cell for _, cells in ordinary(everywhere) for cell in cells[index : index + 1]}

        everywhere = range(len(self._bounds) - 1)
        width = usual_width(sample) if multiline and (sample := list(ordinary(spread(everywhere)))) else 0
        label_columns = [index for index in range(width) if is_categorical(column(sample[1:] or sample, index))]
        for position in multiline if label_columns else ():
            lines = self._written(position).encode().splitlines(keepends=True)
            rows = [self._split_plainly(line.decode()) for line in lines if line.strip()]
            if {*map(len, rows)} == {width} and all(
                cells[index] in known(index) for cells in rows for index in label_columns
            ):
                yield from accumulate(map(len, lines), initial=self._bounds[position])

    def _quotes_are_text(self) -> bool:
        """Whether the file's writer knew no quoting: some cells hold bare quotes, and none is quoted out of need."""
        bare = False
        for start, end in pairwise(self._bounds):
            if b'"' in (written := self._content[start:end]):
                cells, plain = self._cells(written.decode()), self._split_plainly(written.decode())
                needed = len(plain) != len(cells) or (plain != cells and any('"' in cell for cell in cells))
                if needed or len(written.splitlines()) > 1:
                    return False
                bare = bare or plain == cells
        return bare


def from_text(content: bytes, name: str, options: ReadOptions) -> Grid:
    csv.field_size_limit(2**31 - 1)  # the limit on a text's length has a message of its own
    separator, preamble = _chosen(options.separator), _PREAMBLE.match(content)
    start, hint = (preamble.end(), preamble[1]) if preamble else (0, None)
    if separator is None:
        sample = "".join(islice(lines_of(content, start), _SAMPLE_LINES)).encode()
        evidence = {mark: _evidence(Records(sample, 0, mark), mark, options) for mark in SEPARATORS}
        best = max(evidence, key=evidence.__getitem__)
        separator = hint.decode() if hint else best if evidence[best] else ""
    if not separator:  # in a CSV file even a single column may be quoted; in a text file, quotes are text
        records = Records(content, start, "\0" if name.lower().endswith((".csv", ".tsv")) else "")
        return (_with_codes(records) if options.separator is None else None) or Grid("one text a line", records)
    records, form = Records(content, start, separator), f"separated by {SEPARATORS.get(separator, repr(separator))}"
    return Grid(form, records, separator=f"{separator} " if records.padded else separator)


def _chosen(separator: str | None) -> str | None:
    spelt = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "none": ""}
    if separator is None or separator in spelt:
        return separator and spelt[separator]
    if len(separator) != 1 or separator in '"\r\n':
        cure = Cure("separator", "Give --separator one character, 'tab' or 'none'.")
        raise ExplainerError(f"{separator!r} cannot be a separator.", cure)
    return separator


def _evidence(sample: Iterable[Record], separator: str, options: ReadOptions) -> float:
    """How much the records look like a table, from 0 to 4. Even widths are not enough: sentences have commas too."""
    records = [record for record in sample if filled(record[1])]
    wide = [record for record in records if len(record[1]) > 1]
    if not wide:
        return 0
    header = stated_header(records, options)
    if header is not None and len(records[header][1]) > 1:
        return 4
    if header == 0 and not any(is_categorical(column(wide, index)) for index in (0, 1)):
        return 0  # a single column under its name
    width = usual_width(wide)
    even = [record for record in wide if len(record[1]) == width]
    columns = [column(even[1:] or even, index) for index in range(width)]
    coded = any(is_categorical(cells) or all(map(is_number, cells)) for cells in columns)
    share = len(even) / (len(records) - min(records.index(wide[0]), 5))  # a title does not count against it
    named = all(re.fullmatch(r"\w*", cell) for cell in even[0][1])
    if share >= 0.7 and len(even) >= min(len(records), 2) and (coded or named or separator in "\t|"):
        return 1 + share + coded
    return float(len(wide) >= max(0.9 * len(records), 6) and has_labels(wide))  # texts with unquoted separators


def _with_codes(records: Sequence[Record]) -> Grid | None:
    """A grid of texts and labels, if every line has a label at the same end."""
    for pattern in _CODED:
        if all(pattern.fullmatch(cells[0].strip()) for _, cells in records if filled(cells)):
            matches = ((row, pattern.fullmatch("".join(cells[:1]).strip())) for row, cells in records)
            coded = [(row, [match["text"], match["label"]] if match else []) for row, match in matches]
            if len(labels := filled(column(coded, 1))) > 5 and is_categorical(labels):
                return Grid("a text and its label on each line", coded, ["text", "label"])
    return None
