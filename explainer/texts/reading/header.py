"""Finding a table's header, below any title, or finding that it has none."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from explainer.texts.reading.cells import column, has_labels, is_categorical, usual_width
from explainer.texts.reading.grid import Grid, ReadOptions, Record, filled, is_number, key
from explainer.texts.reading.names import is_known_name
from explainer.texts.reading.surveys import survey_header

_SEARCHED_ROWS = 30


def with_names(grid: Grid, options: ReadOptions) -> Grid:
    """The grid with its columns' names, and with `start` below its title and header."""
    if grid.names or not (records := grid.sample):
        return grid
    if options.header is not False and (survey := survey_header(records)):
        tool, header_rows, names, aside = survey
        grid, titles = replace(grid, form=f"{tool}, {grid.form}", aside=aside), 0
    else:
        titles, has_header = _find_header(records, options)
        header_rows, names = int(has_header), records[titles][1]
        if not has_header:
            grid, names = replace(grid, form=f"{grid.form}, no header"), [""] * _width(records[titles:], grid.separator)
        elif grid.separator and _has_row_names(names, records[titles + 1 :]):
            names = ["", *names]
    above = titles + header_rows
    last_row = records[above - 1][0] if above else -1
    start = next((index for index, (row, _) in enumerate(grid.records) if row > last_row), len(grid.records))
    skipped = Counter(grid.skipped)
    skipped += {"blank row": start - above, "title above the table": titles, "further header row": header_rows - 1}
    names = [name.strip() or f"column {number}" for number, name in enumerate(names, 1)]
    return replace(grid, names=names, start=start, header=records[titles][1] if header_rows else None, skipped=skipped)


def _has_row_names(header: list[str], records: Sequence[Record]) -> bool:
    """Whether each row begins with a number whose column has no name, as R writes it."""
    body = [cells for _, cells in records if cells != header]
    return bool(body) and all(len(cells) == len(header) + 1 and is_number(cells[0]) and cells[-1] for cells in body)


def _width(body: Sequence[Record], separator: str) -> int:
    """The width of a table without a header. Where texts hold unquoted separators, the narrowest rows are true."""
    usual = usual_width(body)
    uneven = sum(len(cells) != usual for _, cells in body) > 0.2 * len(body)
    return min((len(cells) for _, cells in body if len(cells) > 1), default=1) if uneven and separator else usual


def stated_header(records: Sequence[Record], options: ReadOptions) -> int | None:
    """The position of a record that holds a usual name of a column, or one that the user gave."""
    named = (options.text_column, *(options.text_column or "").split(","), options.label_column)
    given = {key(name) for name in named if name and not is_number(name)}
    width = usual_width(records, filled)
    candidates: list[tuple[int, int]] = []
    for position, (_, cells) in enumerate(records[:_SEARCHED_ROWS]):
        names = [index for index, cell in enumerate(cells) if key(cell) in given or is_known_name(cell)]
        others = [other for _, other in records[:200] if other != cells]
        # A label may well be called "review" or "LABEL_0", but then it recurs, and stands beside a sentence.
        names = [index for index in names if all(other[index : index + 1] != [cells[index]] for other in others)]
        if names and all(map(_could_be_name, cells)) and (len(cells) > 1 or position == 0 or width == 1):
            candidates.append((len(names) + (len(filled(cells)) >= width), -position))
        if position >= 5 and len(filled(cells)) >= width:
            break
    return -max(candidates)[1] if candidates else None  # a title may hold such a name too, but fewer


def _could_be_name(cell: str) -> bool:
    return len(cell) <= 80 and not (" " in cell.strip() and re.search(r"\w{3}[.!]\s*$", cell))


def _find_header(records: Sequence[Record], options: ReadOptions) -> tuple[int, bool]:
    """Where the table begins among records that are not blank, and whether its first row is a header."""
    stated = None if options.header is False else stated_header(records, options)
    wide = usual_width(records, filled) > 1
    start = next(index for index, (_, cells) in enumerate(records) if len(filled(cells)) > 1 or not wide)
    if stated is not None:
        cells = records[stated][1]
        is_title = wide and len(filled(cells)) == 1 and stated < start
        if not is_title or not (_stands_out(records[start:]) or (len(cells) == 1 and has_labels(records[start:]))):
            return stated, True
    return start, _stands_out(records[start:]) if options.header is None else options.header


def _stands_out(records: Sequence[Record]) -> bool:
    """Whether the first record reads as names: unlike the numbers or labels below it, and holding no sentence."""
    first, body = records[0][1], records[1:]
    if not body or len(first) < 2:
        return False
    if filled(first) == [str(number) for number in range(len(filled(first)))]:
        return True  # pandas' names for unnamed columns
    votes, sure = [], all(map(_could_be_name, first))
    for index, cell in enumerate(first):
        below = filled(column(body, index))
        if below and all(map(is_number, below)):
            votes.append(not is_number(cell))
        elif is_categorical(below) and len(below) > 2:
            counts = Counter(map(key, below))
            votes.append(key(cell) not in counts)
            sure = sure or min(counts.values()) >= 5  # no label is rare, so a survey's question may be a sentence
    return sure and (all(votes) if votes else all(re.fullmatch(r"\w*", cell) for cell in first))
