"""Finding a table's header, below any title, or finding that it has none."""

import re
from collections import Counter
from collections.abc import Sequence

from explainer.reading.grid import ReadOptions, Record, column, filled, is_categorical, is_number, key, spread
from explainer.reading.names import is_known_name

_SEARCHED_ROWS = 30


def stated_header(records: Sequence[Record], options: ReadOptions) -> int | None:
    """The position of a record that holds a usual name of a column, or one that the user gave."""
    given = {key(name) for name in (options.text_column, options.label_column) if name and not is_number(name)}
    width = _usual_fill(records)
    lone = None
    for position, (_, cells) in enumerate(records[:_SEARCHED_ROWS]):
        names = [index for index, cell in enumerate(cells) if key(cell) in given or is_known_name(cell)]
        others = [other for _, other in records[:200] if other != cells]
        # A label may well be called "review" or "LABEL_0", but then it recurs, and stands beside a sentence.
        named = any(all(other[index : index + 1] != [cells[index]] for other in others) for index in names)
        if named and all(map(_could_be_name, cells)):
            if len(filled(cells)) > 1:
                return position
            lone = position if lone is None and (len(cells) > 1 or position == 0 or width == 1) else lone
        if position >= 5 and len(filled(cells)) >= width:
            break
    return lone


def _could_be_name(cell: str) -> bool:
    return len(cell) <= 80 and not (" " in cell.strip() and re.search(r"\w{3}[.!]\s*$", cell))


def _usual_fill(records: Sequence[Record]) -> int:
    """How many cells most rows fill."""
    return Counter(len(filled(cells)) for _, cells in spread(records)).most_common(1)[0][0]


def find_header(records: Sequence[Record], options: ReadOptions) -> tuple[int, bool]:
    """Where the table begins among records that are not blank, and whether its first row is a header."""
    stated = None if options.header is False else stated_header(records, options)
    wide = _usual_fill(records) > 1
    if stated is not None and (len(records[stated][1]) > 1 or not wide or not _has_labels(records[stated + 1 :])):
        return stated, True
    start = next(index for index, (_, cells) in enumerate(records) if len(filled(cells)) > 1 or not wide)
    return start, _stands_out(records[start:]) if options.header is None else options.header


def _has_labels(records: Sequence[Record]) -> bool:
    return any(is_categorical([cells[edge] for _, cells in spread(records)]) for edge in (0, -1))


def _stands_out(records: Sequence[Record]) -> bool:
    """Whether the first record reads as names: unlike the numbers or labels below it, and holding no sentence."""
    first, body = records[0][1], spread(records[1:])
    if not body or len(first) < 2 or not all(map(_could_be_name, first)):
        return False
    if [cell for cell in first if cell] == [str(number) for number in range(len(filled(first)))]:
        return True  # pandas' names for unnamed columns
    votes = []
    for index, cell in enumerate(first):
        below = filled(column(body, index))
        if below and all(map(is_number, below)):
            votes.append(not is_number(cell))
        elif is_categorical(below) and len(below) > 2:
            votes.append(key(cell) not in set(map(key, below)))
    return all(votes) if votes else all(re.fullmatch(r"\w*", cell) for cell in first)
