"""The queue, with real processes."""

import json
import time

import psutil
import pytest
from filelock import FileLock

from explainer.jobs import queue
from explainer.runs import workspace
from store.extras import ExtrasFile


@pytest.fixture(autouse=True)
def _leave_no_job_behind(home):
    yield
    for job in queue.all_jobs():
        queue.cancel(job)


def reaches(arguments, *states):
    deadline = time.monotonic() + 120
    while (job := queue.find(arguments)).state not in states:
        assert job.active, f"the job is {job.state}: {job.error}"
        assert time.monotonic() < deadline, f"the job is still {job.state}"
        time.sleep(0.05)
    return job


def job_processes():
    alive = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if str(workspace.home()) in child.cmdline()[-1]]


@pytest.fixture
def blocked(run):
    """A command that cannot end during the test, since it waits to read the run's experiments."""
    ExtrasFile(run.folder).set_points({}, {})
    with FileLock(run.folder / "extras.lock"):
        yield ["ablate", "tiny", "--class", "POSITIVE"]


def test_jobs_run_one_at_a_time_in_order_and_a_cancelled_one_makes_way(blocked):
    listing, deleting = ["runs"], ["delete", "tiny"]
    for arguments in (blocked, listing, deleting):
        queue.start(arguments)
    running = reaches(blocked, "running")
    assert [(job.arguments, job.state) for job in queue.all_jobs()[1:]] == [(listing, "waiting"), (deleting, "waiting")]

    queue.cancel(running)
    reaches(deleting, "done")
    assert [job.state for job in queue.all_jobs()] == ["cancelled", "done", "done"]
    assert "NEGATIVE, POSITIVE" in (queue.find(listing).folder / "output.txt").read_text(encoding="utf-8")
    assert workspace.finished_runs() == []


def test_a_job_is_queued_once_and_cancelling_ends_its_process_before_its_work(blocked):
    for arguments in (blocked, blocked, ["delete", "tiny"]):
        queue.start(arguments)
    assert len(job_processes()) == 2

    for job in queue.all_jobs()[::-1]:
        queue.cancel(job)
    assert job_processes() == []
    assert [job.state for job in queue.all_jobs()] == ["cancelled", "cancelled"]
    assert workspace.finished_runs() == ["tiny"]


def test_a_failed_job_gives_its_cause_and_can_be_started_again(home):
    assert queue.start(["delete", "late"]).active
    error = reaches(["delete", "late"], "failed").error
    assert (error.cause, error.cure.control) == (f"There is no run 'late' in {home}.", "run")
    assert "explainer demo" in error.cure.command_line

    (home / "runs" / "late").mkdir(parents=True)
    queue.start(["delete", "late"])
    reaches(["delete", "late"], "done")
    assert workspace.folders() == []


def test_a_job_whose_process_dies_has_failed_and_frees_the_queue(blocked):
    queue.start(blocked)
    (process,) = job_processes()
    queue.start(["runs"])
    process.kill()
    reaches(["runs"], "done")
    assert "Start it again" in reaches(blocked, "failed").error.cause


def test_cancelling_a_job_that_has_just_ended_keeps_its_result(blocked):
    queue.start(blocked)
    job = reaches(blocked, "running")
    queue._end(job.folder, "done")  # as its process does, a moment before it exits
    queue.cancel(job)
    assert queue.find(blocked).state == "done"


def test_verifying_gives_way_to_later_work(blocked):
    verifying = ["verify", "tiny"]
    with workspace.live_lock():
        for arguments in (verifying, ["runs"]):
            queue.start(arguments)
        assert queue.current().arguments == ["runs"]
    reaches(["runs"], "done")
    assert queue.current().arguments == verifying


def test_setting_the_clock_neither_fails_a_job_nor_changes_the_order(blocked, monkeypatch):
    job = queue.start(blocked)
    reaches(blocked, "running")
    started, now = psutil.Process.create_time, time.time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: started(process) - 3600)
    monkeypatch.setattr(time, "time", lambda: now() - 3600)
    assert queue.start(["runs"]).state == "waiting"
    assert queue.current().arguments == blocked
    queue.cancel(job)
    assert queue.find(blocked).state == "cancelled"


def test_a_later_process_with_a_jobs_id_is_not_the_job(home):
    folder = home / "jobs" / "old"
    folder.mkdir(parents=True)
    facts = {"arguments": ["runs"], "queued": 0, "pid": psutil.Process().pid, "started": 0}
    (folder / "job.json").write_text(json.dumps(facts))
    assert [job.state for job in queue.all_jobs()] == ["failed"]
