"""Background jobs on a page: buttons that start them, their progress, and how they ended."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.display.markup import tag
from explainer.jobs import live, queue
from explainer.jobs.queue import Job
from explainer.run import Run
from explainer.runs import workspace
from pages.state.access import read_only
from pages.widgets import browser
from pages.widgets.controls import button, pressed, typed_path
from pages.widgets.markup import errors_shown, hint, notice

DEMO = ["demo"]
_TITLES = {
    "demo": "Building the demo",
    "run": "Making a run",
    "project": "Drawing the UMAP map",
    "findings": "Seeking findings",
    "what-if": "Trying edits",
    "verify": "Verifying concepts",
    "layers": "Testing each layer",
    "errors": "Trying repairs",
    "add-concept": "Adding a concept",
    "erase": "Erasing concepts",
    "repair": "Repairing",
    "train": "Training a model",
    "trace": "Tracing a finding",
    "compare": "Comparing two runs",
    "recut": "Cutting a new run",
}


def watch(run: Run | None) -> None:
    """List the work under way, and redraw the page when a run appears, a job ends or verdicts arrive."""
    drawn = _workspace_state(run)
    browser.poll("jobs", 2, _list_work, lambda: _workspace_state(run) != drawn)


def _workspace_state(run: Run | None) -> object:
    verdicts = None
    with suppress(ExplainerError):  # the page itself says what is wrong with the run
        verdicts = run and run.results.verdicts[["effect", "verdict"]].count().tolist()
    return workspace.finished_runs(), [(job.folder, job.active) for job in queue.all_jobs()], verdicts


def _list_work() -> None:
    if read_only():
        return
    for job in queue.all_jobs():
        if job.active and (job.arguments != DEMO or workspace.finished_runs()):
            hint(tag("b", _TITLES[job.command]), "" if job.command == "train" else f" ({job.run_name})")
            job_progress(job, "sidebar")
    for test in live.running():
        done, total = test.progress
        st.progress(done / total, "A live test is running")
        button("Cancel the test", partial(test.cancel), key=test.key, type="tertiary")


def job_progress(job: Job, place: str) -> None:
    """A progress bar and a Cancel button. `place` tells apart several of them for one job."""
    counts = f": {job.done:,} of {job.total:,}" if job.total > 1 else "…"
    waiting = (current := queue.current()) and current.folder != job.folder
    text = "Waiting for other work…" if waiting else (job.stage or "Starting") + counts
    st.progress(0.0 if waiting else min(job.done / max(job.total, 1), 1.0), text)
    button("Cancel", partial(_cancel, job.arguments), key=place)


def _cancel(arguments: list[str]) -> None:
    if job := queue.find(arguments):
        queue.cancel(job)


def job_button(label: str, arguments: list[str], **options: Any) -> None:
    """A button that queues `explainer ARGUMENTS`, with that job's state below."""
    if not read_only():
        job = queue.find(arguments)
        button(label, partial(queue.start, arguments), disabled=bool(job and job.active), **options)
        job_state(job)


def saving_form(
    field: str, default: str, label: str, arguments: list[str], flag: str, primary: bool = False
) -> Path | None:
    """A box for a path, and a button for the job that writes there as `flag`. Gives the path once it is written."""
    if read_only():
        return None
    job = queue.latest(arguments, flag)
    with st.form(f"saving-{default}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = path_box(field, job.option(flag) if job else default, default)
        submitted = pressed(label, in_form=True, type="primary" if primary else "secondary")
    if submitted:
        with errors_shown():
            queue.start([*arguments, f"{flag}={typed_path(typed).absolute()}"])
            st.rerun()
    return show_saving(job, flag)


def path_box(label: str, path: str, default: str) -> str:
    """A text box that starts with `path`, and is wide enough to read it. Empty, it stands for the default."""
    width = min(max(320, 8 * len(path)), 720)  # pixels
    return st.text_input(label, path, width=width, key=f"path-{default}").strip() or default


def show_saving(job: Job | None, flag: str) -> Path | None:
    """Show the state of a job that writes to the path in `flag`, and give that path once the job is done."""
    if job is None:
        return None
    path = Path(job.option(flag))
    if job.active:
        hint("Saving it in ", tag("b", path), "…")
    job_state(job)
    return path if job.state == "done" and path.exists() else None


def job_state(job: Job | None) -> None:
    """A job's progress, or how it ended if that was not well."""
    if job and job.active:
        with st.container(width=420):
            browser.poll(job.folder.name, 2, partial(_current_progress, job.arguments))
    elif job and job.state == "failed":
        notice("The last attempt failed. ", job.error, kind="error")
    elif job and job.state == "cancelled":
        hint("The last attempt was cancelled. What it had stored is kept.")


def _current_progress(arguments: list[str]) -> None:
    if (job := queue.find(arguments)) and job.active:
        job_progress(job, "page")
