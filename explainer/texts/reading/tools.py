"""The exports of labelling tools. Each is one function, which knows its format by its keys or returns None.

They work on a grid with named columns, so that a format reads alike from JSON, CSV, Parquet or a DataFrame.
"""

import ast
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from explainer.core.notes import Note
from explainer.texts.reading.grid import SEVERAL, Grid, is_structure, key, rows_note, spread, to_cell
from explainer.texts.reading.label_cells import FLAGS, tidy_label

_Row = dict[str, str]

_STUDIO_KEYS = frozenset(
    "id annotation_id annotator created_at updated_at lead_time agreement was_cancelled ground_truth".split()
)
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "gpt": "assistant", "model": "assistant"}


def from_tool(grid: Grid) -> Grid:
    names = grid.names or []
    for tool in (_label_studio, _label_studio_flat, _prodigy, _chat, _spacy, _doccano):
        if found := tool(grid, names):
            return found
    return grid


def _label_studio(grid: Grid, names: Sequence[str]) -> Grid | None:
    """The full export: a task's `data`, and its `annotations`, whose results answer one question each."""
    source = next((name for name in ("annotations", "completions") if name in names), None)
    data = [name for name in names if name.startswith("data.")]
    if not source or not data:
        return None
    rows, questions, disputed = _rows(grid), dict[str, None](), []
    for number, row in rows.items():
        done = [one for one in _objects(row[source]) if not one.get("was_cancelled") and not one.get("skipped")]
        answers: dict[str, set[str]] = {}
        for annotation in [one for one in done if one.get("ground_truth")] or done:
            for result in _objects(annotation.get("result")):
                if (answer := _studio_answer(result.get("value"))) is not None:
                    answers.setdefault(str(result.get("from_name", "label")), set()).add(answer)
        questions |= dict.fromkeys(answers)
        disputed += [number] * any(len(own) > 1 for own in answers.values())
        row |= {question: own.pop() if len(own) == 1 else "" for question, own in answers.items()}
    warnings = [rows_note("annotators_disagree", disputed)] * bool(disputed)
    aside = set(names) - {*data, *questions}
    return _with(grid, "Label Studio", rows, warnings, aside=aside, label_columns=list(questions))


def _label_studio_flat(grid: Grid, names: Sequence[str]) -> Grid | None:
    """CSV and JSON-MIN: one choice stands as it is, and several as `{"choices": […]}`."""
    marks = ('{"choices":', '[{"taxonomy":')
    nested = [name for name in names if name.endswith(".choices")]
    stamped = {"annotation_id", "annotator"} <= set(names)
    if (
        not stamped
        and not nested
        and not any(cell.startswith(marks) for _, cells in spread(grid.records, 20_000) for cell in cells)
    ):
        return None
    rows = _rows(grid)
    for row in rows.values():
        row |= {name.removesuffix(".choices"): row[name] for name in nested if row[name]}
        for name, cell in row.items():
            if cell.startswith(marks) and len(values := _objects(cell)) == 1:
                row[name] = _studio_answer(values[0]) or cell
    return _with(grid, "Label Studio", rows, aside={*_STUDIO_KEYS, *nested})


def _studio_answer(value: Any) -> str | None:
    """None for what is no class of the whole text, such as a span or a choice about one."""
    if not isinstance(value, dict) or "start" in value:
        return None
    if isinstance(value.get("taxonomy"), list):
        value = {"choices": [path[-1] for path in value["taxonomy"] if isinstance(path, list) and path]}
    if isinstance(value.get("choices"), list):
        return to_cell(sorted(value["choices"], key=str))
    return to_cell(value["rating"]) if "rating" in value else None


def _prodigy(grid: Grid, names: Sequence[str]) -> Grid | None:
    """An `answer` says whether the `label`, or the options under `accept`, hold for the text."""
    if "answer" not in names or not {"label", "accept", "_task_hash"} & set(names):
        return None
    rows = _rows(grid)
    answers = {row["answer"] for row in rows.values()} - {""}
    if not answers or not answers <= {"accept", "reject", "ignore"}:
        return None
    asked = sorted({row.get("label", "") for row in rows.values()})
    # With one label throughout, the answers are the two classes. Among several, a rejection tells no class.
    binary = "accept" not in names and "reject" in answers and len(asked) == 1
    dropped = {"ignore": "ignored in Prodigy"} | ({} if binary else {"reject": "rejected in Prodigy"})
    skipped = Counter(dropped[row["answer"]] for row in rows.values() if row["answer"] in dropped)
    rows = {number: row for number, row in rows.items() if row["answer"] not in dropped}
    for row in rows.values():
        if row["answer"] == "reject" and "label" in row:
            row["label"] = ""
        if row.get("accept"):  # an option's id may be a mere number
            options = _objects(row.get("options"))
            texts = {
                str(one["id"]): to_cell(one["text"])
                for one in options
                if isinstance(one.get("id"), int) and "text" in one
            }
            row["accept"] = SEVERAL.join(texts.get(own, own) for own in row["accept"].split(SEVERAL))
    labels = ["answer"] if binary else [name for name in ("accept", "label") if name in names][:1]
    warnings = [Note("accept_or_reject", {"label": asked[0]})] * (binary and bool(asked[0]))
    aside = {name for name in names if name.startswith(("_", "meta.", "config.")) or name == "answer"}
    skipped += Counter(grid.skipped)
    return _with(grid, "Prodigy", rows, warnings, aside=aside, label_columns=labels, skipped=skipped)


def _chat(grid: Grid, names: Sequence[str]) -> Grid | None:
    """`messages` of role and content, or ShareGPT's `conversations`: the user's last turn, and the reply to it."""
    source = next((name for name in ("messages", "conversations", "conversation") if name in names), None)
    if not source or "text" in names:
        return None
    rows, longer = _rows(grid), []
    for number, row in rows.items():
        asked = 0
        for turn in _objects(row[source]):
            role = _ROLES.get(str(turn.get("role", turn.get("from"))))
            content = turn.get("content", turn.get("value"))
            if isinstance(content, list):  # parts, of which some are images
                content = " ".join(to_cell(part["text"]) for part in _objects(content) if part.get("text"))
            if role == "user":
                asked += 1
                row |= {"user": to_cell(content), "assistant": ""}
            elif role:
                row["assistant"] = to_cell(content)
        longer += [number] * (asked > 1)
    if not any(row.get("user") and is_structure(row[source]) for row in rows.values()):
        return None
    return _with(grid, "chats", rows, [rows_note("earlier_turns", longer)] * bool(longer), text_column="user")


def _spacy(grid: Grid, names: Sequence[str]) -> Grid | None:
    """`cats` gives each class a 0 or a 1. Scores between them are a model's, and stay a structure."""
    nested = [name for name in names if name.startswith("cats.")]
    if not nested and "cats" not in names:
        return None
    rows = _rows(grid)
    cats = {
        number: {name.removeprefix("cats."): row[name] for name in nested if row[name]}
        or next(iter(_objects(row.get("cats"))), {})
        for number, row in rows.items()
    }
    classes = list(dict.fromkeys(name for own in cats.values() for name in own))
    if not classes:
        return None
    column = "cats" if len(classes) > 1 else to_cell(classes[0])  # a lone class is a column of 0 and 1
    for number, own in cats.items():
        flags = {name: FLAGS.get(key(tidy_label(to_cell(flag)))) for name, flag in own.items() if flag is not None}
        if None in flags.values():
            rows[number][column] = to_cell(own)
        elif flags:
            chosen = [name for name, flag in flags.items() if flag]
            rows[number][column] = to_cell(chosen) if len(classes) > 1 else str(len(chosen))
        else:
            rows[number][column] = ""
    return _with(grid, "spaCy", rows, aside=set(nested), label_columns=[column])


def _doccano(grid: Grid, names: Sequence[str]) -> Grid | None:
    """Its CSV joins a text's labels with `#`. Older versions call the text `data`, and have no `Comments`."""
    if not {"id", "label"} <= set(names) or not {"Comments", "data"} & set(names) or not grid.separator:
        return None
    rows = _rows(grid)
    joined = [row for row in rows.values() if len(parts := row["label"].split("#")) > 1 and all(parts)]
    for row in joined:
        row["label"] = row["label"].replace("#", SEVERAL)
    return _with(grid, "doccano", rows) if joined else None


def _rows(grid: Grid) -> dict[int, _Row]:
    names = grid.names or []
    return {number: dict(zip(names, cells + [""] * len(names), strict=False)) for number, cells in grid.records}


def _with(grid: Grid, tool: str, rows: Mapping[int, _Row], warnings: Sequence[Note] = (), **stated: Any) -> Grid:
    """The grid of these rows. New columns come last, so that the file's own keep their numbers."""
    names = list(dict.fromkeys([*(grid.names or ()), *(name for row in rows.values() for name in row)]))
    surplus = {number: cells[len(grid.names or ()) :] for number, cells in grid.records}
    records = [(number, [row.get(name, "") for name in names] + surplus[number]) for number, row in rows.items()]
    warnings = [*grid.warnings, *warnings]
    return replace(grid, form=f"{tool}, {grid.form}", records=records, names=names, warnings=warnings, **stated)


def _objects(value: Any) -> list[dict[Any, Any]]:
    """The objects in a list, or in a cell as JSON or Python writes them."""
    if isinstance(value, str) and is_structure(value):
        for parse in (json.loads, ast.literal_eval):
            try:
                return _objects(parse(value.strip()))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]
