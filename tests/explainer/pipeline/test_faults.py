"""Real kills, a disk that fills up, and damaged runs."""

import shutil
import subprocess
import sys

import duckdb
import pytest
from pandas.testing import assert_frame_equal

import explainer
from explainer.runs import drafts, workspace

# The command line, with small shards, after a line that sets the trap.
SCRIPT = """
import os, sys, psutil
from explainer.concepts import cavs
from explainer.core import workers
cavs.RANDOM_SETS, workers.SHARD_TEXTS = 9, 100

def kill_at(module, name, call):
    original, calls = getattr(module, name), []
    def trapped(*arguments, **options):
        calls.append(1)
        if len(calls) == call:
            psutil.Process().kill()
        return original(*arguments, **options)
    setattr(module, name, trapped)

{trap}
from explainer.cli import main
main()
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"


@pytest.fixture
def command(planted, monkeypatch):
    monkeypatch.setattr("explainer.core.workers.SHARD_TEXTS", 100)
    return ["run", "--model", str(planted.model), "--data", str(planted.csv), "--name", "mine"]


def attempt(trap, command):
    return subprocess.run([sys.executable, "-c", SCRIPT.format(trap=trap), *command], capture_output=True, text=True)


def assert_resumes(cli, command, kept):
    assert cli("runs", "--json").json == []
    assert "not finished" in cli("concepts", "mine", "--class", "positive").err
    assert cli(*command, "--seed", 1).status == 2
    resumed = cli(*drafts.resuming_arguments(workspace.run_folder("mine")))
    assert resumed.status == 0
    assert (f"resumed: {kept} of 400" in resumed.err) == bool(kept)
    assert sorted(path.name for path in workspace.run_folder("mine").iterdir()) == ["results.duckdb"]

    cli(*command, "--name", "unbroken")
    for method in ("pattern", "paper"):
        tables = (explainer.open_run(name).concepts("POSITIVE", method=method) for name in ("mine", "unbroken"))
        assert_frame_equal(*tables, check_exact=True)


@pytest.mark.parametrize(
    ("trap", "kept"),
    [
        ("kill_at(os, 'fsync', 3)", 200),
        ("import explainer.concepts.discovery as stage; kill_at(stage, 'link', 2)", 400),
        ("import store.results as stage; kill_at(stage, 'insert', 9)", 400),
    ],
    ids=["writing a chunk", "clustering", "publishing"],
)
@pytest.mark.slow
def test_a_killed_run_never_looks_finished_and_resumes_to_the_same_result(cli, command, trap, kept):
    assert attempt(trap, command).returncode not in (0, 1, 2)
    assert_resumes(cli, command, kept)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize(("size", "kept"), [(20_000, 0), (500_000, 400)], ids=["in a chunk", "in the results"])
@pytest.mark.slow
def test_a_disk_without_room_gives_one_message_and_loses_nothing(cli, command, size, kept):
    failed = attempt(FULL_DISK.format(size=size), command)
    assert failed.returncode == 2
    assert "room" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert_resumes(cli, command, kept)


@pytest.mark.slow
def test_two_processes_with_one_name_do_not_collide(cli, command):
    with workspace.claimed("mine"):
        rival = attempt("", command)
    assert rival.returncode == 2
    assert "Another process" in rival.stderr


def test_a_damaged_or_newer_run_gets_a_message_and_hides_no_other(run, cli):
    for name in ("cut", "newer"):
        shutil.copytree(run.folder, run.folder.with_name(name))
    (run.folder.with_name("cut") / "results.duckdb").write_bytes(run.results.file.path.read_bytes()[:50_000])
    with duckdb.connect(run.folder.with_name("newer") / "results.duckdb") as connection:
        connection.execute("UPDATE meta SET value = '99' WHERE key = 'format_version'")
    listing = cli("runs", "--json")
    assert [row["name"] for row in listing.json] == ["tiny"]
    assert "damaged" in listing.err
    assert "newer version" in listing.err
    assert [cli("delete", name).status for name in ("cut", "newer")] == [0, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.slow
def test_a_concept_that_a_full_disk_keeps_in_the_log_is_found(run):
    run.add_concept("first", words=["good"])
    trap = FULL_DISK.format(size=20_000)
    added = attempt(trap, ["add-concept", "tiny", "--name", "second", "--words", "bad"])
    assert added.returncode == 0 or "disk has room" in added.stderr, added.stderr
    assert "second" in run.concepts("POSITIVE", found_in="all")["name"].tolist()
