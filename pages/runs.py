"""Start, watch, resume and delete runs."""

import streamlit as st

from explainer.display.markup import tag
from pages.sections.runs.new_run import new_run
from pages.sections.runs.run_details import run_details
from pages.sections.runs.run_list import finished_runs
from pages.sections.runs.under_way import under_way
from pages.shell.frame import plain_page
from pages.state.access import read_only
from pages.widgets.markup import errors_shown, hint, show

with plain_page("runs") as view:
    show(tag("p.answer", "Runs"), tag("p.hint", "A run is one model, examined on one file of texts."))
    if read_only():
        hint("This dashboard is read-only: runs can be browsed and downloaded, but not made, changed or tested.")
        listing = st.container()
    else:
        under_way()
        new, listing = st.tabs(["New run", "All runs"], key="runs-tab")
        with new, errors_shown():
            new_run()
    with listing:
        finished_runs(view.run.name if view else None)
        if view:
            run_details(view)
