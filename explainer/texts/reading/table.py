"""From a grid to the texts and labels of its usable rows."""

import os
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from explainer.core import limits
from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.texts import pairs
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
    is_structure,
    key,
    spread,
    usual_width,
)
from explainer.texts.reading.header import find_header
from explainer.texts.reading.label_cells import from_column, from_flags, tidy_label
from explainer.texts.reading.large import Derived, FileRecords
from explainer.texts.reading.names import LABEL_WORDS, suggests
from explainer.texts.reading.sources import load
from explainer.texts.reading.surveys import from_survey
from explainer.texts.reading.tools import from_tool


@dataclass(frozen=True)
class Table:
    source: str  # the file's name; empty for data in memory
    form: str  # how it was read, in words
    columns: list[str]
    text_column: str  # "a,b" where several are joined
    label_columns: list[str]  # none, one of labels, or several of 0 and 1
    id_column: str | None
    rows: Sequence[int]  # in a file, as a spreadsheet numbers them; in memory, the position from 0
    texts: Sequence[str]  # of a large file, they stay on the disk
    labels: list[tuple[str, ...]] | None  # each text's; labels that differ only in case or spacing are spelt alike
    ids: Sequence[str] | None
    label_names: Mapping[str, str]  # what numbered labels mean, where the source says
    skipped: dict[str, int]  # by reason
    warnings: list[Note] = field(default_factory=list)  # where the reading may not be what the user meant
    pair_column: str | None = None  # if it is given, each text is a pair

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
            return None if self.labels is None else ",".join(map(named, self.labels[index]))

        def named(label: str) -> str:
            return self.label_names.get(label, label)

        return {
            "format": self.form,
            "rows": len(self.texts),
            "columns": self.columns,
            "text_column": self.text_column,
            **({"pair_column": self.pair_column} if self.pair_column else {}),
            "label_column": ",".join(self.label_columns) or None,
            "labels": {named(label): count for label, count in self.label_counts.items()},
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
    grid = from_tool(_with_names(load(data, options), options))
    names, body, skipped = grid.names or [], grid.records, Counter(grid.skipped)
    if not body:
        raise _no_texts(source, skipped)
    if options.text_column is None:
        options = replace(options, text_column=grid.text_column)

    on_disk = isinstance(body, FileRecords)
    even = body if on_disk else [record for record in body if len(record[1]) == len(names)] or body
    sample = list(spread(even))
    columns = Columns(names, [column(sample, index) for index in range(len(names))], grid.aside)
    first, second = columns.texts(options), columns.pair(options)
    texts = first + second
    labels = columns.labels(texts, options, grid.label_columns)
    identity = columns.identity(options)
    label_names = _label_names(grid, columns, even, labels)
    warnings = list(grid.warnings)
    if unused := columns.other_texts([*texts, *labels, *identity]):
        used = [names[index] for index in texts]
        joined = [name for name in names if name in (*used[: len(first)], unused[0])]
        warnings.append(Note("unused_text", {"used": used, "unused": unused, "joined": joined}))

    def text_of(cells: Sequence[str]) -> str:
        sides = [" ".join(filled(cells[index] for index in own)).replace(SEVERAL, " ") for own in (first, second)]
        return sides[0] if not second else pairs.joined(*sides) if all(sides) else ""

    if isinstance(body, FileRecords):
        usable, label_cells = body.glance(texts, labels)
    else:
        body = list(_fitted(body, len(names), max(texts), labels, grid.separator, skipped))
        usable, label_cells = np.zeros(len(body), dtype=bool), [tuple(cells[i] for i in labels) for _, cells in body]
    doubtful = np.flatnonzero(~usable)
    for at, (row, cells) in zip(doubtful, body[doubtful] if isinstance(body, FileRecords) else body, strict=True):
        if len(text := text_of(cells)) > limits.MAX_TEXT_CHARACTERS:
            raise ExplainerError(
                f"The text in row {row} is over the limit of {limits.MAX_TEXT_CHARACTERS:,} characters. Shorten it: "
                "a model reads only a text's beginning."
            )
        if not text:
            skipped["blank row" if not filled(cells) else "not both texts" if second else "no text"] += 1
        elif any(is_structure(cells[index]) for index in (*texts, *labels)):
            skipped["a structure in place of a text or label"] += 1
        else:
            usable[at] = True
    rows = (body.places[:, 0] if isinstance(body, FileRecords) else np.array([row for row, _ in body], dtype=int))[
        usable
    ]
    label_cells = list(compress(label_cells, usable.tolist()))
    if len(labels) == 1:
        found = from_column(
            [cell for (cell,) in label_cells], [number for number, name in label_names.items() if not name]
        )
    else:
        found = [from_flags(row, own, [names[i] for i in labels]) for row, own in zip(rows, label_cells, strict=True)]
    labelled = any(own is not None for own in found)
    skipped["no label"] += found.count(None) * labelled
    kept = np.array([own is not None or not labelled for own in found], dtype=bool)
    if not kept.any():
        raise _no_texts(source, skipped)

    def of_kept(value: Callable[[list[str]], str]) -> Sequence[str]:
        positions = np.flatnonzero(usable)[kept]
        return (
            Derived(body[positions], value)
            if isinstance(body, FileRecords)
            else [value(body[at][1]) for at in positions]
        )

    return Table(
        source=source,
        form=grid.form,
        columns=names,
        text_column=",".join(names[index] for index in first),
        label_columns=[names[index] for index in labels if labelled],
        id_column=names[identity[0]] if identity else None,
        rows=array("i", rows[kept].tobytes()) if on_disk else rows[kept].tolist(),
        texts=of_kept(text_of),
        labels=[own for own in found if own is not None] if labelled else None,
        ids=of_kept(itemgetter(identity[0])) if identity else None,
        label_names={number: name for number, name in label_names.items() if name},
        skipped=dict(+skipped),
        warnings=warnings,
        pair_column=names[second[0]] if second else None,
    )


def _no_texts(source: str, skipped: Counter[str]) -> ExplainerError:
    reasons = "; ".join(f"{reason}: {count}" for reason, count in (+skipped).items())
    why = f" (skipped: {reasons})" if reasons else ""
    return ExplainerError(f"{source or 'The data'} has no row with a text{why}. Give a table with one text a row.")


def _with_names(grid: Grid, options: ReadOptions) -> Grid:
    """The grid with its columns' names, and only the filled records below them."""
    on_disk, skipped = isinstance(grid.records, FileRecords), Counter(grid.skipped)
    records = grid.records if on_disk else [record for record in grid.records if filled(record[1])]
    skipped["blank row"] += len(grid.records) - len(records)
    grid = replace(grid, records=records, skipped=skipped)
    if grid.names is not None or not records:
        return grid
    if options.header is not False and (survey := from_survey(grid)):
        return survey
    start, has_header = find_header(records, options)
    skipped["title above the table"] += start
    if has_header:
        header, below = records[start][1], records[start + 1 :]
        body = below if on_disk and not start else [record for record in below if record[1] != header]
        skipped["repeated header"] += len(below) - len(body)
        if grid.separator and _has_row_names(header, body):
            header = ["", *header]
    else:
        body = records[start:]
        header = [""] * _width(body, grid.separator)
    names = [name.strip() or f"column {number}" for number, name in enumerate(header, 1)]
    return replace(grid, form=grid.form + ("" if has_header else ", no header"), records=body, names=names)


def _has_row_names(header: list[str], body: Sequence[Record]) -> bool:
    """R writes a row's number before it, and gives that column no name."""
    return bool(body) and all(len(cells) == len(header) + 1 and is_number(cells[0]) and cells[-1] for _, cells in body)


def _width(body: Sequence[Record], separator: str) -> int:
    """Without a header. Where texts hold unquoted separators, the narrowest rows are the true ones."""
    if isinstance(body, FileRecords):
        return len(body[0][1])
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
        ended = row in joined and (max(labels, default=0) > text or cells[text].endswith((".", "!", "?")))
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
