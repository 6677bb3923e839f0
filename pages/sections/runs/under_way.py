"""Runs that are being made, have stopped, or have just been finished."""

import re
from contextlib import suppress
from functools import partial

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.display.markup import tag
from explainer.findings.stored import stored_findings
from explainer.jobs import queue
from explainer.jobs.queue import Job
from explainer.runs import drafts, workspace
from pages.sections.runs.run_list import delete_button
from pages.state.session import session
from pages.state.url_state import go
from pages.state.view import open_cached
from pages.widgets import browser
from pages.widgets.controls import button
from pages.widgets.first_suspects import show_first_suspects
from pages.widgets.jobs import job_progress
from pages.widgets.markup import hint, notice, show

_SCROLL_UP = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"


def start_run(name: str, arguments: list[str]) -> None:
    queue.start(arguments)
    session().watched_runs.add(name)
    session().visit["scroll"] = True  # the button that starts a run is far below its progress


def under_way() -> None:
    slot = st.empty()
    if session().visit.pop("scroll", False):
        slot.html(_SCROLL_UP, unsafe_allow_javascript=True)
    browser.poll("runs", 1 if any(job.active for job in _run_jobs().values()) else 3, _list_runs)


def _run_jobs() -> dict[str, Job]:
    """The latest job of each run, by the run's name."""
    return {job.run_name: job for job in queue.all_jobs() if job.command in ("run", "demo")}


def _runs_of(job: Job) -> list[str]:
    """The names of the runs that a job has begun: one, or one for each of several layers."""
    several = re.fullmatch("all|.*,", job.option("--layer"))
    pattern = re.escape(job.run_name) + (r"-layer\d+" if several else "")
    return [folder.name for folder in workspace.folders() if re.fullmatch(pattern, folder.name)]


def _is_complete(job: Job) -> bool:
    """A run is saved before its findings are sought, so a job that was cancelled late may have left out only those."""
    if job.state != "cancelled":
        return job.state == "done"
    with suppress(ExplainerError):
        names = _runs_of(job)
        return bool(names) and all(
            workspace.is_finished(workspace.run_folder(name)) and stored_findings(open_cached(name).results)
            for name in names
        )
    return False


def _list_runs() -> None:
    jobs = _run_jobs()
    open_jobs = {name: job for name, job in jobs.items() if not _is_complete(job)}
    covered = {name for job in open_jobs.values() for name in _runs_of(job)}
    stopped = [folder.name for folder in workspace.folders() if not workspace.is_finished(folder)]
    for name in [*open_jobs, *(name for name in stopped if name not in covered)]:
        with st.container(border=True):
            show(tag("h2", name))
            if (job := open_jobs.get(name)) and job.active:
                job_progress(job, "runs")
                show_first_suspects(*_runs_of(job))
            elif workspace.is_claimed(name):
                hint("Another process is making this run. It will appear here when it is finished.")
            else:
                _offer_resuming(name, job)
    session().watched_runs.update(name for name, job in open_jobs.items() if job.active)
    for name in sorted(session().watched_runs & jobs.keys() - open_jobs.keys()):
        if finished := [run for run in _runs_of(jobs[name]) if run not in stopped]:
            ending = (
                " was finished before it could be cancelled." if jobs[name].state == "cancelled" else " is finished."
            )
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                show(tag("p.statement", "The run ", tag("b", name), ending))
                button(
                    "See what it relies on", partial(_open_findings, name, finished[len(finished) // 2]), type="primary"
                )


def _open_findings(name: str, run: str) -> None:
    session().watched_runs.discard(name)
    go("findings", run=run)


def _offer_resuming(name: str, job: Job | None) -> None:
    folder = workspace.run_folder(name)
    arguments = drafts.resuming_arguments(folder) or (job and job.arguments)
    if job and job.state == "failed":
        notice(job.error, kind="error")
    elif workspace.is_finished(folder):
        hint("This run was cancelled before it had its findings. Its concepts are stored, and can be browsed.")
    else:
        hint(f"This run {'was cancelled' if job else 'is not finished'}. What it has computed is kept.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if arguments:
            begun = not job or _runs_of(job)
            button("Resume" if begun else "Try again", partial(start_run, name, arguments), type="primary")
        else:
            hint("To resume it, repeat the command or the Python call that began it.")
        if folder.is_dir() and not workspace.is_finished(folder):
            delete_button(name)
        elif job:
            button("Dismiss", partial(_dismiss, name))


def _dismiss(name: str) -> None:
    session().watched_runs.discard(name)
    queue.dismiss(name)
