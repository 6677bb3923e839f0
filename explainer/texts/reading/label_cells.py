"""From the cells of a label column to each text's labels."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError
from explainer.texts.reading.grid import SEVERAL, key

Labels = tuple[str, ...] | None  # None where a row is not labelled; empty where it is labelled as having none

FLAGS = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}
OTHER_LABELS = Cure("label_column", "Choose another column with --label-column, or give --label-column none.")
_GAPS = frozenset({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "<NA>"})
_LIST = re.compile(r"\[(.*)\]")


def tidy_label(cell: str) -> str:
    """Without the spaces, `__label__`, `+` or `.0` that saving may have added."""
    label = cell.strip().removeprefix("__label__")
    return whole[1] if (whole := re.fullmatch(r"\+?(-?\d+)(\.0*)?", label)) else label


def from_column(cells: Sequence[str], unlabelled: Collection[str] = ()) -> list[Labels]:
    """A cell may hold several labels: as a list, or as `a,b` where a and b also occur alone."""
    counts = Counter[str]()
    for cell, times in Counter(cells).items():
        counts[tidy_label(cell)] += times
    gaps = {"", *unlabelled, *(gap for gap in _GAPS if counts[gap] < 0.2 * len(cells))}  # a frequent "NA" is a class
    if counts.keys() - gaps == {"-1"}:  # the usual mark of a test set whose labels are withheld
        gaps.add("-1")

    def read(cell: str) -> Labels:
        label = tidy_label(cell)
        if SEVERAL in cell:
            parts = cell.split(SEVERAL)
        elif listed := _LIST.fullmatch(label):
            parts = [part.strip("'\" ") for part in listed[1].split(",")]
        else:
            parts = re.split(r"[,;|]|\b#\b", label)
            several = len(parts) > 1 and 2 * sum(tidy_label(part) in counts for part in parts) >= len(parts)
            if not several:
                return None if label in gaps else (label,)
        return tuple(dict.fromkeys(filter(None, map(tidy_label, parts))))

    known = {cell: read(cell) for cell in set(cells)}
    return _spelt_alike([known[cell] for cell in cells])


def from_flags(row: int, cells: Sequence[str], names: Sequence[str]) -> Labels:
    """The names of the columns that are set."""
    flags = {name: key(tidy_label(cell)) for name, cell in zip(names, cells, strict=True) if cell.strip()}
    for name, flag in flags.items():
        if flag not in FLAGS:
            raise ExplainerError(
                f"With several label columns each must hold 0 or 1, but {name!r} holds {flag[:40]!r} in row {row}.",
                Cure("label_column", "Mend it, or choose other columns with --label-column."),
            )
    return tuple(name for name, flag in flags.items() if FLAGS[flag]) if flags else None


def _spelt_alike(labels: list[Labels]) -> list[Labels]:
    """A label that is spelt in several ways gets its commonest, in lower case."""
    kinds, counts = Counter(labels), Counter[str]()
    for own, times in kinds.items():
        for label in own or ():
            counts[label] += times
    usual: dict[str, str] = {}
    for label, _ in counts.most_common():
        usual[key(label)] = usual[key(label)].lower() if key(label) in usual else label
    if len(usual) > limits.MAX_CLASSES:
        raise ExplainerError(
            f"The label column holds {len(usual):,} different values, and the limit is {limits.MAX_CLASSES:,} classes.",
            OTHER_LABELS,
        )
    spelt = {label: usual[key(label)] for label in counts}
    respelt = {own: own and tuple(spelt[label] for label in own) for own in kinds}
    return [respelt[own] for own in labels]
