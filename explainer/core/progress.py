"""Progress of long work: bars on standard error, or a file that the dashboard reads."""

import json
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Report = Callable[[str, int, int], None]  # stage, done, total

FILE_VARIABLE = "EXPLAINER_PROGRESS_FILE"
PATIENCE = 10.0  # seconds of waiting for the user's own code, before we say so
log = logging.getLogger("explainer")
pauses: list[Callable[[], None]] = []  # called at each report to a file: there a job gives way to more pressing work


def silent(stage: str, done: int, total: int) -> None:
    """The report that shows nothing."""


@contextmanager
def reporting(show: bool = True) -> Iterator[Report]:
    """Yield a progress report for where the work runs: a dashboard job's file, a terminal's bars, or plain lines."""
    if FILE_VARIABLE in os.environ:
        yield _to_file(Path(os.environ[FILE_VARIABLE]))
    elif not show:
        yield silent
    elif sys.stderr.isatty():
        with _bars() as report:
            yield report
    else:
        yield _to_lines()


@contextmanager
def waiting_for(what: str) -> Iterator[None]:
    """Warn that the block is still waiting for `what`, after `PATIENCE` seconds and whenever the wait has doubled."""
    finished = threading.Event()

    def remind() -> None:
        waited = 0.0
        while not finished.wait(pause := waited or PATIENCE):
            waited += pause
            log.warning(f"Still waiting for {what}, after {waited:,.0f} s. Ctrl-C stops it; what is stored is kept.")

    threading.Thread(target=remind, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _to_file(path: Path) -> Report:
    """A report that writes the progress to a JSON file for another process, at most five times a second a stage."""
    written_at: dict[str, float] = {}

    def report(stage: str, done: int, total: int) -> None:
        if time.monotonic() - written_at.get(stage, -1) < 0.2:
            return
        draft = path.with_suffix(".draft")
        with suppress(OSError):  # progress is not worth failing the work for
            draft.write_text(json.dumps({"stage": stage, "done": done, "total": total}), encoding="utf-8")
            draft.replace(path)
        for pause in pauses:
            pause()
        written_at[stage] = time.monotonic()

    return report


def _to_lines() -> Report:
    """A report for logs and notebooks: a line when a stage starts, and then one every ten seconds."""
    printed_at: dict[str, float] = {}

    def report(stage: str, done: int, total: int) -> None:
        if stage not in printed_at or time.monotonic() - printed_at[stage] > 10:
            printed_at[stage] = time.monotonic()
            print(f"{stage}: {done:,} of {total:,}" if total > 1 else stage, file=sys.stderr, flush=True)

    return report


@contextmanager
def _bars() -> Iterator[Report]:
    """A report that draws a bar for each stage on a terminal."""
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
    )
    tasks: dict[str, progress.TaskID] = {}

    def report(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            for earlier in bars.tasks:
                bars.update(earlier.id, completed=earlier.total)
            tasks[stage] = bars.add_task(stage, total=total)
        bars.update(tasks[stage], completed=done, total=total)

    with bars:
        yield report
