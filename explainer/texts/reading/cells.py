"""What cells hold: any value as a string, and whether a column of such strings holds labels or texts."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from explainer.texts.reading.grid import Record, filled, key

SEVERAL = "\x1f"  # joins the values of a cell that holds a list
DISPUTED = "\x1e"  # a cell on which annotators disagree; it counts as white space, and so as empty
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRUCTURE = re.compile(
    r"""\s*(?:[\[\s]*\{\s*(?:"[^"]*"|'[^']*')\s*:|\[\s*\[[-\d"'\[\]]|\[?\{\}).*(?<=[\]}])\s*""", re.DOTALL
)
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]"  # Thai, Lao, Burmese, Khmer, kana, Han


def to_cell(value: Any) -> str:
    """Any value as the string that a person would see. What is nested becomes JSON, which `is_structure` knows."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)  # half an emoji fails every library
    if hasattr(value, "tolist"):
        return to_cell(value.tolist())
    if isinstance(value, list | tuple) and not any(map(_is_nested, value)):
        return SEVERAL.join(map(to_cell, value)) or SEVERAL
    if _is_nested(value):
        return to_cell(json.dumps(value, ensure_ascii=False, skipkeys=True, default=_as_json)) if value else ""
    if isinstance(value, float):
        return "" if math.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    if isinstance(value, bytes):  # a picture, say, has no text
        with suppress(UnicodeDecodeError):
            return value.decode()
        return json.dumps({"bytes": len(value)})
    return "" if value is None else str(value)


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list | tuple) or getattr(value, "ndim", 0) > 0


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def is_structure(cell: str) -> bool:
    """Whether a cell is an object, or a list of lists or objects, as JSON or Python writes it."""
    return bool(_STRUCTURE.fullmatch(cell))


def length_in_words(cell: str) -> float:
    """A cell's number of words. Scripts that are written without spaces count two characters a word."""
    return len(cell.split()) + (0 if cell.isascii() else len(re.findall(_UNSPACED, cell)) / 2)


def is_categorical(values: Sequence[str]) -> bool:
    """Whether a column could hold labels: short values, of which most recur."""
    counts = Counter(map(key, filled(values)))
    if not counts or sum(length_in_words(value) * count for value, count in counts.items()) > 5 * counts.total():
        return False
    if counts.total() <= 5:  # too few to recur
        return all(length_in_words(value) <= 2 and value.rstrip()[-1] not in ".!?" for value in filled(values))
    return sum(count for count in counts.values() if count > 1) >= 0.6 * counts.total()


def is_wordy(values: Sequence[str]) -> bool:
    """Whether a column holds phrases or sentences, and not dates."""
    present = filled(values)
    wordy = sum(length_in_words(value) for value in present if any(map(str.isalpha, value)))
    dates = sum(bool(re.search(r"\d\d:\d\d|\b(19|20)\d\d\b", value)) and len(value) < 40 for value in present)
    return dates < 0.9 * len(present) and wordy >= 2.5 * len(present)


def is_prose(values: Sequence[str]) -> bool:
    return is_wordy(values) and not is_categorical(values)


def column(records: Sequence[Record], index: int) -> list[str]:
    return [cells[index] if index < len(cells) else "" for _, cells in records]


def usual_width(records: Sequence[Record], counted: Callable[[list[str]], list[str]] = list) -> int:
    """How many cells most records have; with `filled`, how many they fill."""
    return Counter(len(counted(cells)) for _, cells in records).most_common(1)[0][0]


def has_labels(records: Sequence[Record]) -> bool:
    """Whether the records' first or last cells could be labels, however many cells lie between."""
    return any(is_categorical([cells[edge] for _, cells in records]) for edge in (0, -1))
