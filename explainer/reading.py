"""Reading the user's texts and labels from a CSV file or a DataFrame."""

import csv
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from explainer.errors import ExplainerError, listed

TEXT_NAMES = ("text", "sentence", "review", "comment", "content")
LABEL_NAMES = ("label", "class", "category", "sentiment", "target")


@dataclass(frozen=True)
class Table:
    """The usable rows of a source."""

    source: str  # the file's name; empty for data in memory
    rows: list[int]  # in a file, as a spreadsheet numbers them; in memory, the position from 0
    texts: list[str]
    labels: list[str] | None
    skipped: dict[str, int]  # by reason


def read_table(data: Any, *, text_column: str | None = None, label_column: str | None = None) -> Table:
    if isinstance(data, pd.DataFrame):
        source, header = "", [str(name) for name in data.columns]
        cells = data.astype(object).where(data.notna(), "").to_numpy().tolist()
        records = [(row, [str(cell) for cell in record]) for row, record in enumerate(cells)]
    elif isinstance(data, str | os.PathLike):
        source, ((_, header), *records) = Path(data).name, _read_csv(Path(data).expanduser())
    else:
        raise ExplainerError("The data must be the path of a CSV file, or a pandas DataFrame.")
    text_at = 0 if len(header) == 1 and not text_column else _column(header, text_column, TEXT_NAMES)
    if text_at is None:
        raise ExplainerError(f"Cannot tell which of {listed(header)} holds the texts. Name it with --text-column.")
    label_at = _column(header, label_column, LABEL_NAMES)

    kept, skipped = [], Counter[str]()
    for row, record in records:
        if not any(record):
            skipped["blank row"] += 1
        elif len(record) != len(header):
            raise ExplainerError(f"Row {row} has {len(record)} fields, not {len(header)}. Put its text in quotes.")
        elif not record[text_at].strip():
            skipped["no text"] += 1
        elif label_at is not None and not record[label_at].strip():
            skipped["no label"] += 1
        else:
            kept.append((row, record))
    if not kept:
        raise ExplainerError("The data has no row with a text. Give a table with a header and one text a row.")
    labels = None if label_at is None else [record[label_at].strip() for _, record in kept]
    return Table(source, [row for row, _ in kept], [record[text_at] for _, record in kept], labels, dict(skipped))


def _read_csv(path: Path) -> list[tuple[int, list[str]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(enumerate(csv.reader(file, strict=True), 1)) or [(1, ["text"])]
    except (OSError, UnicodeError, csv.Error) as error:
        raise ExplainerError(f"Cannot read {path}: {error}. Give the path of a UTF-8 CSV file.") from error


def _column(header: list[str], chosen: str | None, usual: tuple[str, ...]) -> int | None:
    names = [name.strip().casefold() for name in header]
    if chosen is None:
        return next((names.index(name) for name in usual if name in names), None)
    if chosen.strip().casefold() not in names:
        raise ExplainerError(f"The data has no column {chosen!r}. Choose one of {listed(header)}.")
    return names.index(chosen.strip().casefold())
