"""What a page shows in place of findings that a run does not have yet."""

import streamlit as st

from explainer.display.markup import tag
from explainer.jobs import queue
from pages.state.access import read_only
from pages.state.view import View
from pages.widgets.first_suspects import show_first_suspects
from pages.widgets.jobs import job_button
from pages.widgets.markup import hint, show

_SEEKING = ("demo", "run", "recut", "findings")  # the commands that end by seeking findings


def offer_findings(view: View) -> None:
    name = view.run.name
    seeking = [job.run_name for job in queue.all_jobs() if job.active and job.command in _SEEKING]
    if name in seeking or name.rpartition("-layer")[0] in seeking:
        show(tag("p.notice", "The findings are being measured on the model. They will appear here."))
        show_first_suspects(name)
    elif read_only():
        hint("This run has no findings yet. This dashboard's owner can run explainer findings.")
    else:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            job_button("Seek findings", ["findings", name], icon=":material/flag:")
            hint("This run has none yet. They measure what the model relies on, and point out its shortcuts.")
