"""The runs of the workspace: those under way, those that stopped, and the finished ones."""

import re
from pathlib import Path

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.display import overview
from explainer.display.markup import tag
from explainer.jobs import live, queue
from explainer.jobs.queue import Job
from explainer.runs import drafts, workspace
from pages.state.access import read_only
from pages.state.url_state import asked, change, go
from pages.widgets.first_suspects import show_first_suspects
from pages.widgets.jobs import job_progress, start
from pages.widgets.markup import clickable, hint, notice, show


def _run_jobs() -> dict[str, Job]:
    """The latest job of each run, by the run's name."""
    return {job.run_name: job for job in queue.all_jobs() if job.arguments[0] in ("run", "demo")}


def _for_several_layers(job: Job) -> bool:
    return any(re.fullmatch(r"--layer=(all|.*,)", argument) for argument in job.arguments)


def under_way() -> None:
    """Runs that are being made, have stopped, or have just been finished."""
    slot = st.empty()
    if st.session_state.pop("scroll", None):  # the button that started the run is far below its progress
        slot.html(
            "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>",
            unsafe_allow_javascript=True,
        )
    active = any(job.active for job in _run_jobs().values())
    st.fragment(_under_way, run_every=1 if active else 3)()


def _under_way() -> None:
    by_name = _run_jobs()
    stopped = [folder.name for folder in workspace.folders() if not workspace.is_finished(folder)]
    finished = workspace.finished_runs()
    too_late = [name for name, job in by_name.items() if job.state == "cancelled" and name in finished]
    open_jobs = [name for name, job in by_name.items() if job.state != "done" and name not in too_late]
    # A job for several layers stands for all its runs.
    layers_of = tuple(f"{name}-layer" for name in open_jobs if _for_several_layers(by_name[name]))
    for name in dict.fromkeys([*open_jobs, *(name for name in stopped if not name.startswith(layers_of))]):
        job = by_name.get(name)
        if workspace.is_finished(workspace.run_folder(name)) and not (job and (job.active or job.state == "failed")):
            continue  # an active job is still seeking its findings
        with st.container(border=True):
            show(tag("h2", name))
            if job and job.active:
                job_progress(job, "runs")
                layers = [one for one in sorted([*stopped, *finished]) if one.startswith(f"{name}-layer")]
                show_first_suspects(*(layers if _for_several_layers(job) else [name]))
            elif workspace.is_claimed(name):
                hint("Another process is making this run. It will appear here when it is finished.")
            else:
                _stopped(name, job)
    started = st.session_state.get("started")
    made = [name for name in finished if started in (name, name.rpartition("-layer")[0] or name)]
    if made and started not in open_jobs:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            ending = " was finished before it could be cancelled." if started in too_late else " is finished."
            show(tag("p.statement", "The run ", tag("b", started), ending))
            if st.button("See what it relies on", type="primary"):
                del st.session_state["started"]
                go("findings", run=started if started in made else made[len(made) // 2])


def _stopped(name: str, job: Job | None) -> None:
    folder = workspace.run_folder(name)
    arguments = drafts.resuming_arguments(folder) or (job and job.arguments)
    if job and job.state == "failed":
        notice(job.error, kind="error")
    else:
        ending = "was cancelled" if job and job.state == "cancelled" else "is not finished"
        hint(f"This run {ending}. What it has computed is kept.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if not arguments:
            hint("To resume it, repeat the command or the Python call that began it.")
        elif st.button("Resume" if folder.is_dir() else "Try again", key=f"resume-{name}", type="primary"):
            start(arguments)
            st.session_state["started"] = name
            st.rerun()
        if folder.is_dir() and not workspace.is_finished(folder):
            delete_button(name)
        elif job:
            st.button("Dismiss", key=f"dismiss-{name}", on_click=queue.dismiss, args=(name,))


def delete_button(name: str) -> None:
    with st.popover("Delete", icon=":material/delete:", key=f"delete-{name}"):
        hint("This deletes ", tag("b", name), " with its tests, names and notes. Your own file and model stay.")
        if st.button("Delete for good", key=f"really-{name}", type="primary"):
            try:
                live.stop(workspace.run_folder(name))
                queue.dismiss(name)
                workspace.delete(name)
            except ExplainerError as error:
                notice(error, kind="error")
                return
            if asked("run") == name:
                change(run=None)
            st.rerun()


def finished_runs() -> None:
    """A table of them, in which a click chooses one. A damaged run is listed with what is wrong."""
    rows, damaged = [], {}
    for name in workspace.finished_runs():
        try:
            facts = overview.summary(workspace.run_folder(name))
        except ExplainerError as error:
            damaged[name] = error
            continue
        cells = [
            Path(facts["model"]).name,
            facts["layer"],
            len(facts["classes"]),
            f"{facts['texts']:,}",
            f"{facts['concepts']:,}",
        ]
        pressed = str(name == asked("run")).lower()
        rows.append(
            tag(
                "button.row.run",
                tag("span.name", name),
                *(tag("span", cell) for cell in cells),
                data_pick=name,
                aria_pressed=pressed,
            )
        )
    heads = tag(
        "div.heads.run", *(tag("span", head) for head in ("Run", "Model", "Layer", "Classes", "Texts", "Concepts"))
    )
    if rows:
        clickable(tag("div", heads, tag("div.rows", *rows)), "runs", lambda name: change(run=name))
    elif not damaged:
        notice("There is no finished run yet.")
    for name, problem in damaged.items():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            notice(tag("b", name), ": ", problem, kind="error")
            if not read_only():
                delete_button(name)
