"""Sources that state their own structure: JSON, JSON Lines, fastText, and data in memory."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from explainer.core import limits
from explainer.core.errors import ExplainerError, listed
from explainer.texts.reading.cells import SEVERAL, is_prose, to_cell
from explainer.texts.reading.delimited import lines_of
from explainer.texts.reading.grid import Grid, Unsettled
from explainer.texts.reading.names import LABEL_WORDS, TEXT_WORDS, is_known_name, suggests

# Python refuses to read a whole number of thousands of digits.
_parse = json.JSONDecoder(strict=False, parse_int=lambda digits: int(digits) if len(digits) < 100 else digits).decode
RARE_KEYS = "rare keys"  # the column that holds them, as an object
_MOST_KEYS = 200  # among more, a key that under 1% of the records have gets no column, so that memory stays linear
_TOO_DEEP = f"The JSON is nested over {limits.MAX_JSON_DEPTH} levels deep. Export flat records."
_COMMENT = re.compile(r"(?m)^[ \t]*(```|#|//)[^\r\n]*")  # or a fence, around pasted JSON; their lines still count
_LABELS_FIRST = re.compile(r"\s*(?P<labels>(?:__label__\S+(?:\s+|$))+)(?:, )?(?P<text>.*)", re.DOTALL)
_LABELS_IN_CSV = re.compile(rb"(?m)^(\xef\xbb\xbf)?__label__[^\s,;]+[,;]\S")
_LABELS_LAST = re.compile(r"(?P<text>.*?)(?P<labels>(?:\s__label__\S+)+)\s*", re.DOTALL)


def from_memory(data: Any) -> Grid:
    """A grid of a DataFrame, a Dataset or a list. Rows are numbered from 0, as `iloc` and indexing have them."""
    import pandas as pd

    if isinstance(data, pd.DataFrame):
        rows = data.astype(object).where(data.notna(), None).to_numpy().tolist()
        return Grid("a DataFrame", list(enumerate([*map(to_cell, row)] for row in rows)), [*map(str, data.columns)])
    if hasattr(data, "features") and hasattr(data, "to_pandas"):
        return replace(from_memory(data.to_pandas()), form="a Dataset", value_names=class_names(data.features))
    if isinstance(data, Mapping) and any(hasattr(part, "features") for part in data.values()):
        raise ExplainerError(f"The data has the splits {listed(data)}. Give one, as in data[{next(iter(data))!r}].")
    if isinstance(data, Mapping):
        return from_items("columns", enumerate(_items_of(dict(data), "The data")))
    if isinstance(data, Iterable) and not isinstance(data, bytes) and not hasattr(data, "read"):
        return from_items("a list", enumerate(data))
    raise ExplainerError("The data must be a path, a list of strings, a DataFrame or a Hugging Face Dataset.")


def class_names(features: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """What the numbers of Hugging Face's label columns mean, from its features or their JSON. −1 marks no label."""

    def names_in(feature: Any) -> Any:
        if isinstance(feature, list):  # a list of labels, as older versions describe it
            return names_in(feature[0]) if feature else None
        described = feature if isinstance(feature, dict) else getattr(feature, "__dict__", {})
        return names_in(described["feature"]) if "feature" in described else described.get("names")

    return {
        column: {"-1": "", **{str(number): name for number, name in enumerate(names)}}
        for column, feature in features.items()
        if (names := names_in(feature)) and isinstance(names, list)
    }


def from_json(content: bytes, name: str) -> Grid | None:
    """A grid of JSON or JSON Lines in UTF-8. None if the content is neither."""
    named = name.lower().endswith((".json", ".jsonl", ".ndjson"))
    start = _COMMENT.sub("", content[:100_000].decode("utf-8-sig", "ignore"))
    if not re.match(r'\s*[\[{"]' if named else r'\s*(\{\s*["}]|\[\s*[\[\]{"])', start):
        return None
    text = content.decode("utf-8-sig")
    text = _COMMENT.sub("", text) if _COMMENT.match(text.lstrip()) else text
    try:
        lines = [(row, line) for row, line in enumerate(io.StringIO(text, newline=""), 1) if line.strip()]
        if len(lines) > 1 and (grid := _from_json_lines(lines)):
            return grid
        return from_items("JSON", enumerate(_items_of(_parse(text), name), 1))
    except RecursionError:
        raise ExplainerError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        if not named and not re.match(r'\s*(\[\s*)?\{\s*"', text):
            return None
        raise ExplainerError(
            f"{name} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}. Mend it there."
        ) from error


def _from_json_lines(lines: Sequence[tuple[int, str]]) -> Grid | None:
    items: list[tuple[int, Any]] = []
    for row, line in lines:
        try:
            items.append((row, _parse(re.sub(r",(\s*\})?\s*$", r"\1", line))))
        except json.JSONDecodeError:
            if not items:
                return None
    return replace(from_items("JSON Lines", items), skipped={"not valid JSON": len(lines) - len(items)})


def _items_of(document: Any, name: str) -> list[Any]:
    """The rows of a document: a list, a list inside a wrapper, or one of pandas' layouts."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    values = list(document.values())
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    tables = [key for key, value in lists.items() if isinstance(value[0], dict | list) and not is_known_name(str(key))]
    tables = tables or [key for key, value in lists.items() if isinstance(value[0], dict)]
    if len(tables) > 1:
        raise Unsettled(f"{name} holds the lists {listed(tables)}. Save the one that you mean as a file of its own.")
    if tables:
        return document[tables[0]]
    prose = [key for key, value in lists.items() if is_prose([to_cell(item) for item in value])]
    texts = [key for key in lists if suggests(str(key), TEXT_WORDS)] or prose
    if len(prose) == len(lists) > 1 and not any(is_known_name(str(key)) for key in lists):
        return [{"text": text, "label": label} for label, examples in lists.items() for text in examples]
    if texts:  # columns; what has another length describes the set
        columns = {key: value for key, value in lists.items() if len(value) == len(lists[texts[0]])}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(str(row).isdigit() for row in values[0]):
            return [{column: cells.get(row) for column, cells in document.items()} for row in values[0]]
        return [{"id": row, **cells} for row, cells in document.items()]
    return [document]


def from_items(form: str, items: Iterable[tuple[int, Any]]) -> Grid:
    rows = [(row, {"text": item[0], **item[1]} if _is_spacy_pair(item) else item) for row, item in items]
    if any(_is_too_deep(item) for _, item in rows):
        raise ExplainerError(_TOO_DEEP)
    if rows and all(isinstance(item, list | tuple) for _, item in rows):  # may begin with a header
        return Grid(form, [(row, [*map(to_cell, item)]) for row, item in rows])
    flat = [(row, dict(_flatten(item if isinstance(item, Mapping) else {"text": item}))) for row, item in rows]
    uses = Counter(name for _, cells in flat for name in cells)
    if len(uses) > _MOST_KEYS:
        rare = {name for name, count in uses.items() if count < len(flat) / 100} - TEXT_WORDS - LABEL_WORDS
        for _, cells in flat:
            if rest := {name: cells.pop(name) for name in list(cells) if name in rare}:
                cells[RARE_KEYS] = to_cell(rest)
    names = list(dict.fromkeys(name for _, cells in flat for name in cells))
    limits.check_cells("The data", len(flat) * len(names))
    return Grid(form, [(row, [cells.get(name, "") for name in names]) for row, cells in flat], names)


def _is_spacy_pair(item: Any) -> bool:
    """Whether an item is `(text, {"cats": …})`, as spaCy's training data is."""
    return isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[1], dict) and "cats" in item[1]


def _flatten(item: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """An object's cells by column. Nested objects become columns such as `review.text`."""
    for name, value in item.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{to_cell(name)}.")
        else:
            yield prefix + to_cell(name), to_cell(value)


def _is_too_deep(value: Any, depth: int = 0) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > limits.MAX_JSON_DEPTH or any(_is_too_deep(part, depth + 1) for part in parts)


def from_fasttext(content: bytes) -> Grid | None:
    """A grid of fastText's lines in UTF-8. None unless most lines carry a `__label__`."""
    if b"__label__" not in content[:100_000] or _LABELS_IN_CSV.search(content[:2000]):
        return None
    records = []
    for row, line in enumerate(lines_of(content, encoding="utf-8-sig"), 1):
        line = line.rstrip("\r\n")
        match = _LABELS_FIRST.fullmatch(line) or ("__label__" in line and _LABELS_LAST.fullmatch(line))
        labels = SEVERAL.join(match["labels"].replace("__label__", "").split()) if match else ""
        records.append((row, [match["text"] if match else line, labels]))
    if 2 * sum(bool(cells[1]) for _, cells in records) <= sum(any(cells) for _, cells in records):
        return None
    return Grid("fastText lines", records, ["text", "label"])
