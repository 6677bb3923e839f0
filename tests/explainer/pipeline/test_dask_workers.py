"""A real scheduler and real worker processes, on loopback."""

import json
import logging
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import explainer
from explainer import ExplainerError
from explainer.concepts import observations
from explainer.runs import workspace
from explainer.texts.reading import read_table

ROOT = Path(__file__).parents[3]

# A worker's start-up script: it notes each load of the model, and each task.
PRELOAD = """
import os, time
from explainer.concepts import extraction, model_pass
from explainer.pipeline import dask_workers

def noting(module, name, pause=0):
    original = getattr(module, name)
    def noted(*arguments, **options):
        with open("notes.txt", "a") as notes:
            notes.write(name + "\\n")
        time.sleep(pause)
        return original(*arguments, **options)
    if original.__name__ == name:  # Dask runs this script more than once
        setattr(module, name, noted)

noting(dask_workers, "unpack"), noting(model_pass, "run_shard", 0.3), noting(extraction, "grow_tree")
"""


@contextmanager
def started(folder, *arguments):
    folder.mkdir()
    command = [sys.executable, "-m", f"distributed.cli.dask_{arguments[0]}", *arguments[1:], "--host", "127.0.0.1"]
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen([*command, "--no-dashboard"], cwd=folder, stdout=output, stderr=output)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def wait_for(condition):
    for _ in range(1200):
        if value := condition():
            return value
        time.sleep(0.1)
    pytest.fail("the cluster did not get there in time")


@pytest.fixture
def scheduler(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    file = tmp_path / "scheduler.json"
    options = ["--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    with started(tmp_path / "scheduler", "scheduler", *options) as process:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield SimpleNamespace(address=json.loads(file.read_text())["address"], kill=process.kill)


@pytest.mark.slow
def test_a_run_survives_a_killed_worker_and_equals_the_local_one(
    planted_three, scheduler, tmp_path, explain, monkeypatch
):
    monkeypatch.setattr("explainer.core.workers.SHARD_TEXTS", 30)
    texts = read_table(planted_three.csv).texts  # without labels, the predictions are spread too
    local = explain(planted_three.model, texts, name="local")
    model = shutil.copytree(planted_three.model, tmp_path / "model")
    (tmp_path / "preload.py").write_text(PRELOAD)
    options = [
        "--no-nanny",
        "--nthreads",
        "1",
        "--dashboard-address",
        "127.0.0.1:0",
        "--preload",
        tmp_path / "preload.py",
    ]

    def notes(name):
        return (tmp_path / name / "notes.txt").read_text().split()

    with ExitStack() as stack:
        workers = [
            stack.enter_context(started(tmp_path / name, "worker", scheduler.address, *options)) for name in "ab"
        ]
        for name in "ab":
            wait_for(lambda name=name: "Registered to" in (tmp_path / name / "output.txt").read_text())
        saved, save_chunk, predict = [], observations.save_chunk, observations.spread_log_odds

        def kill_midway(*arguments):
            saved.append(save_chunk(*arguments))
            if len(saved) == 5:
                workers[0].kill()

        monkeypatch.setattr(observations, "save_chunk", kill_midway)
        monkeypatch.setattr(observations, "spread_log_odds", lambda *given: (shutil.rmtree(model), predict(*given))[1])
        spread = explain(model, texts, name="spread", scheduler=scheduler.address)

    assert [notes(name).count("unpack") for name in "ab"] == [1, 1]
    assert 0 < notes("a").count("run_shard") < notes("b").count("run_shard") < 15
    assert notes("b").count("grow_tree") == 3
    np.testing.assert_array_equal(spread.results.texts.log_odds, local.results.texts.log_odds)
    for name in local.classes:
        assert_frame_equal(spread.concepts(name), local.concepts(name), check_exact=True)


@pytest.mark.slow
def test_findings_and_verdicts_are_measured_by_the_workers_as_they_are_here(run, scheduler, tmp_path, monkeypatch):
    def measured(measured_run, **options):
        return measured_run.findings(budget=1500, progress=False, **options), measured_run.verify(
            top=2, progress=False, **options
        )

    local = measured(
        explainer.open_run(
            shutil.copytree(run.folder, tmp_path / "runs" / "copy"), model=run.model.loaded.source.location
        )
    )
    monkeypatch.setattr(run.model.loaded, "log_odds", lambda texts: pytest.fail("this process was asked"))
    with started(tmp_path / "worker", "worker", scheduler.address, "--no-nanny", "--nthreads", "1", "--no-dashboard"):
        for here, there in zip(local, measured(run, scheduler=scheduler.address), strict=True):
            assert here[["id", "verdict"]].equals(there[["id", "verdict"]])
            assert here["effect"].tolist() == pytest.approx(there["effect"].tolist(), abs=1e-4)


@pytest.mark.slow
def test_a_cluster_without_workers_and_a_wrong_address_each_get_one_message(planted, scheduler, explain, monkeypatch):
    monkeypatch.setattr("explainer.pipeline.dask_workers.NO_WORKER_SECONDS", 0.5)
    with pytest.raises(ExplainerError, match="has had no workers for"):
        explain(planted.model, planted.csv, scheduler=scheduler.address)
    with pytest.raises(ExplainerError, match="Cannot reach a Dask scheduler at 'nonsense"):
        explain(planted.model, planted.csv, scheduler="nonsense://127.0.0.1")
    assert workspace.folders() == []


@pytest.mark.slow
def test_a_killed_runs_model_is_cleared_away_and_a_lost_scheduler_gets_one_message(
    planted, scheduler, cli, monkeypatch, caplog
):
    import distributed

    from explainer.pipeline import dask_workers

    def plugins(client):
        return client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))

    with distributed.Client(scheduler.address, set_as_default=False) as client:
        client.register_plugin(distributed.WorkerPlugin(), name="concept-explainer-gone")
    seen, submit = [], dask_workers._Cluster._submit

    def kill_the_scheduler(cluster, *rest):
        seen.extend(plugins(cluster._client))
        scheduler.kill()
        return submit(cluster, *rest)

    monkeypatch.setattr(dask_workers._Cluster, "_submit", kill_the_scheduler)
    monkeypatch.setattr(dask_workers, "CONNECT_SECONDS", 2)
    failed = cli("run", "--model", planted.model, "--data", planted.csv, "--scheduler", scheduler.address)
    assert "Error: The cluster failed" in failed.err
    assert "Traceback" not in failed.err
    assert not [record for record in caplog.records if record.exc_info and record.levelno >= logging.WARNING]
    assert [name[:25] for name in seen if name.startswith("concept")] == ["concept-explainer-Client-"]


def test_without_dask_the_extra_is_named(planted, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "explainer.pipeline.dask_workers", raising=False)
    assert "'.[dask]'" in cli("run", "--model", planted.model, "--data", planted.csv, "--scheduler", "127.0.0.1:9").err


def test_a_delivered_result_leaves_the_cluster_so_that_no_workers_death_repeats_it(scheduler, tmp_path):
    import distributed

    from explainer.core.workers import WorkItem
    from explainer.pipeline.dask_workers import _Cluster

    options = ["--no-nanny", "--nthreads", "1", "--dashboard-address", "127.0.0.1:0"]
    with (
        started(tmp_path / "a", "worker", scheduler.address, *options),
        distributed.Client(scheduler.address, set_as_default=False) as client,
    ):
        client.wait_for_workers(1, timeout=120)
        cluster, futures = _Cluster(client), []  # the list stands for any reference that lingers
        cluster._submit = lambda work, task: futures.append(client.submit(work, task.key, pure=False)) or futures[-1]
        tasks = [WorkItem(key, 1, ()) for key in (-1, -2, -3)]
        assert dict(cluster.map(abs, tasks, lambda done: None)) == {-1: 1, -2: 2, -3: 3}
        assert wait_for(lambda: not any(client.has_what().values()))
