"""From a grid to the texts and labels of its usable rows."""

import os
from array import array
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse, islice, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

import numpy as np

from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.texts.reading.columns import Columns
from explainer.texts.reading.grid import Grid, Lazy, ReadOptions, row_warnings
from explainer.texts.reading.header import with_names
from explainer.texts.reading.label_cells import Labels, are_shares, from_column, from_flags, tidy_label
from explainer.texts.reading.rows import Layout, Rows, usable_rows
from explainer.texts.reading.sources import load
from explainer.texts.reading.splits import chosen_splits, role
from explainer.texts.reading.tools import from_tool

_LISTED_CHARACTERS = 8_000_000  # more texts than this are parsed when they are asked for, which saves memory


@dataclass(frozen=True)
class Table:
    source: str  # the file's name; empty for data in memory
    form: str  # how it was read, in words
    columns: list[str]
    text_column: str  # "a,b" where several are joined
    label_columns: list[str]  # none, one of labels, or several of 0 and 1
    id_column: str | None
    rows: Sequence[int]  # in a file, as a spreadsheet numbers them; in memory, the position from 0
    texts: Sequence[str]
    labels: list[tuple[str, ...]] | None  # each text's; labels that differ only in case or spacing are spelt alike
    ids: Sequence[str] | None
    label_names: Mapping[str, str]  # what numbered labels mean, where the source says
    skipped: dict[str, int]  # by reason
    warnings: list[Note] = field(default_factory=list)  # what the reader settled on the user's behalf
    pair_column: str | None = None  # if it is given, each text is a pair
    splits: dict[str, Sequence[int]] = field(default_factory=dict)  # the `rows` of each split

    @cached_property
    def label_counts(self) -> dict[str, int]:
        flags = dict.fromkeys(self.label_columns if len(self.label_columns) > 1 else (), 0)
        return flags | dict(Counter(label for labels in self.labels or () for label in labels).most_common())

    @property
    def notes(self) -> list[Note]:
        """What the reader left out, and its warnings."""
        return [*skipped_notes(self.skipped), *self.warnings]

    def describe(self, limit: int | None) -> dict[str, Any]:
        """What `explainer inspect` prints, with a preview of `limit` rows."""
        named = {label: self.label_names.get(label, label) for label in self.label_counts}
        labels = (",".join(named[label] for label in labels) for labels in self.labels) if self.labels else repeat(None)
        shown = islice(zip(self.rows, self.texts, labels, strict=False), limit)
        return {
            "format": self.form,
            "rows": len(self.texts),
            "columns": self.columns,
            "text_column": self.text_column,
            **({"pair_column": self.pair_column} if self.pair_column else {}),
            "label_column": ",".join(self.label_columns) or None,
            "labels": {named[label]: count for label, count in self.label_counts.items()},
            **({"splits": {name: len(rows) for name, rows in self.splits.items()}} if self.splits else {}),
            "skipped": self.skipped,
            "preview": [{"row": row, "text": text, "label": label} for row, text, label in shown],
        }


def skipped_notes(skipped: Mapping[str, int]) -> list[Note]:
    return [Note("skipped", {"rows": count, "reason": reason}) for reason, count in skipped.items()]


def read_table(
    data: Any, options: ReadOptions | None = None, purpose: Literal["explaining", "training"] = "explaining"
) -> Table:
    """Read a file, a folder or data in memory. For "training", take only the training split, if there are splits."""
    options = options or ReadOptions()
    source = Path(data).name if isinstance(data, str | os.PathLike) else ""
    grid = from_tool(with_names(load(data, options), options))
    names, skipped = grid.names or [], Counter(grid.skipped)
    if not grid.sample:
        raise _no_texts(source, skipped)
    if options.text_column is None:
        options = replace(options, text_column=grid.text_column)
    columns = Columns.of(grid)
    layout = columns.layout(options, grid.label_columns)
    rows = usable_rows(grid, layout, skipped)
    warnings = [*grid.warnings, *columns.unused_texts(layout), *_guessed_encoding(grid, options)]
    warnings += row_warnings("annotators_disagree", rows.disputed)

    # From here on the work is done once for each group of rows that have the same label and split cells.
    split_of = [cells[-1].strip() if layout.split else "" for cells in rows.groups]
    sheet = None if grid.took_sheet or not layout.split else options.sheet
    splits = chosen_splits(dict.fromkeys(split_of), sheet, purpose == "training")
    groups = [group for group, split in enumerate(split_of) if split in splits]
    label_names = _label_names(grid, layout, rows)
    labels_of = _labels(rows, groups, [names[index] for index in layout.labels], label_names, warnings)
    scored = {split_of[group] for group, labels in labels_of.items() if labels != ("-1",)}  # −1 throughout: withheld
    labelled = [group for group in labels_of or groups if not scored or split_of[group] in scored]
    if len(scored) > 1 and not {"test", "validation"} & set(map(role, scored)):
        warnings.append(Note("splits_joined", {"splits": [split for split in splits if split in scored]}))
    taken = rows.among(groups)
    skipped["of another split than " + ", ".join(map(repr, splits))] += int(((rows.group_of >= 0) & ~taken).sum())
    kept = taken & rows.among(labelled)
    skipped["no label"] += int((taken & ~kept).sum())
    if not kept.any():
        raise _no_texts(source, skipped)
    positions, is_large = np.arange(len(kept), dtype=np.int32)[kept], rows.characters > _LISTED_CHARACTERS

    def of_kept(value: Callable[[list[str]], str]) -> Sequence[str]:
        values = Lazy(memoryview(positions), lambda position: value(rows.cells_at(position)))
        return values if is_large else list(values)

    def numbers_of(split: str) -> Sequence[int]:
        return array("i", rows.numbers[rows.among(group for group in labelled if split_of[group] == split)].tobytes())

    kept_groups = memoryview(rows.group_of[kept])
    return Table(
        source=source,
        form=grid.form,
        columns=names,
        text_column=",".join(names[index] for index in layout.first),
        label_columns=[names[index] for index in layout.labels if labels_of],
        id_column=names[layout.identity[0]] if layout.identity else None,
        rows=array("i", rows.numbers[kept].tobytes()) if is_large else rows.numbers[kept].tolist(),
        texts=of_kept(layout.text_of),
        labels=[labels_of[group] for group in kept_groups] if labels_of else None,
        ids=of_kept(itemgetter(*layout.identity)) if layout.identity else None,
        label_names={number: name for number, name in label_names.items() if name},
        skipped=dict(+skipped),
        warnings=warnings,
        pair_column=names[layout.second[0]] if layout.second else None,
        splits={split: numbers for split in splits if layout.split and (numbers := numbers_of(split))},
    )


def _no_texts(source: str, skipped: Counter[str]) -> ExplainerError:
    reasons = "; ".join(f"{reason}: {count}" for reason, count in (+skipped).items())
    why = f" (skipped: {reasons})" if reasons else ""
    return ExplainerError(f"{source or 'The data'} has no row with a text{why}. Give a table with one text a row.")


def _guessed_encoding(grid: Grid, options: ReadOptions) -> list[Note]:
    """A legacy encoding is a guess, so the user is shown the letters that depend on it."""
    if options.encoding or grid.encoding.startswith("utf"):
        return []
    lines = islice(filterfalse(str.isascii, ("".join(cells) for _, cells in grid.records)), 200)
    commonest = "".join(letter for letter, _ in Counter(filterfalse(str.isascii, "".join(lines))).most_common(8))
    return [Note("encoding_guessed", {"encoding": grid.encoding, "letters": commonest})] if commonest else []


def _label_names(grid: Grid, layout: Layout, rows: Rows) -> Mapping[str, str]:
    """What numbered labels mean: by the source's description, or by a column such as `label_text` beside them."""
    if len(layout.labels) != 1:
        return {}
    by_column = {tidy_label(cells[0]): cells[1].strip() for cells in rows.groups if layout.label_names}
    return grid.value_names.get((grid.names or [])[layout.labels[0]], by_column)


def _labels(
    rows: Rows, groups: Sequence[int], columns: Sequence[str], label_names: Mapping[str, str], warnings: list[Note]
) -> dict[int, tuple[str, ...]]:
    """The labels of each of these groups that is labelled. Adds a warning if the cells are shares of raters."""
    cells = {group: rows.groups[group][: len(columns)] for group in groups}
    labels: dict[int, Labels]
    if len(columns) == 1:
        sizes, counts = np.bincount(rows.group_of + 1)[1:], Counter[str]()
        for group, (cell,) in cells.items():
            counts[cell] += int(sizes[group])
        by_cell = from_column(counts, columns[0], [number for number, name in label_names.items() if not name])
        labels = {group: by_cell[cell] for group, (cell,) in cells.items()}
    else:
        labels = {group: from_flags(rows.first_rows[group], flags, columns) for group, flags in cells.items()}
    fewest = 1 if len(columns) > 1 else 2
    if shares := [name for at, name in enumerate(columns) if are_shares((row[at] for row in cells.values()), fewest)]:
        warnings.append(Note("shares_as_labels", {"columns": shares}))
    return {group: group_labels for group, group_labels in labels.items() if group_labels is not None}
