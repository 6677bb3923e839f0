"""`results.duckdb`: what the pipeline computed. It is written once, and from then on only read."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from store import schema
from store.database import attached, created, errors_named, file_stamp, insert, read_meta
from store.errors import ExplainerError
from store.migration import upgraded_meta
from store.vectors import Activations, from_blobs, from_lists

FILE_NAME = "results.duckdb"
_WORDS_AT_ONCE = 200_000


def write_results(folder: Path, meta: Mapping[str, Any], rows: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
    """Publish a run. `rows` yields (table, columns); a large table may come in several parts."""
    with created(folder / FILE_NAME, schema.RESULTS, meta) as connection:
        # Vectors do not compress, and trying takes several times as long as writing them.
        connection.execute("SET force_compression = 'uncompressed'; SET memory_limit = '150MB'")
        for table, columns in rows:
            insert(connection, table, columns)


class ResultsFile:
    """The queries on one run. It keeps no file open, so any thread may use it and any process may delete the run."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self.stamp = file_stamp(self.path)
        self._thread = threading.local()
        with attached(self.path) as connection:
            version, meta = read_meta(connection, self.path)
        self.meta = meta if version == schema.FORMAT_VERSION else upgraded_meta(meta)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """This thread's queries share one connection, which the first of them opens. Opening costs more than most."""
        if hasattr(self._thread, "connection"):
            yield
            return
        with ExitStack() as stack:
            self._thread.connection = cache(lambda: stack.enter_context(attached(self.path)))
            try:
                yield
            finally:
                del self._thread.connection

    def _query(self, sql: str, *parameters: Any) -> pa.Table:
        if file_stamp(self.path) != self.stamp:
            raise ExplainerError(f"The run in {self.path.parent} has been deleted or replaced. Open it again.")
        with self.kept_open(), errors_named(self.path):
            return self._thread.connection().sql(sql, params=parameters or None).to_arrow_table()

    def _matrix(self, sql: str, *parameters: Any) -> np.ndarray:
        return from_lists(self._query(sql, *parameters).column(0), self.meta["width"])

    def classes(self) -> tuple[str, ...]:
        return tuple(self._query("SELECT name FROM classes ORDER BY class_id")["name"].to_pylist())

    def sizes(self) -> dict[str, int]:
        """The numbers of texts and of concepts."""
        sql = "SELECT (SELECT count(*) FROM texts) AS texts, (SELECT count(*) FROM concepts) AS concepts"
        return self._query(sql).to_pylist()[0]

    def class_means(self) -> np.ndarray:
        return self._matrix("SELECT mean FROM classes ORDER BY class_id")

    def texts(self) -> pd.DataFrame:
        return self._query("SELECT * EXCLUDE (text_id) FROM texts ORDER BY text_id").to_pandas()

    def labels(self) -> pd.DataFrame:
        return self._query("SELECT text_id, class_id FROM labels").to_pandas()

    def log_odds(self) -> np.ndarray:
        return self._query("SELECT log_odds FROM predictions ORDER BY text_id, class_id")["log_odds"].to_numpy()

    def words(self) -> pd.DataFrame:
        """`word` is categorical. They are read in parts, since one query would need ten times their final memory."""
        with self.kept_open():
            count = self._query("SELECT count(*) FROM words").column(0)[0].as_py()
            sql = "SELECT * EXCLUDE (word_id) FROM words WHERE word_id >= ? AND word_id < ? ORDER BY word_id"
            parts = (self._query(sql, first, first + _WORDS_AT_ONCE) for first in range(0, count or 1, _WORDS_AT_ONCE))
            coded = [part.set_column(3, "word", part["word"].dictionary_encode()) for part in parts]
        return pa.concat_tables(coded).to_pandas()

    def activations(self, word_ids: np.ndarray) -> Activations:
        """The activations of these words, in their order."""
        wanted, order = np.unique(word_ids, return_inverse=True)
        rows = self._query(
            "SELECT word_id, scale, vector FROM activations WHERE word_id IN (SELECT unnest(?::JSON::INTEGER[]))",
            str(wanted.tolist()),
        )
        stored = Activations(from_blobs(rows["vector"], self.meta["width"]), rows["scale"].to_numpy())
        return stored.select(np.argsort(rows["word_id"].to_numpy())[order])

    def gradients(self, class_id: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids of the texts scored for a class, and their gradients."""
        rows = self._query("SELECT text_id, vector FROM gradients WHERE class_id = ? ORDER BY text_id", class_id)
        return rows["text_id"].to_numpy(), from_lists(rows["vector"], self.meta["width"])

    def tree(self, class_id: int) -> tuple[np.ndarray, np.ndarray]:
        """A class's clustered words, and their linkage matrix."""
        leaves = self._query("SELECT word_id FROM leaves WHERE class_id = ? ORDER BY leaf", class_id)
        merges = self._query("SELECT * EXCLUDE (class_id, step) FROM merges WHERE class_id = ? ORDER BY step", class_id)
        return leaves["word_id"].to_numpy(), merges.to_pandas().to_numpy(dtype=float)

    def concepts(self) -> pd.DataFrame:
        return self._query("SELECT * EXCLUDE (centroid) FROM concepts ORDER BY concept_id").to_pandas()

    def centroids(self) -> np.ndarray:
        return self._matrix("SELECT centroid FROM concepts ORDER BY concept_id")

    def members(self) -> list[np.ndarray]:
        sql = "SELECT list(word_id ORDER BY word_id) FROM members GROUP BY concept_id ORDER BY concept_id"
        return list(self._query(sql).column(0).to_numpy())

    def cavs(self, method: str) -> np.ndarray:
        return self._matrix("SELECT vector FROM cavs WHERE method = ? ORDER BY concept_id", method)

    def random_cavs(self, method: str) -> np.ndarray:
        return self._matrix("SELECT vector FROM random_cavs WHERE method = ? ORDER BY set_id", method)
