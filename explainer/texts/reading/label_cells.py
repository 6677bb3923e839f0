"""From the cells of a label column to each text's labels."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError
from explainer.texts.reading.cells import SEVERAL
from explainer.texts.reading.grid import is_number, key

Labels = tuple[str, ...] | None  # None where a row is not labelled; empty where it is labelled as having none

FLAGS = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}
MAJORITY = 0.5  # the share of raters from which a label holds
OTHER_LABELS = Cure("label_column", "Choose another column with --label-column, or give --label-column none.")
_GAPS = frozenset({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "<NA>"})
_LIST = re.compile(r"\[(.*)\]")


def tidy_label(cell: str) -> str:
    """A label without the spaces, `__label__`, `+` or `.0` that saving may have added."""
    label = cell.strip().removeprefix("__label__")
    return whole[1] if (whole := re.fullmatch(r"\+?(-?\d+)(\.0*)?", label)) else label


def share(cell: str) -> float | None:
    """The share of raters, from 0 to 1, that a cell holds. Yes is 1, and no is 0."""
    if (flag := FLAGS.get(key(cell))) is not None:
        return float(flag)
    return number if is_number(cell) and 0 <= (number := float(cell.replace(",", "."))) <= 1 else None


def are_shares(cells: Iterable[str], fewest: int) -> bool:
    """Whether a column holds only shares, with at least `fewest` different ones that are neither 0 nor 1."""
    shares = {share(cell) for cell in set(cells) if tidy_label(cell) not in ("", "-1", *_GAPS)}
    return None not in shares and len(shares - {0, 1}) >= fewest


def from_column(cells: Mapping[str, int], column: str, unlabelled: Collection[str]) -> dict[str, Labels]:
    """The labels of each cell, given how often it occurs. `a,b` is two labels if a and b also occur alone."""
    if are_shares(cells, fewest=2):  # 0, 0.5 and 1 alone may be three classes
        return {cell: None if (part := share(cell)) is None else (str(int(part >= MAJORITY)),) for cell in cells}
    counts = Counter[str]()
    for cell, times in cells.items():
        counts[tidy_label(cell)] += times
    gaps = {"", *unlabelled, *(gap for gap in _GAPS if counts[gap] < 0.2 * counts.total())}  # a frequent NA is a class
    if counts.keys() - gaps == {"-1"}:  # the usual mark of a test set whose labels are withheld
        gaps.add("-1")

    def read(cell: str) -> Labels:
        label = tidy_label(cell)
        if SEVERAL in cell:
            parts = cell.split(SEVERAL)
        elif bracketed := _LIST.fullmatch(label):
            parts = [part.strip("'\" ") for part in bracketed[1].split(",")]
        else:
            parts = re.split(r"[,;|]|\b#\b", label)
            if len(parts) == 1 or 2 * sum(tidy_label(part) in counts for part in parts) < len(parts):
                return None if label in gaps else (label,)
        return tuple(dict.fromkeys(filter(None, map(tidy_label, parts))))

    labels_of = {cell: read(cell) for cell in cells}
    spelling: dict[str, str] = {}  # a label that is spelt in several ways gets its commonest, in lower case
    for label in dict.fromkeys(label for cell, _ in Counter(cells).most_common() for label in labels_of[cell] or ()):
        spelling[key(label)] = spelling[key(label)].lower() if key(label) in spelling else label
    if len(spelling) > limits.MAX_CLASSES:
        cause = f"{column!r} holds {len(spelling):,} different labels, and the limit is {limits.MAX_CLASSES:,} classes."
        raise ExplainerError(cause, OTHER_LABELS)
    return {cell: labels and tuple(spelling[key(label)] for label in labels) for cell, labels in labels_of.items()}


def from_flags(row: int, cells: Sequence[str], names: Sequence[str]) -> Labels:
    """The names of the columns that are set in a row. A row that is blank, or −1 throughout, is not labelled."""
    flags = {name: tidy_label(cell) for name, cell in zip(names, cells, strict=True) if cell.strip()}
    if set(flags.values()) <= {"-1", *_GAPS}:
        return None
    for name, flag in flags.items():
        if share(flag) is None:
            raise ExplainerError(
                f"With several label columns each must hold 0 or 1, but {name!r} holds {flag[:40]!r} in row {row}.",
                Cure("label_column", "Mend it, or choose other columns with --label-column."),
            )
    return tuple(name for name, flag in flags.items() if (share(flag) or 0) >= MAJORITY)
