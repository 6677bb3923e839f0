"""Sharing `extras.duckdb` among processes: its lock, its transactions and its stamp.

DuckDB lets a writer shut out every other process, and a reader shut out a writer. So both take a file lock, and
hold it for one short transaction.
"""

import os
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock

from store import schema
from store.database import Connection, attached, changing, created, empty_result, file_stamp, log_of, read_meta
from store.errors import ExplainerError
from store.migration import overlay_extras, upgrade_extras
from store.results import FILE_NAME

_CURE = "restore it from a copy, or move that one file away, which loses the run's tests, maps and all that you added"
_COARSEST_TICK = 2 * 10**9  # in nanoseconds, of the dates on a FAT disk


class LockedFile:
    """A run's `extras.duckdb`, which need not exist yet. Every query and transaction opens and closes it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "extras.duckdb"
        self._owner = file_stamp(folder / FILE_NAME)

    def _check_owner(self) -> None:
        """Fail if the run was deleted or replaced: its measurements must not reach a later run of the same name."""
        folder = self.path.parent
        if not folder.is_dir() or file_stamp(folder / FILE_NAME) != self._owner:
            raise ExplainerError(f"The run in {folder} has been deleted or replaced. Open it again.")

    @contextmanager
    def _lock(self, *, write: bool = False) -> Iterator[None]:
        """Wait for the file lock. A reader who may not create it goes on, and DuckDB then refuses any clash."""
        path = self.path.with_suffix(".lock")
        with ExitStack() as stack:
            with changing(path) if write else suppress(OSError):
                stack.enter_context(FileLock(path))
            yield

    def _query(self, sql: str, *parameters: Any) -> pa.Table:
        self._check_owner()
        if not self.path.exists():
            return empty_result(schema.EXTRAS, sql, parameters)
        with self._lock(), attached(self.path, cure=_CURE) as connection:
            version, _ = read_meta(connection, self.path)
            if version < schema.FORMAT_VERSION:
                overlay_extras(connection, sql)
            return connection.sql(sql, params=parameters or None).to_arrow_table()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        self._check_owner()  # before the lock's file can bring a deleted folder back
        with self._lock(write=True):
            self._check_owner()
            if not self.path.exists():
                with created(self.path, schema.EXTRAS, {}):
                    pass
            with _dated_later(self.path), attached(self.path, write=True) as connection:
                version, _ = read_meta(connection, self.path)
                connection.begin()
                if version < schema.FORMAT_VERSION:
                    upgrade_extras(connection)
                yield connection
                connection.commit()

    def stamp(self) -> Hashable:
        """A value that changes whenever any process writes to the file."""
        return file_stamp(self.path), file_stamp(log_of(self.path))


@contextmanager
def _dated_later(path: Path) -> Iterator[None]:
    """Make sure that a write advances the file's date, even on a coarse disk: it seldom changes the file's size."""
    before = path.stat().st_mtime_ns
    yield
    with suppress(OSError):
        if path.stat().st_mtime_ns <= before:
            os.utime(path, ns=(before + _COARSEST_TICK, before + _COARSEST_TICK))
