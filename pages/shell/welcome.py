"""The page of an empty workspace, and the demo that it builds."""

from contextlib import suppress
from functools import partial

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.display.markup import tag
from explainer.jobs import queue
from explainer.pipeline import demo
from explainer.runs import workspace
from explainer.runs.results import Results
from pages.state.access import read_only
from pages.widgets import browser
from pages.widgets.controls import button
from pages.widgets.first_suspects import show_first_suspects
from pages.widgets.jobs import DEMO, job_progress
from pages.widgets.markup import hint, notice, show


def welcome() -> None:
    """The demo starts by itself only once."""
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
        browser.poll("demo", 1, _demo, lambda: bool(workspace.finished_runs()))
    st.page_link("pages/runs.py", label="Explain a model of your own", icon=":material/arrow_forward:")


def _demo() -> None:
    job = queue.find(DEMO)
    if job and job.active:
        show(tag("h2", "Building the demo"))
        hint(
            "A real sentiment model (DistilBERT) is reading review sentences, which are model-written and "
            "model-labelled. It takes about two minutes, once, after downloads of 270 MB and 1 GB for the judge."
        )
        job_progress(job, "welcome")
        show_first_suspects(demo.NAME)
        return
    if job and job.state == "failed":
        notice("The demo could not be built. ", job.error, kind="error")
    elif job and job.state == "cancelled":
        notice("The demo was cancelled.")
    else:
        notice("This workspace has no finished runs.")
    button("Build the demo", partial(queue.start, DEMO), type="primary")


def verify_demo(results: Results) -> None:
    """Verify the demo's top tens unasked, unless the user has cancelled that."""
    arguments = ["verify", demo.NAME, "--top=10"]
    verifying, building = queue.find(arguments), queue.find(DEMO)
    if read_only() or (building and building.active) or not results.verdicts.empty:
        return
    if verifying is None or verifying.state == "done":
        with suppress(ExplainerError):  # on a full disk, browsing still works
            queue.start(arguments)
