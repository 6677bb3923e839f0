"""The user's own columns, such as a text's source, by which errors are sliced. They are no part of a run's identity."""

from collections.abc import Mapping, Sequence

from explainer.runs.results import Results
from store.measures import Measure, reader

SLICE_COLUMNS = Measure("slice columns", reader(dict[str, list[str]]))  # by name: a value for each of the run's texts


def slice_columns(results: Results) -> dict[str, list[str]]:
    return results.extras.read(SLICE_COLUMNS) or {}


def store_slice_columns(results: Results, source_rows: Sequence[int], columns: Mapping[str, Sequence[str]]) -> None:
    """Add columns to those that the run has. Each has a value for each of `source_rows`."""
    if columns:
        position_of = {row: position for position, row in enumerate(source_rows)}
        positions = [position_of[row] for row in results.texts.table["row"].tolist()]
        of_the_run = {name: [values[position].strip() for position in positions] for name, values in columns.items()}
        results.extras.write(SLICE_COLUMNS.holding(slice_columns(results) | of_the_run))


def copy_slice_columns(source: Results, target: Results) -> None:
    """Give another run of the same texts the source's columns."""
    store_slice_columns(target, source.texts.table["row"].tolist(), slice_columns(source))
