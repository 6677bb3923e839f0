"""From a grid to the texts and labels of its usable rows."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from explainer.core import limits
from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.texts.reading.columns import Columns
from explainer.texts.reading.grid import (
    SEVERAL,
    Grid,
    ReadOptions,
    Record,
    column,
    filled,
    is_categorical,
    is_number,
    key,
    spread,
    usual_width,
)
from explainer.texts.reading.header import find_header
from explainer.texts.reading.label_cells import from_column, from_flags, tidy_label
from explainer.texts.reading.names import LABEL_WORDS, suggests
from explainer.texts.reading.sources import load


@dataclass(frozen=True)
class Table:
    source: str  # the file's name; empty for data in memory
    form: str  # how it was read, in words
    columns: list[str]
    text_column: str
    label_columns: list[str]  # none, one of labels, or several of 0 and 1
    id_column: str | None
    rows: list[int]  # in a file, as a spreadsheet numbers them; in memory, the position from 0
    texts: list[str]
    labels: list[tuple[str, ...]] | None  # each text's; labels that differ only in case or spacing are spelt alike
    ids: list[str] | None
    label_names: Mapping[str, str]  # what numbered labels mean, where the source says
    skipped: dict[str, int]  # by reason
    warnings: list[Note] = field(default_factory=list)  # where the reading may not be what the user meant

    @cached_property
    def label_counts(self) -> dict[str, int]:
        flags = dict.fromkeys(self.label_columns if len(self.label_columns) > 1 else (), 0)
        return flags | dict(Counter(label for labels in self.labels or () for label in labels).most_common())

    @property
    def notes(self) -> list[Note]:
        """What the reader left out, and its warnings."""
        return [*skipped_notes(self.skipped), *self.warnings]

    def describe(self, limit: int | None) -> dict[str, Any]:
        """What `explainer inspect` prints."""

        def label(index: int) -> str | None:
            return None if self.labels is None else ",".join(self.labels[index])

        return {
            "format": self.form,
            "rows": len(self.texts),
            "columns": self.columns,
            "text_column": self.text_column,
            "label_column": ",".join(self.label_columns) or None,
            "labels": self.label_counts,
            "skipped": self.skipped,
            "preview": [
                {"row": self.rows[i], "text": text, "label": label(i)} for i, text in enumerate(self.texts[:limit])
            ],
        }


def skipped_notes(skipped: Mapping[str, int]) -> list[Note]:
    return [Note("skipped", {"rows": count, "reason": reason}) for reason, count in skipped.items()]


def read_table(data: Any, options: ReadOptions | None = None) -> Table:
    options = options or ReadOptions()
    source = Path(data).name if isinstance(data, str | os.PathLike) else ""
    grid = load(data, options)
    skipped = Counter(grid.skipped)
    names, body, form = _body(grid, options, skipped)
    if not body:
        raise _no_texts(source, skipped)

    even = [record for record in body if len(record[1]) == len(names)] or body
    columns = Columns(names, [column(spread(even), index) for index in range(len(names))])
    text = columns.text(options)
    labels = columns.labels(text, options)
    identity = None if options.id_column is None else columns.find(options.id_column)
    label_names = _label_names(grid, columns, even, labels)

    kept = []
    for row, cells in _fitted(body, len(names), text, labels, grid.separator, skipped):
        if len(cells[text]) > limits.MAX_TEXT_CHARACTERS:
            raise ExplainerError(
                f"The text in row {row} is over the limit of {limits.MAX_TEXT_CHARACTERS:,} characters. Shorten it: "
                "a model reads only a text's beginning."
            )
        if cells[text].strip():
            kept.append((row, cells))
        else:
            skipped["no text"] += 1
    if len(labels) == 1:
        found = from_column(column(kept, labels[0]), [number for number, name in label_names.items() if not name])
    else:
        found = [from_flags(row, [cells[i] for i in labels], [names[i] for i in labels]) for row, cells in kept]
    labelled = any(own is not None for own in found)
    if labelled:
        skipped["no label"] += found.count(None)
        kept = [record for record, own in zip(kept, found, strict=True) if own is not None]
    if not kept:
        raise _no_texts(source, skipped)
    return Table(
        source=source,
        form=form,
        columns=names,
        text_column=names[text],
        label_columns=[names[index] for index in labels if labelled],
        id_column=None if identity is None else names[identity],
        rows=[row for row, _ in kept],
        texts=[cells[text].replace(SEVERAL, " ") for _, cells in kept],
        labels=[own for own in found if own is not None] if labelled else None,
        ids=None if identity is None else [cells[identity] for _, cells in kept],
        label_names={number: name for number, name in label_names.items() if name},
        skipped=dict(+skipped),
    )


def _no_texts(source: str, skipped: Counter[str]) -> ExplainerError:
    reasons = "; ".join(f"{reason}: {count}" for reason, count in (+skipped).items())
    why = f" (skipped: {reasons})" if reasons else ""
    return ExplainerError(f"{source or 'The data'} has no row with a text{why}. Give a table with one text a row.")


def _body(grid: Grid, options: ReadOptions, skipped: Counter[str]) -> tuple[list[str], list[Record], str]:
    """The columns' names, the records below them, and how they were read."""
    records = [record for record in grid.records if filled(record[1])]
    skipped["blank row"] += len(grid.records) - len(records)
    if grid.names is not None or not records:
        return grid.names or [], records, grid.form
    start, has_header = find_header(records, options)
    skipped["title above the table"] += start
    if has_header:
        header, below = records[start][1], records[start + 1 :]
        body = [record for record in below if record[1] != header]
        skipped["repeated header"] += len(below) - len(body)
        if grid.separator and _has_row_names(header, body):
            header = ["", *header]
    else:
        body = records[start:]
        header = [""] * _width(body, grid.separator)
    names = [name.strip() or f"column {number}" for number, name in enumerate(header, 1)]
    return names, body, grid.form + ("" if has_header else ", no header")


def _has_row_names(header: list[str], body: Sequence[Record]) -> bool:
    """R writes a row's number before it, and gives that column no name."""
    return bool(body) and all(len(cells) == len(header) + 1 and is_number(cells[0]) and cells[-1] for _, cells in body)


def _width(body: Sequence[Record], separator: str) -> int:
    """Without a header. Where texts hold unquoted separators, the narrowest rows are the true ones."""
    usual = usual_width(body)
    uneven = sum(len(cells) != usual for _, cells in body) > 0.2 * len(body)
    return min((len(cells) for _, cells in body if len(cells) > 1), default=1) if uneven and separator else usual


def _fitted(
    body: Sequence[Record], width: int, text: int, labels: Sequence[int], separator: str, skipped: Counter[str]
) -> Iterable[Record]:
    """Records of the table's width. Surplus cells are the rest of a text with unquoted separators, or a note."""
    known = {index: {key(cells[index]) for _, cells in body if len(cells) == width} for index in labels}
    joined = {row: _join_text(cells, width, text, separator) for row, cells in body if filled(cells[width:])}
    for index in labels:
        if is_categorical(found := [cells[index] for cells in joined.values()]) and len(found) > 5:
            known[index] |= set(map(key, found)) if len(found) > len(body) / 2 else set()

    def labelled(cells: list[str]) -> bool:
        return all(key(cells[index]) in known[index] for index in labels)

    for row, cells in body:
        # A label after the text shows where that ends. Without one, a finished sentence does.
        ended = row in joined and (max(labels, default=0) > text or re.search(r"[.!?]$", cells[text]))
        if row not in joined or (ended and labelled(cells) and not cells[width].startswith(" ")):
            yield row, (cells + [""] * width)[:width]
        elif separator and labelled(joined[row]):
            yield row, joined[row]
        else:
            skipped["more cells than the header"] += 1


def _join_text(cells: list[str], width: int, text: int, separator: str) -> list[str]:
    end = text + 1 + len(cells) - width
    return [*cells[:text], separator.join(cells[text:end]), *cells[end:]]


def _label_names(grid: Grid, columns: Columns, records: Sequence[Record], labels: Sequence[int]) -> Mapping[str, str]:
    """From the source's own description, or from a column such as `label_text` beside the numbers."""
    if len(labels) != 1:
        return {}
    (own,) = labels
    if columns.names[own] in grid.value_names or not all(map(is_number, filled(columns.values[own]))):
        return grid.value_names.get(columns.names[own], {})
    for other, name in enumerate(columns.names):
        if other != own and suggests(name, LABEL_WORDS) and columns.twins(own, other):
            return dict(zip(map(tidy_label, column(records, own)), map(str.strip, column(records, other)), strict=True))
    return {}
