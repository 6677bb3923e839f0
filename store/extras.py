"""`extras.duckdb`: what arrives after a run is published.

DuckDB lets a writer shut out every other process, and a reader shut out a writer. So both take a file lock, and
hold it for one short transaction.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock

from store import schema
from store.database import Connection, attached, created, empty_result, file_stamp, insert, read_meta
from store.errors import ExplainerError
from store.results import FILE_NAME

_CURE = "restore it from a copy, or move that one file away, which loses only the run's tests, maps, names and notes"


class ExtrasFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "extras.duckdb"
        self._owner = file_stamp(folder / FILE_NAME)

    def _check_owner(self) -> None:
        """What was measured for one run must not reach a later run of the same name."""
        folder = self.path.parent
        if not folder.is_dir() or file_stamp(folder / FILE_NAME) != self._owner:
            raise ExplainerError(f"The run in {folder} has been deleted or replaced. Open it again.")

    def _lock(self) -> AbstractContextManager[Any]:
        folder = self.path.parent
        return FileLock(folder / "extras.lock") if os.access(folder, os.W_OK) else nullcontext()

    def _query(self, sql: str, *parameters: Any) -> pa.Table:
        self._check_owner()
        if not self.path.exists():
            return empty_result(schema.EXTRAS, sql, parameters)
        with self._lock(), attached(self.path, cure=_CURE) as connection:
            read_meta(connection, self.path)
            return connection.sql(sql, params=parameters or None).to_arrow_table()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        self._check_owner()  # before the lock's file can bring a deleted folder back
        with self._lock():
            self._check_owner()
            if not self.path.exists():
                with created(self.path, schema.EXTRAS, {}):
                    pass
            with attached(self.path, write=True) as connection:
                read_meta(connection, self.path)
                connection.begin()
                yield connection
                connection.commit()

    def stamp(self) -> tuple[int, int] | None:
        """Changes whenever something is added."""
        return file_stamp(self.path)

    def trials(self, arm_ids: Sequence[str]) -> Iterator[tuple[str, int, str, np.ndarray]]:
        """(arm, text, edit, log-odds), in order of draw."""
        rows = self._query(
            "SELECT * FROM trials WHERE arm_id IN (SELECT unnest(?::JSON::VARCHAR[])) ORDER BY arm_id, text_id, draw",
            json.dumps(list(arm_ids)),
        )
        keys = (rows[column].to_pylist() for column in ("arm_id", "text_id", "edit"))
        return zip(*keys, rows["log_odds"].to_numpy(), strict=True)

    def add_trials(self, definitions: Mapping[str, str], trials: Mapping[str, Any]) -> None:
        """Store trials and the definitions of their arms. A trial that another process stored first is kept."""
        with self._transaction() as connection:
            connection.execute("CREATE TEMP TABLE new_arms AS FROM arms LIMIT 0")
            connection.execute("CREATE TEMP TABLE new_trials AS FROM trials LIMIT 0")
            insert(connection, "new_arms", {"arm_id": list(definitions), "definition": list(definitions.values())})
            insert(connection, "new_trials", trials)
            connection.execute("INSERT OR IGNORE INTO arms FROM new_arms")
            connection.execute("INSERT INTO trials FROM new_trials ANTI JOIN trials USING (arm_id, text_id, draw)")

    def verdicts(self) -> pd.DataFrame:
        return self._query("SELECT * FROM verdicts ORDER BY class_id, concept_id").to_pandas()

    def set_verdicts(self, rows: Sequence[Mapping[str, Any]]) -> None:
        with self._transaction() as connection:
            connection.register("incoming", pa.Table.from_pylist(list(rows)))
            connection.execute("INSERT OR REPLACE INTO verdicts BY NAME FROM incoming")

    def annotations(self) -> pd.DataFrame:
        return self._query("SELECT * FROM annotations").to_pandas()

    def annotate(self, concept_id: str, name: str | None, note: str) -> None:
        """A name of None restores the one that discovery gave."""
        with self._transaction() as connection:
            connection.execute("INSERT OR REPLACE INTO annotations VALUES (?, ?, ?)", [concept_id, name, note])

    def measure(self, name: str, class_id: int) -> Any:
        """A stored quality measure, or None."""
        rows = self._query("SELECT value FROM measures WHERE name = ? AND class_id = ?", name, class_id)
        return json.loads(rows["value"][0].as_py()) if rows.num_rows else None

    def set_measure(self, name: str, class_id: int, value: Any) -> None:
        with self._transaction() as connection:
            connection.execute("INSERT OR REPLACE INTO measures VALUES (?, ?, ?)", [name, class_id, json.dumps(value)])

    def concept_points(self) -> pd.DataFrame:
        return self._query("SELECT * FROM concept_points ORDER BY concept_id").to_pandas()

    def word_points(self) -> pd.DataFrame:
        return self._query("SELECT * FROM word_points ORDER BY word_id").to_pandas()

    def set_points(self, concept_points: Mapping[str, Any], word_points: Mapping[str, Any]) -> None:
        with self._transaction() as connection:
            connection.execute("DELETE FROM concept_points; DELETE FROM word_points")
            insert(connection, "concept_points", concept_points)
            insert(connection, "word_points", word_points)
