"""Start, watch, resume and delete runs."""

import streamlit as st

from explainer.display.markup import tag
from pages.shared.frame import plain_page
from pages.shared.markup import hint, show
from pages.shared.new_run import new_run
from pages.shared.run_details import run_details
from pages.shared.run_list import finished_runs, under_way
from pages.shared.server import read_only

with plain_page("runs") as view:
    show(tag("p.answer", "Runs"), tag("p.hint", "A run is one model, examined on one file of texts."))
    if read_only():
        hint("This dashboard is read-only: runs can be browsed and downloaded, but not made, changed or tested.")
        listing = st.container()
    else:
        under_way()
        new, listing = st.tabs(["New run", "All runs"], key="runs-tab")
        with new:
            new_run()
    with listing:
        finished_runs()
        if view:
            run_details(view)
