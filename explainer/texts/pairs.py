"""A pair of texts, such as a premise and a hypothesis, is kept as one string with a mark between its sides.

So words, places and edits are the same for pairs as for single texts.
"""

from typing import Literal

Side = Literal["first", "second"]

SIDES: tuple[Side, ...] = ("first", "second")
MARK = "‖\u2063"  # the invisible half tells it from a bar that someone typed


def joined(first: str, second: str) -> str:
    return f" {MARK} ".join(side.replace(MARK, MARK[0]).strip() for side in (first, second))


def sides(text: str) -> list[tuple[int, int]]:
    """The start and end of each of a pair's two sides, or of a single text. The first side ends with its space."""
    if (mark := text.find(MARK)) < 0:
        return [(0, len(text))]
    return [(0, mark), (mark + len(MARK) + text.startswith(" ", mark + len(MARK)), len(text))]


def side_at(text: str, position: int) -> Side | None:
    """The side of a pair on which a position lies. None in a single text."""
    return None if (mark := text.find(MARK)) < 0 else SIDES[position > mark]


def split(text: str) -> list[tuple[int, str]]:
    """Both sides as a model gets them, each with its start. A single text has an empty second side."""
    parts = [(end - len(text[start:end].lstrip()), text[start:end].strip()) for start, end in sides(text)]
    return [*parts, (len(text), "")][:2]


def halves(text: str) -> tuple[str, str]:
    (_, first), (_, second) = split(text)
    return first, second
