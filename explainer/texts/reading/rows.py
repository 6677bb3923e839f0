"""One pass over a grid, which finds the rows that have a text. It keeps a few numbers a row, as files may be large."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from explainer.core import limits
from explainer.core.errors import ExplainerError
from explainer.texts import pairs
from explainer.texts.reading.cells import DISPUTED, SEVERAL, is_categorical, is_structure
from explainer.texts.reading.grid import Grid, filled, key


@dataclass(frozen=True)
class Layout:
    """The positions of a table's columns, by what they hold."""

    first: list[int]  # the text, or the parts that are joined into it
    second: list[int]  # the second text of a pair
    labels: list[int]
    label_names: list[int]  # what numbered labels mean
    identity: list[int]
    split: list[int]
    slices: list[int]  # by which errors are sliced

    def text_of(self, cells: Sequence[str]) -> str:
        """A row's text. Empty if the row has none, or only one side of a pair."""
        if len(self.first) == 1 and not self.second:  # the usual case, kept quick for millions of rows
            return "" if (text := cells[self.first[0]].replace(SEVERAL, " ")).isspace() else text
        first, second = (" ".join(filled(cells[index] for index in side)) for side in (self.first, self.second))
        text = first if not self.second else pairs.joined(first, second) if first and second else ""
        return text.replace(SEVERAL, " ")


@dataclass(frozen=True, eq=False)
class Group:
    """Rows that have the same label and split, so that their labels are worked out only once."""

    cells: tuple[str, ...]  # of the label columns, and then of the label names and the split
    split: str
    first_row: int


class Rows:
    """The usable rows of a grid: each one's position, number and group. The others are counted in `skipped`."""

    def __init__(self, grid: Grid, layout: Layout, skipped: Counter[str]) -> None:
        self._grid, self._layout, self._width = grid, layout, len(grid.names)
        self.positions, self.numbers, self.groups = array("i"), array("i"), list[Group]()
        self.disputed: list[int] = []  # the numbers of the rows whose annotators disagree
        self.characters = 0  # of all texts
        grouped, known = [*layout.labels, *layout.label_names, *layout.split], dict[tuple[str, ...], Group]()
        for position, row, written in grid.body(skipped):
            if not (cells := self.fitted(written)):
                skipped["more cells than the header"] += 1
                continue
            text, tags = layout.text_of(cells), tuple([cells[index] for index in grouped])
            if len(text) > limits.MAX_TEXT_CHARACTERS:
                cause = f"The text in row {row} is over the limit of {limits.MAX_TEXT_CHARACTERS:,} characters."
                raise ExplainerError(f"{cause} Shorten it: a model reads only a text's beginning.")
            doubtful = [cells[index] for index in layout.first + layout.second] if "{" in text or "[" in text else []
            if not text:
                skipped["not both texts" if layout.second else "no text"] += 1
            elif DISPUTED in tags:
                skipped["annotators disagree"] += 1
                self.disputed.append(row)
            elif (doubtful or tags not in known) and any(map(is_structure, [*doubtful, *tags])):
                skipped["a structure in place of a text or label"] += 1
            else:
                if tags not in known:
                    known[tags] = Group(tags, tags[-1].strip() if layout.split else "", row)
                self.positions.append(position)
                self.numbers.append(row)
                self.groups.append(known[tags])
                self.characters += len(text)

    def fitted(self, cells: list[str]) -> list[str]:
        """A row with a cell for each column, or [] if its surplus cells cannot be explained.

        Surplus cells are the rest of a text with unquoted separators, or a note. A known label tells which.
        """
        if len(cells) <= self._width or not filled(cells[self._width :]):
            return cells if len(cells) >= self._width else cells + [""] * self._width
        # A label after the text shows where the text ends. Without one, a finished sentence does.
        text = max(self._layout.first + self._layout.second)
        ended = max(self._layout.labels, default=0) > text or cells[text].endswith((".", "!", "?"))
        readings = [cells] if ended and not cells[self._width].startswith(" ") else []
        readings += [self._rejoined(cells)] if self._grid.separator else []
        return next(
            (row for row in readings if all(key(row[index]) in known for index, known in self._known_labels)), []
        )

    def _rejoined(self, cells: list[str]) -> list[str]:
        start = max(self._layout.first + self._layout.second)
        end = start + 1 + len(cells) - self._width
        return [*cells[:start], self._grid.separator.join(cells[start:end]), *cells[end:]]

    @cached_property
    def _known_labels(self) -> list[tuple[int, set[str]]]:
        """Each label column, with its values in rows that fit. If most rows are too wide, theirs may count too."""
        fitting: set[tuple[str, ...]] = set()
        rejoined, indices = list[list[str]](), self._layout.labels
        for _, _, cells in self._grid.body(Counter()):
            if filled(cells[self._width :]):
                rejoined.append([self._rejoined(cells)[index] for index in indices])
            else:
                fitting.add(tuple((cells + [""] * self._width)[index] for index in indices))
        are_most = len(rejoined) > max(5, (len(self._grid.records) - self._grid.start) / 2)
        if are_most and all(map(is_categorical, zip(*rejoined, strict=True))):
            fitting.update(map(tuple, rejoined))
        return [(index, {key(labels[position]) for labels in fitting}) for position, index in enumerate(indices)]
