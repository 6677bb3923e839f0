"""Work in the background: its progress, its cancelling, and the demo that an empty workspace starts with."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.core.settings import MEASURED
from explainer.display.markup import tag
from explainer.jobs import live, queue
from explainer.jobs.queue import Job
from explainer.pipeline import demo
from explainer.run import Run
from explainer.runs import workspace
from explainer.runs.results import Results
from pages.state.access import read_only
from pages.widgets import browser
from pages.widgets.first_suspects import show_first_suspects
from pages.widgets.markup import hint, notice, show

DEMO = ["demo"]
DEMO_VERDICTS = ["verify", demo.NAME, "--top=10"]
_TITLES = {
    "demo": "Building the demo",
    "run": "Making a run",
    "project": "Drawing the UMAP map",
    "findings": "Seeking findings",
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


def _state(run: Run | None) -> object:
    verdicts = None
    with suppress(ExplainerError):  # the page itself says what is wrong with the run
        verdicts = run and run.results.verdicts[["effect", "verdict"]].count().tolist()
    return workspace.finished_runs(), [(job.folder, job.active) for job in queue.all_jobs()], verdicts


def watch(run: Run | None) -> None:
    """List the work under way, and redraw the page when a run appears, a job ends or verdicts arrive.

    That waits for a moment at which it takes nothing from under the user's hands.
    """
    _watch(run, _state(run))


@st.fragment(run_every=2)
def _watch(run: Run | None, drawn: object) -> None:
    if browser.may_redraw(due=_state(run) != drawn):
        st.rerun()
    if read_only():
        return
    for job in queue.all_jobs():
        if job.active and (job.arguments != DEMO or workspace.finished_runs()):
            hint(tag("b", _TITLES[job.arguments[0]]), f" ({job.run_name})" * (job.arguments[0] != "train"))
            job_progress(job, "sidebar")
    for test in live.running():
        done, total = test.progress
        st.progress(done / total, "A live test is running")
        st.button("Cancel the test", key=f"cancel-{test.key}", on_click=test.cancel, type="tertiary")


def job_progress(job: Job, place: str) -> None:
    counts = f": {job.done:,} of {job.total:,}" if job.total > 1 else "…"
    waiting = (current := queue.current()) and current.folder != job.folder
    text = "Waiting for other work…" if waiting else (job.stage or "Starting") + counts
    st.progress(0.0 if waiting else min(job.done / max(job.total, 1), 1.0), text)
    st.button("Cancel", key=f"cancel-{place}-{job.folder.name}", on_click=_cancel, args=(job,))


def _cancel(job: Job) -> None:
    queue.cancel(job)
    if job.arguments[0] == "run":  # it may be too late, and then the Runs page says that it is finished
        st.session_state["started"] = job.run_name


def verify_demo(results: Results) -> None:
    """The demo's top tens get their verdicts unasked, unless the user has cancelled that."""
    arguments = [*DEMO_VERDICTS, *[f"--method={MEASURED}"] * results.is_measured]
    job, building = queue.find(arguments), (made := queue.find(DEMO)) and made.active
    if not read_only() and not building and results.verdicts.empty and (job is None or job.state == "done"):
        with suppress(ExplainerError):  # on a full disk, browsing still works
            queue.start(arguments)


def start(arguments: list[str]) -> None:
    """Queue a job, or say why not. As a button's callback, it runs outside the page's own handling of errors."""
    try:
        queue.start(arguments)
    except ExplainerError as error:
        notice(error, kind="error")


def job_button(label: str, arguments: list[str], **options: Any) -> Job | None:
    """A button that queues a job, with its progress below, or how its last attempt ended if that was not well.

    It has no callback, which would hold the arguments of the drawing before the click.
    """
    if read_only():
        return None
    job = queue.find(arguments)
    if st.button(label, disabled=bool(job and job.active), **options):
        queue.start(arguments)
        st.rerun()
    job_state(job)
    return job


def form_button(label: str, arguments: list[str], **options: Any) -> Job | None:
    """`job_button` for a form, below which `job_state` goes. It is never disabled: the fields may hold another job."""
    if st.form_submit_button(label, **options):
        queue.start(arguments)
        st.rerun()
    return queue.find(arguments)


def saving_form(
    field: str, usual: str, label: str, arguments: list[str], flag: str, primary: bool = False
) -> Path | None:
    """A path to type, and a button for the job that writes there. Gives the path once that is done."""
    if read_only():
        return None
    with st.form(f"saving-{usual}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        width = min(max(320, 8 * len(usual)), 720)  # pixels, so that the path can be read
        typed = st.text_input(field, usual, width=width, key=f"out-{usual}", persist_state="session")
        path = Path(typed.strip() or usual).expanduser().absolute()
        job = form_button(label, [*arguments, f"{flag}={path}"], type="primary" if primary else "secondary")
    if job and job.active:
        hint("Saving it in ", tag("b", path), "…")
    job_state(job)
    return path if job and job.state == "done" and path.exists() else None


@st.fragment(run_every=2)
def _progress_here(arguments: list[str]) -> None:
    if (job := queue.find(arguments)) and job.active:
        job_progress(job, "here")


def job_state(job: Job | None) -> None:
    if job and job.active:
        with st.container(width=420):
            _progress_here(job.arguments)
    elif job and job.state == "failed":
        notice("The last attempt failed. ", job.error, kind="error")
    elif job and job.state == "cancelled":
        hint("The last attempt was cancelled. What it had stored is kept.")


def welcome() -> None:
    """The page of an empty workspace. The demo starts by itself only once."""
    if read_only():
        notice("This dashboard is read-only, and has no runs to show. Its owner can make one with explainer run.")
        return
    if not workspace.folders() and not queue.all_jobs():
        queue.start(DEMO)
    show(
        tag("p.answer", "What does your model rely on, what should it not, and can you prove it?"),
        tag(
            "p.statement",
            "Concept Explainer tries words, signs and identities on a text model, and shows which of them change its "
            "answers. It points out the likely shortcuts, repairs them, and gives you a rule that keeps them out.",
        ),
    )
    with st.container(border=True):
        _demo()
    st.page_link("pages/runs.py", label="Explain a model of your own", icon=":material/arrow_forward:")


@st.fragment(run_every=1)
def _demo() -> None:
    job = queue.find(DEMO)
    if job and job.active:
        show(tag("h2", "Building the demo"))
        hint(
            "A real sentiment model (DistilBERT) is reading review sentences, which are model-written and "
            "model-labelled. It takes a minute or two, once, after a download of 270 MB."
        )
        job_progress(job, "welcome")
        show_first_suspects(demo.NAME)
        return
    if workspace.finished_runs():
        st.rerun()
    if job and job.state == "failed":
        notice("The demo could not be built. ", job.error, kind="error")
    else:
        notice(
            "The demo was cancelled." if job and job.state == "cancelled" else "This workspace has no finished runs."
        )
    st.button("Build the demo", type="primary", on_click=start, args=(DEMO,))
