"""What goes wrong with a DuckDB file: each fault is named as what it is, and loses nothing."""

import os
import signal
import sys
import threading
from contextlib import contextmanager

import duckdb
import pytest

from store.database import attached, errors_named
from store.errors import ExplainerError
from store.extras import ExtrasFile

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, limits or file names")


@contextmanager
def files_up_to(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def extras(tmp_path):
    extras = ExtrasFile(tmp_path)
    extras.annotate("first", None, "")
    return extras


def noted(extras):
    return sorted(extras.annotations()["concept_id"])


@pytest.mark.parametrize("write", [False, True])
@pytest.mark.parametrize(
    "said",
    [
        'Could not set lock on file "x": Conflicting lock is held in /bin/duckdb (PID 7)',
        'Cannot open file "x": The process cannot access the file because it is being used by another process.',
        'Cannot open file "x": 另一个程序正在使用此文件，进程无法访问。\r\n\n'
        "File is already open in \nD:\\a.exe (PID 7)",
    ],
    ids=["POSIX", "Windows", "Windows in Chinese"],
)
def test_a_locked_file_is_in_use(tmp_path, said, write):
    with pytest.raises(ExplainerError, match="is in use"), errors_named(tmp_path, write=write):
        raise duckdb.IOException(f"IO Error: {said}")


@pytest.mark.parametrize(
    ("error", "cure"),
    [
        (duckdb.IOException('IO Error: Cannot open file "/a lock b/x": Permission denied'), "you may read it"),
        (duckdb.OutOfMemoryException("Out of Memory Error: failed to allocate data"), "free some memory"),
    ],
)
def test_a_sound_file_that_cannot_be_read_is_not_called_damaged(tmp_path, error, cure):
    with pytest.raises(ExplainerError, match=cure), errors_named(tmp_path):
        raise error


@posix
def test_ctrl_c_during_a_write_stays_ctrl_c_and_undoes_it(extras):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has its background jobs ignore it
    try:
        with pytest.raises(KeyboardInterrupt), attached(extras.path, write=True) as connection:
            connection.begin()
            connection.execute("DELETE FROM annotations")
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            connection.execute("CREATE TABLE slow AS SELECT sum(hash(range)) FROM range(300_000_000)")
    finally:
        signal.signal(signal.SIGINT, usual)
    assert noted(extras) == ["first"]


@posix
def test_on_a_full_disk_a_write_is_either_seen_or_refused(extras):
    before = extras.stamp()
    with files_up_to(20_000):
        extras.annotate("fits the log", None, "")
        assert extras.stamp() != before
        with pytest.raises(ExplainerError, match="disk has room"):
            extras.annotate("too long", None, "x" * 50_000)
    assert noted(extras) == ["first", "fits the log"]


@posix
def test_the_log_of_a_file_that_was_moved_away_does_not_reach_its_successor(extras):
    with files_up_to(20_000):
        extras.annotate("in the log", None, "")
    extras.path.unlink()
    extras.annotate("new", None, "")
    assert noted(extras) == ["new"]


def test_each_write_dates_the_file_later_whatever_the_clock_says(extras):
    ahead = extras.path.stat().st_mtime + 60
    os.utime(extras.path, (ahead, ahead))
    extras.annotate("second", None, "")
    assert extras.path.stat().st_mtime > ahead + 1


def test_without_the_right_to_lock_a_run_is_read_but_not_written(extras, monkeypatch):
    def forbidden(*_, **__):  # file modes do not bind root, who often runs the tests
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("filelock.FileLock.acquire", forbidden)
    assert noted(extras) == ["first"]
    with pytest.raises(ExplainerError, match=r"extras\.lock: Permission denied"):
        extras.annotate("second", None, "")


@posix
def test_under_a_question_mark_a_run_is_read_and_a_write_names_the_cause(tmp_path):
    (tmp_path / "plain").mkdir()
    ExtrasFile(tmp_path / "plain").annotate("first", None, "")
    moved = ExtrasFile((tmp_path / "plain").rename(tmp_path / "why?"))
    assert noted(moved) == ["first"]
    with pytest.raises(ExplainerError, match=r"path with '\?'"):
        moved.annotate("second", None, "")
