"""The file of counterbalanced training data."""

import json
import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explainer.causal.interventions import without_all
from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.notes import Note, Tell
from explainer.core.outputs import write_file
from explainer.core.showing import Shown
from explainer.findings.finding import Finding
from explainer.findings.kinds import intervention_of
from explainer.model.interface import Model, announce_calls
from explainer.repair.counterbalance import FEWEST_ROWS, Row, counterbalanced, holding
from explainer.runs.results import Results
from explainer.texts.pairs import halves
from explainer.texts.reading import Table, read_table
from explainer.texts.reading.splits import role

# Each keeps every text to the letter, as training needs it.
FORMATS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    ".csv": lambda table: table.to_csv(index=False, lineterminator="\r\n").encode(),
    ".tsv": lambda table: table.to_csv(index=False, sep="\t", lineterminator="\r\n").encode(),
    ".jsonl": lambda table: table.to_json(orient="records", lines=True).encode(),
    ".parquet": lambda table: table.to_parquet(index=False),
}
UNEQUAL = 0.05  # a gap between two classes' shares that is worth a warning
_CONTROL = "data_out"


@dataclass(frozen=True)
class BalancedData(Shown):
    file: str
    rows: int  # the user's
    copies: int  # edited ones, after those
    shares: pd.DataFrame  # id, before_low, before_high, after_low, after_high: the least and most of any class's rows


def data_path(out: str | os.PathLike[str]) -> Path:
    path = Path(out).expanduser().absolute()
    if path.suffix.lower() not in FORMATS:
        cure = Cure(_CONTROL, "Give --data-out such a name.")
        raise ExplainerError(f"The name of the training data must end in one of {listed(FORMATS)}.", cure)
    return path


def write_data(
    results: Results, model: Model, findings: Sequence[Finding], data: Any, path: Path, tell: Tell
) -> BalancedData:
    """Write counterbalanced data from the run's texts, or from `data` if given. An existing file is not overwritten."""
    table, rows, balances = _table(results, model, findings, data, tell)
    content = FORMATS[path.suffix.lower()](table if path.suffix.lower() in (".jsonl", ".parquet") else _flat(table))
    if path.exists() and not (path.is_file() and path.read_bytes() in (content, b"")):
        cure = Cure(_CONTROL, "Give --data-out the path of a new file.")
        raise ExplainerError(f"{path} exists, and holds something else.", cure)
    write_file(path, content, Cure(_CONTROL, "Give --data-out a file such as balanced.csv."))
    if path.suffix.lower() in (".csv", ".tsv") and any(row.text.lstrip().startswith(tuple("=+-@")) for row in rows):
        tell(Note("exact_csv"))
    copies = sum(bool(row.edit) for row in rows)
    return BalancedData(str(path), len(rows) - copies, copies, balances)


def _table(
    results: Results, model: Model, findings: Sequence[Finding], data: Any, tell: Tell
) -> tuple[pd.DataFrame, list[Row], pd.DataFrame]:
    """Return the table to write, its rows, and each finding's lowest and highest class share before and after."""
    facts = results.meta.data
    keys, texts, labels = _source(results, data, tell)
    if labels is None:
        tell(Note("predicted_labels"))
        announce_calls(results.task, len(texts), "to label the training data")
        undone = [*map(intervention_of, findings)]
        labels = _named(results, results.head.decide(model.log_odds([without_all(text, undone) for text in texts])))
    given = rows = [
        Row(index, text, tuple(names)) for index, (text, names) in enumerate(zip(texts, labels, strict=True))
    ]
    for finding in findings:
        rows = counterbalanced(rows, finding, _grouping(results, finding), results.settings.seed)
    shares = [
        (finding.id, *_extremes(results, finding, given), *_extremes(results, finding, rows)) for finding in findings
    ]
    for finding_id, *_, low, high in shares:
        if high - low > UNEQUAL:
            tell(Note("still_unequal", {"finding": finding_id, "low": low, "high": high}))

    multi_label = results.head.kind == "multi-label"
    sides = (
        zip(*(halves(row.text) for row in rows), strict=True) if results.task.pairs else [[row.text for row in rows]]
    )
    names = [facts.text_column or "text", *filter(None, [facts.reading.pair_column])]
    columns = [*zip(names, sides, strict=True)]
    label = facts.label_columns[0] if len(facts.label_columns) == 1 else "labels" if multi_label else "label"
    columns.append((label, [list(row.labels) if multi_label else "".join(row.labels) for row in rows]))
    columns += [(name, [values[row.origin] for row in rows]) for name, values in keys.items()]
    table = pd.DataFrame()
    for name, values in (*columns, ("edited", [row.edit or "no" for row in rows])):
        table[f"{name}_" if name in table else name] = list(values)
    return table, rows, pd.DataFrame(shares, columns=["id", "before_low", "before_high", "after_low", "after_high"])


def training_table(results: Results, data: Any, tell: Tell) -> Table:
    """A training file, read as the run's own file was. But of several splits it takes the one for training."""
    reading = results.meta.data.reading
    sheet = None if role(reading.sheet or "") else reading.sheet
    table = read_table(data, replace(reading, sheet=sheet, slice_column=None), "training")
    for note in table.warnings:
        tell(note)
    return table


def _source(
    results: Results, data: Any, tell: Tell
) -> tuple[dict[str, Any], list[str], Sequence[Sequence[str]] | None]:
    """Return the columns that link each row to the source data, the texts, and the labels as the source has them."""
    facts, stored = results.meta.data, results.texts.table
    if data is not None:
        table = training_table(results, data, tell)
        ids = {table.id_column: list(table.ids or ())} if table.id_column else {}
        return ids | {"row": table.rows}, list(table.texts), table.labels
    if len(stored) < facts.rows:
        tell(Note("sampled_data", {"texts": len(stored), "rows": facts.rows}))
    if _merges_labels(results):
        tell(Note("merged_labels"))
    taken = stored["row"].isin(facts.split_rows.get("train", stored["row"])).to_numpy()
    ids = {facts.id_column: stored["source_id"][taken].tolist()} if facts.id_column else {}
    labels = _named(results, results.texts.labels[taken]) if results.meta.labelled else None
    return ids | {"row": stored["row"][taken].tolist()}, stored["text"][taken].tolist(), labels


def _merges_labels(results: Results) -> bool:
    class_of = results.meta.data.class_of
    return len(set(class_of.values())) < len(class_of)


def _named(results: Results, matrix: np.ndarray) -> list[list[str]]:
    """Turn a (texts, classes) mask into the source's labels, or into class names if several labels share a class."""
    class_of, names = results.meta.data.class_of, dict(enumerate(results.classes))
    names |= {} if _merges_labels(results) else {class_id: label for label, class_id in class_of.items()}
    return [[names[class_id] for class_id in np.flatnonzero(row).tolist()] for row in matrix]


def _grouping(results: Results, finding: Finding) -> Callable[[Row], Hashable]:
    """Return the key that groups rows: their labels or, if multi-label, whether they lack the finding's class."""
    class_id, class_of = finding.class_id, results.meta.data.class_of
    class_labels = {results.classes[class_id], *(label for label in class_of if class_of[label] == class_id)}
    if results.head.kind == "multi-label":
        return lambda row: class_labels.isdisjoint(row.labels)
    return lambda row: row.labels


def _extremes(results: Results, finding: Finding, rows: Sequence[Row]) -> tuple[float, float]:
    """Return the lowest and the highest share of any group's rows that contain the finding."""
    groups = pd.Series([*map(_grouping(results, finding), rows)]).factorize()[0]
    by_group = pd.Series(holding(rows, finding)).groupby(groups)
    shares = by_group.mean()[by_group.size() >= min(FEWEST_ROWS, by_group.size().max())]
    return float(shares.min()), float(shares.max())


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda cell: json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell)
