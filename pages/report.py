"""The Report page: one HTML file with a run's results."""

from functools import lru_cache

import streamlit as st

from explainer.display.markup import tag
from explainer.display.report import report_html, report_markdown
from explainer.run import Run
from pages.shell.frame import page
from pages.state.access import read_only
from pages.state.url_state import change, parameter
from pages.widgets.controls import switch
from pages.widgets.downloads import download_button
from pages.widgets.markup import hint, show


@lru_cache(maxsize=2)
def cached_report(run: Run, _stamp: object, texts: bool) -> str:
    return report_html(run.results, run.model, texts=texts, paths=not read_only())


with page("report", "What can I show my team?", one_class=False) as view:
    show(tag("p.answer", "One page to sign, with all of this run's results folded under it."))
    hint("The file opens offline. It holds what is stored so far, so first dismiss fair suspects and add your notes.")
    texts = parameter("quote") != "no"

    def content() -> str:
        with st.spinner("Writing the report…"):
            return cached_report(view.run, view.results.extras.stamp(), texts)

    with st.container(horizontal=True, vertical_alignment="center"):
        download = st.container(width="content", horizontal=True)
        switch("Quote source sentences", texts, lambda on: change(quote=None if on else "no"))
    with download:
        name = f"{view.run.name}{'' if texts else '-without-texts'}.html"
        download_button("Download the report", lambda: content().encode(), name, "report", primary=True)
        download_button(
            "The summary as Markdown",
            lambda: report_markdown(view.results, texts=texts).encode(),
            f"{view.run.name}-summary.md",
            "summary",
        )
    with st.container():
        st.iframe(content().replace("<body>", '<body style="background: white">', 1), height=560)
