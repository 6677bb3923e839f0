"""Show my team."""

from functools import lru_cache

import streamlit as st

from explainer.display.markup import tag
from explainer.display.report import report_html
from explainer.run import Run
from pages.shared.frame import page
from pages.shared.markup import hint, show
from pages.shared.server import read_only


@lru_cache(maxsize=2)
def written(run: Run, _stamp: object, texts: bool) -> str:
    return report_html(run.results, run.model, texts=texts, paths=not read_only())


with page("report", "What can I show my team?", one_class=False) as view:
    show(tag("p.answer", "One file with this run's results, which opens offline and prints well."))
    hint("It holds what is stored so far, so first verify concepts, run experiments and add your notes.")
    with st.container(horizontal=True, vertical_alignment="center"):
        download = st.container(width="content")
        texts = st.toggle("Quote source sentences", True)
    with st.spinner("Writing the report…"):
        content = written(view.run, view.results.extras.stamp(), texts)
    download.download_button(
        "Download the report", content, f"{view.run.name}.html", "text/html", type="primary", on_click="ignore"
    )
    st.iframe(content.replace("<body>", '<body style="background: white">', 1), height=560)
