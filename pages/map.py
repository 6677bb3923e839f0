"""How do the concepts relate?"""

from typing import Any

import streamlit as st

from explainer.display import overview
from explainer.display.markup import listing, tag
from explainer.display.plots import maps
from explainer.jobs import queue
from explainer.runs.maps import concept_map, needs_umap, word_map
from pages.shell.frame import page
from pages.state.access import read_only
from pages.state.url_state import this_visit
from pages.state.view import View, change
from pages.widgets.charts import chart
from pages.widgets.concept_card import concept_card
from pages.widgets.jobs import start
from pages.widgets.markup import hint, notice, show


def clickable_map(figure: Any, name: str, view: View) -> None:
    key = f"{name}-{view.selected}"  # a new selection starts with no point picked

    def pick() -> None:
        if points := st.session_state[key].selection.points:
            change(concept=points[0]["customdata"][0])
            this_visit()["picked"] = key + points[0]["customdata"][0]

    chart(figure, key, on_select=pick, selection_mode="points")


def request_umap(view: View) -> None:
    arguments = ["project", view.run.name]
    job = queue.find(arguments)
    if job is None or job.state == "done":
        start(arguments)
    elif not job.active:
        notice("These maps are PCA, because UMAP did not finish. ", job.error if job.state == "failed" else "")
        st.button("Compute UMAP", on_click=start, args=(arguments,))
        return
    notice("These maps are PCA for now. UMAP takes a minute or two in the background, and will replace them.")


with page("map", "How do the concepts relate?") as view:
    results = view.results
    concepts, words = concept_map(results), word_map(results, view.selected)
    named = list(dict.fromkeys([view.selected, *words.points["concept"]]))
    own, *near = (tag("span.chip", name) for name in results.concepts.table["name"][named])
    relation = (" lies nearest to ", listing(near[:2]), ".") if near else (" is the only concept of its class.",)
    show(
        tag("p.answer", own, *relation),
        tag("p.hint", "Points that lie close together look alike to the model. Click one to open its concept."),
    )
    with st.container():
        if needs_umap(results) and not read_only():
            request_umap(view)

    left, right = st.columns(2, gap="medium")
    with left.container(border=True):
        show(tag("h2", f"Concepts ({concepts.method})"))
        clickable_map(maps.concept_map(concepts, view.ranking, view.selected), "concept-map", view)
    with right.container(border=True):
        show(tag("h2", f"Its words among their neighbours ({words.method})"))
        clickable_map(maps.word_map(words, results.concepts.table, view.selected, view.colour), "word-map", view)
    hint(overview.basis(results, view.ranking))
    concept_card(view, reveal=this_visit().get("picked"))
