"""Parquet and Arrow files, with the class names that Hugging Face stores in them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from explainer.core import limits
from explainer.core.errors import ExplainerError, first_line
from explainer.texts.reading.grid import Grid
from explainer.texts.reading.structured import class_names, from_items

_ARROW_FILE, _ARROW_STREAM = b"ARROW1\0\0", b"\xff\xff\xff\xff"


def is_arrow(content: bytes) -> bool:
    return content.startswith((_ARROW_FILE, _ARROW_STREAM)) or content[:4] == content[-4:] == b"PAR1"


def from_arrow(shards: Iterable[tuple[bytes, dict[str, str]]], name: str) -> Grid:
    """The rows of all the files, each of which comes with cells to add to its rows."""
    import pyarrow as pa

    rows: list[dict[str, Any]] = []
    features: dict[str, Any] = {}
    form, size = "Arrow", 0
    try:
        for content, added in shards:
            form = "Parquet" if content.startswith(b"PAR1") else "Arrow"
            schema, batches = _batches(content, name)
            for batch in batches:  # a repeated value is stored once, so only reading tells
                limits.check_size(f"{name}, unpacked,", size := size + batch.nbytes)
                limits.check_cells(name, (len(rows) + batch.num_rows) * batch.num_columns)
                columns = zip(*map(_values, batch.columns), strict=True)
                rows += (added | dict(zip(schema.names, values, strict=True)) for values in columns)
            features |= (
                json.loads((schema.metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features", {})
            )
    except (pa.ArrowException, OSError, json.JSONDecodeError) as error:
        raise ExplainerError(f"Cannot read {name} as {form}: {first_line(error)}. Export it again.") from error
    return replace(from_items(form, enumerate(rows, 1)), value_names=class_names(features))


def _batches(content: bytes, name: str) -> tuple[Any, Iterable[Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if content.startswith(_ARROW_STREAM):
        stream = pa.ipc.open_stream(content)
        return stream.schema, stream
    if content.startswith(_ARROW_FILE):
        file = pa.ipc.open_file(content)
        return file.schema, map(file.get_batch, range(file.num_record_batches))
    file = pq.ParquetFile(pa.BufferReader(content))
    limits.check_cells(name, file.metadata.num_rows * file.metadata.num_columns)
    return file.schema_arrow, file.iter_batches(batch_size=256)


def _values(array: Any) -> Sequence[Any]:
    """A value that Python cannot hold, such as a date after the year 9999, is an empty cell."""
    try:
        return array.to_pylist()
    except (OverflowError, ValueError):
        half = len(array) // 2
        return [*_values(array[:half]), *_values(array[half:])] if half else [None]
