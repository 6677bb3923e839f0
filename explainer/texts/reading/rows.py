"""One pass over a grid, which finds the rows that have a text. It keeps a few numbers a row, as files may be large."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from explainer.core import limits
from explainer.core.errors import ExplainerError
from explainer.texts import pairs
from explainer.texts.reading.grid import DISPUTED, SEVERAL, Grid, filled, is_categorical, is_structure, key


@dataclass(frozen=True)
class Layout:
    """The positions of a table's columns, by what they hold."""

    first: list[int]  # the text, or the parts that are joined into it
    second: list[int]  # the second text of a pair
    labels: list[int]
    label_names: list[int]  # what numbered labels mean
    identity: list[int]
    split: list[int]

    def text_of(self, cells: Sequence[str]) -> str:
        """Empty if the row has no text, or only one of a pair."""
        if len(self.first) == 1 and not self.second:  # the usual case, kept quick for millions of rows
            return "" if (text := cells[self.first[0]].replace(SEVERAL, " ")).isspace() else text
        first, second = (" ".join(filled(cells[at] for at in side)) for side in (self.first, self.second))
        text = first if not self.second else pairs.joined(first, second) if first and second else ""
        return text.replace(SEVERAL, " ")


@dataclass(frozen=True)
class Rows:
    numbers: np.ndarray  # (records,): each one's row, as the user counts them
    group_of: np.ndarray  # (records,); −1 where a record is not usable
    groups: list[tuple[str, ...]]  # the different cells of the label, label name and split columns
    first_rows: list[int]  # the number of each group's first row
    disputed: list[int]  # the numbers of the rows whose annotators disagree
    characters: int  # of all texts
    cells_at: Callable[[int], list[str]]  # by a record's position

    def among(self, groups: Iterable[int]) -> np.ndarray:
        """(records,) booleans: whether each record is in one of these groups."""
        return np.isin(range(len(self.groups) + 1), list(groups))[self.group_of]


def usable_rows(grid: Grid, layout: Layout, skipped: Counter[str]) -> Rows:
    """The other rows are counted in `skipped`, by reason."""
    width, grouped = len(grid.names or ()), [*layout.labels, *layout.label_names, *layout.split]
    numbers, group_of = array("i", [0]) * len(grid.records), array("i", [-1]) * len(grid.records)
    groups: dict[tuple[str, ...], int] = {}
    first_rows, disputed, characters, mended = [], [], 0, dict[int, list[str]]()

    def fitted() -> Iterator[tuple[int, int, list[str]]]:
        too_wide = {}
        for position, row, cells in grid.body(skipped):
            if len(cells) <= width or not filled(cells[width:]):
                yield position, row, cells if len(cells) >= width else cells + [""] * width
            else:
                too_wide[position], numbers[position] = cells, row
        mended.update(_narrowed(too_wide, grid, layout, list(groups)))
        skipped["more cells than the header"] += len(too_wide) - len(mended)
        yield from ((position, numbers[position], cells) for position, cells in mended.items())

    for position, row, cells in fitted():
        text, group = layout.text_of(cells), tuple([cells[index] for index in grouped])
        if len(text) > limits.MAX_TEXT_CHARACTERS:
            cause = f"The text in row {row} is over the limit of {limits.MAX_TEXT_CHARACTERS:,} characters."
            raise ExplainerError(f"{cause} Shorten it: a model reads only a text's beginning.")
        if not text:
            skipped["not both texts" if layout.second else "no text"] += 1
        elif DISPUTED in group:
            skipped["annotators disagree"] += 1
            disputed.append(row)
        elif (("{" in text or "[" in text) and any(is_structure(cells[at]) for at in layout.first + layout.second)) or (
            group not in groups and any(map(is_structure, group))
        ):
            skipped["a structure in place of a text or label"] += 1
        else:
            if group not in groups:
                groups[group] = len(groups)
                first_rows.append(row)
            numbers[position], group_of[position] = row, groups[group]
            characters += len(text)

    def cells_at(position: int) -> list[str]:
        return mended.get(position) or grid.records[position][1] + [""] * width

    return Rows(np.asarray(numbers), np.asarray(group_of), list(groups), first_rows, disputed, characters, cells_at)


def _narrowed(
    too_wide: dict[int, list[str]], grid: Grid, layout: Layout, groups: Sequence[tuple[str, ...]]
) -> Iterator[tuple[int, list[str]]]:
    """Surplus cells are the rest of a text with unquoted separators, or a note. A known label tells which."""
    width, text = len(grid.names or ()), max(layout.first + layout.second)
    joined = {}
    for position, cells in too_wide.items():
        end = text + 1 + len(cells) - width
        joined[position] = [*cells[:text], grid.separator.join(cells[text:end]), *cells[end:]]
    known = {index: {key(group[at]) for group in groups} for at, index in enumerate(layout.labels)}
    for index in layout.labels if len(joined) > max(5, (len(grid.records) - grid.start) / 2) else ():
        if is_categorical(labels := [cells[index] for cells in joined.values()]):
            known[index] |= set(map(key, labels))

    def is_labelled(cells: list[str]) -> bool:
        return all(key(cells[index]) in known[index] for index in layout.labels)

    for position, cells in too_wide.items():
        # A label after the text shows where the text ends. Without one, a finished sentence does.
        ended = max(layout.labels, default=0) > text or cells[text].endswith((".", "!", "?"))
        if ended and is_labelled(cells) and not cells[width].startswith(" "):
            yield position, cells[:width]
        elif grid.separator and is_labelled(joined[position]):
            yield position, joined[position]
