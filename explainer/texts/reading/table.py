"""From a grid to the texts and labels of its usable rows."""

import os
from array import array
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, filterfalse, islice, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.texts.reading.columns import Columns
from explainer.texts.reading.grid import Grid, Lazy, ReadOptions, row_warnings
from explainer.texts.reading.header import with_names
from explainer.texts.reading.label_cells import are_shares, from_column, from_flags, tidy_label
from explainer.texts.reading.rows import Group, Rows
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
    slice_columns: dict[str, Sequence[str]] = field(default_factory=dict)  # by name: each text's value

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
    skipped = Counter(grid.skipped)
    if not grid.sample:
        raise _no_texts(source, skipped)
    columns = Columns(grid)
    layout = columns.layout(options)
    rows = Rows(grid, layout, skipped)
    warnings = [*grid.warnings, *columns.unused_texts(layout), *_guessed_encoding(grid, options)]
    warnings += row_warnings("annotators_disagree", rows.disputed)

    sizes, sheet = Counter(rows.groups), None if grid.took_sheet or not layout.split else options.sheet
    splits = chosen_splits(dict.fromkeys(group.split for group in sizes), sheet, purpose == "training")
    taken = Counter({group: size for group, size in sizes.items() if group.split in splits})
    skipped["of another split than " + ", ".join(map(repr, splits))] += sizes.total() - taken.total()

    label_columns = [grid.names[index] for index in layout.labels]
    by_column = {tidy_label(group.cells[0]): group.cells[1].strip() for group in sizes if layout.label_names}
    label_names = grid.value_names.get(",".join(label_columns), by_column)
    labels_of = _labels(taken, label_columns, label_names, warnings)
    scored = {group.split for group, labels in labels_of.items() if labels != ("-1",)}  # −1 throughout: withheld
    if len(scored) > 1 and not {"test", "validation"} & set(map(role, scored)):
        warnings.append(Note("splits_joined", {"splits": [split for split in splits if split in scored]}))
    kept = {group for group in labels_of or taken if not scored or group.split in scored}
    skipped["no label"] += sum(size for group, size in taken.items() if group not in kept)
    if not kept:
        raise _no_texts(source, skipped)

    def among(groups: set[Group], values: Sequence[int]) -> Sequence[int]:
        return array("i", compress(values, map(groups.__contains__, rows.groups)))

    def of_kept(value: Callable[[list[str]], str]) -> Sequence[str]:
        values = Lazy(among(kept, rows.positions), lambda position: value(rows.fitted(grid.records[position][1])))
        return values if is_large else list(values)

    is_large = rows.characters > _LISTED_CHARACTERS
    by_split = {split: {group for group in kept if group.split == split} for split in splits if layout.split}
    return Table(
        source=source,
        form=grid.form,
        columns=grid.names,
        text_column=",".join(grid.names[index] for index in layout.first),
        label_columns=label_columns if labels_of else [],
        id_column=grid.names[layout.identity[0]] if layout.identity else None,
        rows=among(kept, rows.numbers) if is_large else list(among(kept, rows.numbers)),
        texts=of_kept(layout.text_of),
        labels=[labels_of[group] for group in rows.groups if group in kept] if labels_of else None,
        ids=of_kept(itemgetter(*layout.identity)) if layout.identity else None,
        label_names={number: name for number, name in label_names.items() if name},
        skipped=dict(+skipped),
        warnings=warnings,
        pair_column=grid.names[layout.second[0]] if layout.second else None,
        splits={split: among(groups, rows.numbers) for split, groups in by_split.items() if groups},
        slice_columns={grid.names[index]: of_kept(itemgetter(index)) for index in layout.slices},
    )


def _no_texts(source: str, skipped: Counter[str]) -> ExplainerError:
    reasons = "; ".join(f"{reason}: {count}" for reason, count in (+skipped).items())
    why = f" (skipped: {reasons})" if reasons else ""
    return ExplainerError(f"{source or 'The data'} has no row with a text{why}. Give a table with one text a row.")


def _guessed_encoding(grid: Grid, options: ReadOptions) -> list[Note]:
    """A warning that shows the letters which depend on a guessed legacy encoding."""
    if options.encoding or grid.encoding.startswith("utf"):
        return []
    lines = islice(filterfalse(str.isascii, ("".join(cells) for _, cells in grid.records)), 200)
    commonest = "".join(letter for letter, _ in Counter(filterfalse(str.isascii, "".join(lines))).most_common(8))
    return [Note("encoding_guessed", {"encoding": grid.encoding, "letters": commonest})] if commonest else []


def _labels(
    sizes: Counter[Group], columns: Sequence[str], label_names: Mapping[str, str], warnings: list[Note]
) -> dict[Group, tuple[str, ...]]:
    """The labels of each group of rows that is labelled. Adds a warning if the cells are shares of raters."""
    if len(columns) == 1:
        counts = Counter(group.cells[0] for group in sizes.elements())
        by_cell = from_column(counts, columns[0], [number for number, name in label_names.items() if not name])
        labels_of = {group: by_cell[group.cells[0]] for group in sizes}
    else:
        labels_of = {group: from_flags(group.first_row, group.cells[: len(columns)], columns) for group in sizes}
    fewest = 1 if len(columns) > 1 else 2
    if shares := [
        name for index, name in enumerate(columns) if are_shares((group.cells[index] for group in sizes), fewest)
    ]:
        warnings.append(Note("shares_as_labels", {"columns": shares}))
    return {group: labels for group, labels in labels_of.items() if labels is not None}
