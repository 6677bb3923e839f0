"""Parquet and Arrow files, with the class names that Hugging Face stores in them."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from explainer.core import limits
from explainer.core.errors import ExplainerError, first_line
from explainer.texts.reading.cells import to_cell
from explainer.texts.reading.grid import Grid, Lazy
from explainer.texts.reading.structured import class_names

_CELL_BYTES = 50  # the least that a cell costs in memory, however well it is packed


def from_arrow(shards: Iterable[tuple[bytes, dict[str, str]]], name: str, form: str) -> Grid:
    """The rows of all the files, each of which comes with cells to add to its rows."""
    columns: dict[str, list[str]] = {}
    features: dict[str, Any] = {}
    size, count = 0, 0
    try:
        for content, added in shards:
            for batch in _batches(content, name, packed=True)[1]:  # measured before any of it is kept
                limits.check_size(f"{name}, unpacked,", size := size + sum(map(_unpacked_bytes, batch.columns)))
            schema, batches = _batches(content, name, packed=False)
            for batch in batches:
                table = pa.Table.from_batches([batch])
                while any(map(pa.types.is_struct, table.schema.types)):
                    table = table.flatten()  # into columns such as review.text
                values: dict[str, Sequence[Any]] = {title: [cell] * len(table) for title, cell in added.items()}
                values |= zip(table.column_names, map(_values, table.columns), strict=True)
                for title in dict.fromkeys([*columns, *values]):
                    columns[title] = columns.get(title) or [""] * count
                    columns[title] += map(to_cell, values.get(title, [""] * len(table)))
                count += len(table)
            described = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
            features |= described.get("info", {}).get("features", {})
    except (pa.ArrowException, OSError, json.JSONDecodeError) as error:
        raise ExplainerError(f"Cannot read {name} as {form}: {first_line(error)}. Export it again.") from error
    records = Lazy(range(count), lambda index: (index + 1, [cells[index] for cells in columns.values()]))
    return Grid(form, records, list(columns), value_names=class_names(features))


def _batches(content: bytes, name: str, packed: bool) -> tuple[Any, Iterable[Any]]:
    """The schema and the batches of rows. If `packed`, a string that Parquet stores once is not repeated."""
    if content.startswith(b"ARROW1"):
        file = pa.ipc.open_file(content)
        return file.schema, map(file.get_batch, range(file.num_record_batches))
    if not content.startswith(b"PAR1"):
        return (stream := pa.ipc.open_stream(content)).schema, stream
    about = pq.read_metadata(pa.BufferReader(content))
    row_groups = map(about.row_group, range(about.num_row_groups))
    chunks = [group.column(index) for group in row_groups for index in range(about.num_columns)]
    limits.check_cells(name, sum(chunk.num_values for chunk in chunks))
    limits.check_size(f"{name}, unpacked,", sum(chunk.total_uncompressed_size for chunk in chunks))
    paths = {chunk.path_in_schema for chunk in chunks if packed and chunk.has_dictionary_page}
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=list(paths))
    # A group at a time, since pyarrow cannot join the dictionaries of a nested column.
    groups = (
        file.iter_batches(4096 if paths else 256, [index], use_threads=False) for index in range(file.num_row_groups)
    )
    return file.schema_arrow, chain.from_iterable(groups)


def _unpacked_bytes(array: Any) -> int:
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_bytes, array.flatten()))
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _unpacked_bytes(array.values)
    if pa.types.is_dictionary(array.type) and str(array.dictionary.type).endswith(("string", "binary")):
        return (pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0) + _CELL_BYTES * len(array)
    return array.nbytes + _CELL_BYTES * len(array)


def _values(array: Any) -> Sequence[Any]:
    """An array's values. One that Python cannot hold, such as a date after the year 9999, becomes None."""
    try:
        return array.to_pylist()
    except (OverflowError, ValueError):
        half = len(array) // 2
        return [*_values(array[:half]), *_values(array[half:])] if half else [None]
