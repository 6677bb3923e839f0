"""The exports of labelling tools. Each is one function, which knows its format by its keys or returns None.

They work on a grid with named columns, so that a format reads alike from JSON, CSV, Parquet or a DataFrame.
"""

import ast
import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from explainer.core.notes import Note
from explainer.texts.reading.cells import DISPUTED, SEVERAL, column, is_prose, is_structure, to_cell
from explainer.texts.reading.grid import Grid, row_warnings
from explainer.texts.reading.label_cells import share
from explainer.texts.reading.names import TEXT_WORDS, suggests
from explainer.texts.reading.structured import RARE_KEYS

_Row = dict[str, str]

_STUDIO_KEYS = frozenset(
    "id annotation_id annotator created_at updated_at lead_time agreement was_cancelled ground_truth".split()
)
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "gpt": "assistant", "model": "assistant"}


def from_tool(grid: Grid) -> Grid:
    tools = (_label_studio, _label_studio_flat, _argilla, _prodigy, _chat, _spacy, _doccano)
    return next(filter(None, (tool(grid, grid.names) for tool in tools)), grid)


def _agreed(answers: Iterable[str | None]) -> str:
    """The rule for every tool: a text's answer is the one that all who answered gave, in whatever order."""
    different = {frozenset(answer.split(SEVERAL)): answer for answer in answers if answer}
    return DISPUTED if len(different) > 1 else next(iter(different.values()), "")


def _merged(rows: Mapping[int, _Row], item: Callable[[_Row], Hashable], questions: Sequence[str]) -> dict[int, _Row]:
    """From a row for each annotation to one for each item that was annotated, which keeps its first row's number."""
    items: dict[Hashable, dict[int, _Row]] = {}
    for number, row in rows.items():
        items.setdefault(item(row), {})[number] = row
    merged = {}
    for annotations in items.values():
        done = [row for row in annotations.values() if not share(row.get("was_cancelled", ""))]
        counted = [row for row in done if share(row.get("ground_truth", ""))] or done
        answers = {question: _agreed(row.get(question) for row in counted) for question in questions}
        merged[min(annotations)] = annotations[min(annotations)] | answers
    return merged


def _label_studio(grid: Grid, names: Sequence[str]) -> Grid | None:
    """Label Studio's full export: a task's `data`, and its `annotations`, whose results answer one question each."""
    source = next((name for name in ("annotations", "completions") if name in names), None)
    data = [name for name in names if name.startswith("data.")]
    if not source or not data:
        return None
    rows, questions = _rows(grid), dict[str, None]()
    for row in rows.values():
        done = [work for work in _objects(row[source]) if not work.get("was_cancelled") and not work.get("skipped")]
        answers: dict[str, list[str]] = {}
        for annotation in [work for work in done if work.get("ground_truth")] or done:
            for result in _objects(annotation.get("result")):
                if (answer := _studio_answer(result.get("value"))) is not None:
                    answers.setdefault(str(result.get("from_name", "label")), []).append(answer)
        questions |= dict.fromkeys(answers)
        row |= {question: _agreed(given) for question, given in answers.items()}
    return _with(grid, "Label Studio", rows, aside=set(names) - {*data, *questions}, label_columns=list(questions))


def _label_studio_flat(grid: Grid, names: Sequence[str]) -> Grid | None:
    """Label Studio's CSV and JSON-MIN, with a row for each annotation. Several choices are `{"choices": […]}`."""
    marks = ('{"choices":', '[{"taxonomy":')
    nested = [name for name in names if name.endswith(".choices")]
    stamped, sample = {"annotation_id", "annotator"} <= set(names), grid.sample
    if not (stamped or nested or any(cell.startswith(marks) for _, cells in sample for cell in cells)):
        return None
    rows = _rows(grid)
    for row in rows.values():
        row |= {name.removesuffix(".choices"): row[name] for name in nested if row[name]}
        for name, cell in row.items():
            if cell.startswith(marks) and len(values := _objects(cell)) == 1:
                row[name] = _studio_answer(values[0]) or cell
    if stamped:
        texts = [
            name for index, name in enumerate(names) if suggests(name, TEXT_WORDS) or is_prose(column(sample, index))
        ]
        questions = [name.removesuffix(".choices") for name in names if name not in (*_STUDIO_KEYS, *texts[:1])]
        rows = _merged(rows, lambda row: (row.get("id"), *(row[name] for name in texts[:1])), questions)
    return _with(grid, "Label Studio", rows, aside={*_STUDIO_KEYS, *nested})


def _studio_answer(value: Any) -> str | None:
    """The cell for a Label Studio result. None for what is no class of the whole text, such as a span."""
    if not isinstance(value, dict) or "start" in value:
        return None
    if isinstance(value.get("taxonomy"), list):
        value = {"choices": [path[-1] for path in value["taxonomy"] if isinstance(path, list) and path]}
    if isinstance(value.get("choices"), list):
        return to_cell(sorted(value["choices"], key=str))
    return to_cell(value["rating"]) if "rating" in value else None


def _argilla(grid: Grid, names: Sequence[str]) -> Grid | None:
    """Argilla: people's answers are `responses.QUESTION` or `QUESTION.responses`. Suggestions are a model's."""
    questions = [name for name in names if name.startswith("responses.") or name.endswith(".responses")]
    suggestions = [name for name in names if name.startswith("suggestions.") or ".suggestion" in name]
    if "status" not in names or not (questions or suggestions):
        return None
    rows = _rows(grid)
    for row in rows.values():
        for question in questions:
            values = _parsed(row[question]) or row[question].split(SEVERAL)
            statuses = row.get(f"{question}.status", "").split(SEVERAL) + [""] * len(values)
            responses = [
                value if isinstance(value, dict) else {"value": value, "status": status}
                for value, status in zip(values, statuses, strict=False)
            ]
            submitted = (response for response in responses if response.get("status") not in ("draft", "discarded"))
            row[question] = _agreed(to_cell(response.get("value")) for response in submitted)
    bookkeeping = [name for name in names if name.startswith(("_", "metadata.", "vectors.")) or ".responses." in name]
    return _with(grid, "Argilla", rows, aside={"id", "status", *suggestions, *bookkeeping}, label_columns=questions)


def _prodigy(grid: Grid, names: Sequence[str]) -> Grid | None:
    """Prodigy: an `answer` says whether the `label`, or the options under `accept`, hold for the text."""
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
    labels = ["answer"] if binary else [name for name in ("accept", "label") if name in names][:1]

    def item(row: _Row) -> Hashable:
        return (row.get("_input_hash"), row["text"]) if "text" in row else id(row)

    rejected = {(item(row), row.get("label")) for row in rows.values() if row["answer"] == "reject"}
    rows = {number: row for number, row in rows.items() if row["answer"] not in dropped}
    accepted: dict[tuple[Hashable, Hashable], list[_Row]] = {}  # by text and annotator, who may accept several labels
    for number, row in rows.items():
        if row.get("accept"):  # an option's id may be a mere number
            options = [option for option in _objects(row.get("options")) if isinstance(option.get("id"), int)]
            texts = {str(option["id"]): to_cell(option["text"]) for option in options if "text" in option}
            row["accept"] = SEVERAL.join(texts.get(choice, choice) for choice in row["accept"].split(SEVERAL))
        accepted.setdefault((item(row), row.get("_annotator_id") or row.get("_session_id") or number), []).append(row)
    for (text, _), tasks in accepted.items() if labels == ["label"] else ():
        chosen = dict.fromkeys(row["label"] for row in tasks)
        for row in tasks:
            row["label"] = DISPUTED if any((text, label) in rejected for label in chosen) else SEVERAL.join(chosen)
    rows = _merged(rows, item, labels)
    warnings = [Note("accept_or_reject", {"label": asked[0]})] if binary and asked[0] else []
    aside = {name for name in names if name.startswith(("_", "meta.", "config.")) or name in ("answer", "label")}
    return _with(grid, "Prodigy", rows, skipped, aside=aside, label_columns=labels, warnings=warnings)


def _chat(grid: Grid, names: Sequence[str]) -> Grid | None:
    """Chats: `messages` of role and content, or ShareGPT's `conversations`. Takes the last question and its reply."""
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
        longer += [number] if asked > 1 else []
    if not any(row.get("user") and is_structure(row[source]) for row in rows.values()):
        return None
    return _with(grid, "chats", rows, warnings=row_warnings("earlier_turns", longer), text_column="user")


def _spacy(grid: Grid, names: Sequence[str]) -> Grid | None:
    """spaCy: `cats` gives each class a 0 or a 1. Scores between them are a model's, and stay a structure."""
    nested = [name for name in names if name.startswith("cats.")]
    if not nested and not {"cats", RARE_KEYS} & set(names):
        return None
    rows, cats = _rows(grid), {}
    for number, row in rows.items():
        cells = row | next(iter(_objects(row.get(RARE_KEYS))), {})
        scores = {name.removeprefix("cats."): cell for name, cell in cells.items() if name.startswith("cats.") and cell}
        cats[number] = scores or next(iter(_objects(row.get("cats"))), {})
    if not (classes := list(dict.fromkeys(name for scores in cats.values() for name in scores))):
        return None
    labels = "cats" if len(classes) > 1 else to_cell(classes[0])  # a lone class is a column of 0 and 1
    for number, scores in cats.items():
        flags = {name: share(to_cell(score)) for name, score in scores.items() if score is not None}
        chosen = [name for name, flag in flags.items() if flag]
        cell = "" if not flags else to_cell(chosen) if len(classes) > 1 else str(len(chosen))
        rows[number][labels] = cell if set(flags.values()) <= {0, 1} else to_cell(scores)
    return _with(grid, "spaCy", rows, aside=set(nested), label_columns=[labels])


def _doccano(grid: Grid, names: Sequence[str]) -> Grid | None:
    """doccano's CSV joins a text's labels with `#`. Older versions call the text `data`, and have no `Comments`."""
    if not {"id", "label"} <= set(names) or not {"Comments", "data"} & set(names) or not grid.separator:
        return None
    rows = _rows(grid)
    joined = [row for row in rows.values() if len(parts := row["label"].split("#")) > 1 and all(parts)]
    for row in joined:
        row["label"] = row["label"].replace("#", SEVERAL)
    return _with(grid, "doccano", rows) if joined else None


def _rows(grid: Grid) -> dict[int, _Row]:
    padding = [""] * len(grid.names)
    return {row: dict(zip(grid.names, cells + padding, strict=False)) for _, row, cells in grid.body(Counter())}


def _with(grid: Grid, tool: str, rows: Mapping[int, _Row], dropped: Iterable[str] = (), **stated: Any) -> Grid:
    """The grid of these rows, given why each missing one was `dropped`. New columns come last, so numbers hold."""
    names = list(dict.fromkeys([*grid.names, *(name for row in rows.values() for name in row)]))
    skipped = Counter(grid.skipped) + Counter(dropped)
    surplus = {row: cells[len(grid.names) :] for _, row, cells in grid.body(skipped)}
    skipped["further annotation of a text"] += len(surplus) - len(rows) - Counter(dropped).total()
    records = [(number, [row.get(name, "") for name in names] + surplus[number]) for number, row in rows.items()]
    stated |= {"records": records, "names": names, "start": 0, "skipped": skipped}
    return replace(grid, form=f"{tool}, {grid.form}", **stated)


def _parsed(cell: str) -> Any:
    """The structure in a cell, as JSON or Python writes it. None if the cell holds none."""
    for parse in (json.loads, ast.literal_eval) if is_structure(cell) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell.strip())
    return None


def _objects(value: Any) -> list[dict[Any, Any]]:
    """The objects in a list, or in a cell."""
    value = _parsed(value) if isinstance(value, str) else value
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]
