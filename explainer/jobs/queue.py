"""Long work for the dashboard: a command of the command line, in a process of its own, one at a time.

A job is a folder in the workspace, so it outlives the page and the server that started it.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import FileLock

from explainer.core.errors import Cure, ExplainerError, first_line
from explainer.core.progress import FILE_VARIABLE, pauses, reporting
from explainer.core.seeds import digest
from explainer.core.settings import NO_CODE_VARIABLE
from explainer.pipeline import demo
from explainer.runs import workspace
from store.database import changing

State = Literal["waiting", "running", "done", "failed", "cancelled"]

# Ctrl-C in the server's terminal must not reach a job.
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _DETACHED = {"process_group": 0}

# By command; the rest have 0. A job pauses for any with a lower number, so that no new run waits behind verifying.
_PRIORITY = {"layers": 1, "verify": 2, "project": 3}
_IDLE_COMMAND = "project"  # UMAP cannot pause while it compiles, so it gets only the time that nothing else wants


@dataclass(frozen=True)
class Job:
    folder: Path
    arguments: list[str]
    queued: float
    state: State
    stage: str
    done: int
    total: int

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def command(self) -> str:
        return self.arguments[0]

    def option(self, flag: str) -> str:
        """The value in the argument `FLAG=VALUE`; empty if there is none."""
        return next((argument.partition("=")[2] for argument in self.arguments if argument.startswith(f"{flag}=")), "")

    @property
    def run_name(self) -> str:
        """The run that the job makes, or else the one that it works on."""
        if self.command in ("run", "recut") and self.option("--name"):
            return self.option("--name")
        return self.arguments[1] if len(self.arguments) > 1 else demo.NAME

    @property
    def error(self) -> ExplainerError:
        """Why the job failed, and the cure."""
        ending = _read_json(self.folder / "end.json")
        if "cause" in ending:
            return ExplainerError(ending["cause"], Cure(**ending["cure"]) if ending["cure"] else None)
        if ending.get("state") == "failed":
            return ExplainerError(f"The work failed. The details are in {self.folder / 'output.txt'}.")
        return ExplainerError(
            "The process ended before its work was done. Start it again: it resumes where it stopped."
        )


def _root() -> Path:
    return workspace.home() / "jobs"


def _folder(arguments: Sequence[str]) -> Path:
    return _root() / digest(list(arguments))


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}


def _process(folder: Path, facts: dict[str, Any]) -> psutil.Process | None:
    """The job's process, if it lives.

    Either of two things tells it from a later one with the same id. Its start time moves when the clock is set, and
    its command cannot be read in the moment after it starts.
    """
    with suppress(psutil.Error, KeyError):
        process = psutil.Process(facts["pid"])
        if process.status() != psutil.STATUS_ZOMBIE and (
            abs(process.create_time() - facts["started"]) < 2
            or [Path(word).name for word in process.cmdline()[-2:]] == ["job", folder.name]
        ):
            return process
    return None


def _read_job(folder: Path) -> Job | None:
    facts = _read_json(folder / "job.json")
    if not facts:
        return None
    alive = _process(folder, facts) is not None  # first: a job writes its ending before it ends
    progress = _read_json(folder / "progress.json")
    running: State = "running" if progress else "waiting"
    state = _read_json(folder / "end.json").get("state") or (running if alive else "failed")
    stage, done, total = progress.get("stage", ""), progress.get("done", 0), progress.get("total", 1)
    return Job(folder, facts["arguments"], facts["queued"], state, stage, done, total)


def find(arguments: Sequence[str]) -> Job | None:
    """The job with exactly these arguments, as it was last started."""
    return _read_job(_folder(arguments))


def latest(arguments: Sequence[str], flag: str) -> Job | None:
    """The newest job that has at least these arguments, and some value for `flag`."""
    return next((job for job in all_jobs()[::-1] if set(arguments) <= set(job.arguments) and job.option(flag)), None)


def all_jobs() -> list[Job]:
    """Every job of the workspace, finished or not, in the order in which they were queued."""
    return sorted(filter(None, map(_read_job, _root().glob("*/"))), key=lambda job: job.queued)


def start(arguments: Sequence[str]) -> Job:
    """Queue `explainer ARGUMENTS`, unless it is queued already."""
    try:
        return _start(arguments)
    except OSError as error:
        raise ExplainerError(
            f"Cannot start the work in {_root()}: {error.strerror}. Make room on the disk, and try again."
        ) from error


def _start(arguments: Sequence[str]) -> Job:
    folder = _folder(arguments)
    _root().mkdir(parents=True, exist_ok=True)
    with FileLock(_root() / "start.lock"):
        if (job := _read_job(folder)) and job.active:
            return job
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        # From a checkout that is not installed, the child finds the package only through its path.
        paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "PYTHONUTF8": "1",
            NO_CODE_VARIABLE: "1",
            FILE_VARIABLE: str(folder / "progress.json"),
        }
        with (folder / "output.txt").open("wb") as output:
            child = psutil.Popen(
                [sys.executable, "-P", "-m", "explainer", "job", str(folder)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                **_DETACHED,
            )
        # After every other job, even if the clock has been set back since they were queued.
        queued = max([time.time(), *(other.queued + 0.001 for other in all_jobs())])
        job = Job(folder, list(arguments), queued, "waiting", "", 0, 1)
        facts = {"arguments": job.arguments, "queued": job.queued, "pid": child.pid, "started": child.create_time()}
        (folder / "job.json").write_text(json.dumps(facts), encoding="utf-8")
        return job


def cancel(job: Job) -> None:
    """Stop a job. What it has saved stays, so starting it again resumes it."""
    if process := _process(job.folder, _read_json(job.folder / "job.json")):
        if not (job.folder / "end.json").exists():  # a process outlives its work by a moment
            _end(job.folder, "cancelled")
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]  # on Windows, a venv's python is a launcher
            for member in family:
                member.kill()
            psutil.wait_procs(family, timeout=5)


def dismiss(run_name: str) -> None:
    """Stop a run's jobs, and count them as done, so that none is offered again or starts again by itself."""
    for job in all_jobs():
        if job.run_name == run_name:
            cancel(job)
            _end(job.folder, "done")


def _end(folder: Path, state: State, error: ExplainerError | None = None) -> None:
    why = {"cause": error.cause, "cure": asdict(error.cure) if error.cure else None} if error else {}
    with changing(folder / "end.json"):
        (folder / "end.json").write_text(json.dumps({"state": state, **why}), encoding="utf-8")


def current() -> Job | None:
    """The job whose turn it is."""
    return min((job for job in all_jobs() if job.active), key=lambda job: _PRIORITY.get(job.command, 0), default=None)


def wait_turn(folder: Path) -> None:
    """Block until no other job, and no live work, comes before the job in this folder."""
    while (job := current()) and job.folder != folder:
        time.sleep(0.3)
    with workspace.live_lock():
        pass


def work(folder: Path, execute: Callable[[Sequence[str]], int | None]) -> None:
    """In the job's own process: wait for the earlier jobs, then run the command, which gives its status or raises."""
    with FileLock(_root() / "start.lock"):  # until job.json is written
        arguments = _read_json(folder / "job.json")["arguments"]
    wait_turn(folder)
    pauses.append(partial(wait_turn, folder))
    with suppress(psutil.Error, OSError):  # the dashboard stays quick meanwhile
        windows, others = (
            ("IDLE_PRIORITY_CLASS", 19) if arguments[0] == _IDLE_COMMAND else ("BELOW_NORMAL_PRIORITY_CLASS", 10)
        )
        psutil.Process().nice(getattr(psutil, windows, others))
        if arguments[0] == _IDLE_COMMAND and sys.platform == "linux":
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    with reporting() as report:
        report("Starting", 0, 1)
    try:
        status = execute(arguments)
    except ExplainerError as error:
        _end(folder, "failed", error)
        raise
    except Exception as error:
        fault = f"The work failed with {type(error).__name__}: {first_line(error)}."
        _end(folder, "failed", ExplainerError(f"{fault} The details are in {folder / 'output.txt'}."))
        raise
    _end(folder, "failed" if status else "done")
