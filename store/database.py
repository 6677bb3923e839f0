"""Opening and creating a DuckDB file safely."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

import duckdb
import pyarrow as pa

from store.errors import ExplainerError
from store.schema import FORMAT_VERSION, STORAGE_VERSION

Connection = duckdb.DuckDBPyConnection


_CURE = "restore it from a copy, or delete the run and make it again"
# DuckDB has one kind of exception for every trouble with a file, so only its words tell them apart. On Windows, the
# system's own words are in the user's language, and "File is already open in" follows them on a later line.
_IN_USE = re.compile("Could not set lock on file|File is already open in|being used by another process")
_SHARING_VIOLATIONS = (32, 33)  # Windows' codes for a file that is open or locked elsewhere


def check_path(path: Path, *, write: bool) -> None:
    """Refuse a path that DuckDB would take for another.

    It reads a backslash as a slash, knows only UTF-8, and names the log of writes after what precedes a "?".
    """
    real = os.path.realpath(path).removeprefix("\\\\?\\")
    for character in real:
        if "\ud800" <= character <= "\udfff" or character == "\\" != os.sep or (write and character == "?"):
            raise ExplainerError(
                f"DuckDB, which stores the runs, cannot {'write' if write else 'read'} under a path with "
                f"{character!r} in it: {real}. Rename that folder, or set EXPLAINER_HOME to another."
            )


@contextmanager
def attached(path: Path, *, write: bool = False, cure: str = _CURE) -> Iterator[Connection]:
    """Open a private connection to one file, for one thread and a short time.

    The file is attached to an empty database, since `duckdb.connect(path)` shares one instance per path and
    would go on serving a file that has been replaced.
    """
    check_path(path, write=write)
    options = f"STORAGE_VERSION '{STORAGE_VERSION}'" if write else "READ_ONLY"
    literal = str(path).replace("'", "''")
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with (
        errors_named(path, write=write, cure=cure),
        duckdb.connect(":memory:", config=config) as connection,
    ):
        try:
            # In a Jupyter without ipywidgets the bar is off already, and DuckDB refuses to set it.
            if connection.execute("SELECT current_setting('enable_progress_bar')").fetchall() == [(True,)]:
                connection.execute("SET enable_progress_bar = false")
            connection.execute(f"ATTACH '{literal}' AS run (TYPE DUCKDB, {options})")
            # A run may come from someone else, and a view in it must not read this machine's files.
            connection.execute("USE run; SET enable_external_access = false")
            yield connection
        except (KeyboardInterrupt, RuntimeError):
            connection.interrupt()  # after Ctrl-C, DuckDB's threads go on with the query, and closing waits for them
            raise


@contextmanager
def _interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt after Ctrl-C, in place of the exceptions that DuckDB makes of it."""
    try:
        yield
    except (RuntimeError, duckdb.Error) as error:
        if isinstance(error, duckdb.InterruptException) or re.search(
            r"\AQuery interrupted|\bKeyboardInterrupt:", str(error)
        ):
            raise KeyboardInterrupt from None
        raise


@contextmanager
def errors_named(path: Path, *, write: bool = False, cure: str = _CURE) -> Iterator[None]:
    """Turn DuckDB's errors into an ExplainerError that names the file. `cure` is the advice for a damaged file."""
    try:
        with _interruptible():
            yield
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].rstrip(". ")
        if _IN_USE.search(str(error)):
            raise _in_use(path) from error
        if write:
            raise _unwritable(path, cause) from error
        if isinstance(error, duckdb.OutOfMemoryException):
            advice = "Close other programs to free some memory, and try again."
        elif "Cannot open file" in cause:  # none of it has been read, so nothing says that it is damaged
            advice = "Check that you may read it and that no other program has it open, then try again."
        else:
            advice = f"The file seems damaged: {cure}."
        raise ExplainerError(f"Cannot read {path}: {cause}. {advice}") from error


def _in_use(path: Path) -> ExplainerError:
    return ExplainerError(f"{path} is in use: another program has it open. Close it there, and try again.")


def _unwritable(path: Path, cause: object) -> ExplainerError:
    check = "Check that the disk has room and that the file and its folder are writable, then try again."
    return ExplainerError(f"Cannot write {path}: {cause}. {check}")


@contextmanager
def changing(path: Path, verb: Literal["write", "delete"] = "write") -> Iterator[None]:
    """Turn an OSError from making, renaming or removing this file into an ExplainerError with a cure."""
    try:
        yield
    except OSError as error:
        if getattr(error, "winerror", None) in _SHARING_VIOLATIONS:
            raise _in_use(path) from error
        if verb == "write":
            raise _unwritable(path, error.strerror or error) from error
        cure = "Make it and the folder around it writable, and try again."
        raise ExplainerError(f"Cannot delete {path}: {error.strerror or error}. {cure}") from error


def log_of(path: Path) -> Path:
    """The write-ahead log. It keeps what was committed, if a kill or a full disk kept that from reaching the file."""
    return path.with_name(f"{path.name}.wal")


@contextmanager
def created(path: Path, schema: str, meta: Mapping[str, Any]) -> Iterator[Connection]:
    """A new file, which appears under its name only once it is whole and closed."""
    draft = path.with_name(f"{path.name}.draft")
    leftovers = [draft, log_of(draft), log_of(path)]  # the log of an earlier file would be replayed into this one
    with changing(path):
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
    try:
        with attached(draft, write=True) as connection:
            connection.execute(schema)
            entries = {"format_version": FORMAT_VERSION, **meta}
            connection.executemany("INSERT INTO meta VALUES (?, ?)", [(k, json.dumps(v)) for k, v in entries.items()])
            yield connection
            connection.execute("CHECKPOINT run")
        with changing(path):
            draft.replace(path)
    finally:
        for leftover in leftovers:
            with suppress(OSError):
                leftover.unlink()


def read_meta(connection: Connection, path: Path) -> tuple[int, dict[str, Any]]:
    """The file's format version, and the rest of its `meta` table. A file of a later format is refused."""
    meta = {key: json.loads(value) for key, value in connection.execute("SELECT key, value FROM meta").fetchall()}
    version = meta.pop("format_version", None)
    if not isinstance(version, int):
        raise ExplainerError(f"{path} has no format version, so it is not a run. Delete the run and make it again.")
    if version > FORMAT_VERSION:
        raise ExplainerError(
            f"{path} was written by a newer version of Concept Explainer (format {version}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade Concept Explainer to open it."
        )
    return version, meta


def insert(connection: Connection, table: str, columns: Mapping[str, Any]) -> None:
    """Append rows, given as columns by name, to a table of the schema."""
    rows = pa.table(dict(columns))
    if rows.num_rows:
        connection.register("incoming", rows)
        connection.execute(f'INSERT INTO "{table}" BY NAME SELECT * FROM incoming')
        connection.unregister("incoming")


@cache
def _empty(schema: str) -> Connection:
    return duckdb.connect(":memory:").execute(schema)


def empty_result(schema: str, sql: str, parameters: Sequence[Any]) -> pa.Table:
    """What a query gives on a file that does not exist yet: its columns, and no rows."""
    with _interruptible(), _empty(schema).cursor() as cursor:
        return cursor.sql(sql, params=parameters or None).to_arrow_table()


def file_stamp(path: Path) -> tuple[int, int] | None:
    """A file's size and date, which tell one state of it from another. None if the file is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
