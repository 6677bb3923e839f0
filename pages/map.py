"""The Map page: concepts and their words, projected to two dimensions."""

from functools import partial

import streamlit as st

from explainer.display import overview
from explainer.display.markup import listing, tag
from explainer.display.plots import maps
from explainer.jobs import queue
from explainer.runs.maps import concept_map, needs_umap, word_map
from pages.shell.frame import page
from pages.state.access import read_only
from pages.state.view import View
from pages.widgets.charts import chart
from pages.widgets.concept_card import concept_card
from pages.widgets.controls import button
from pages.widgets.markup import errors_shown, hint, notice, show


def request_umap(view: View) -> None:
    arguments = ["project", view.run.name]
    job = queue.find(arguments)
    if job is None or job.state == "done":
        with errors_shown():
            queue.start(arguments)
    elif not job.active:
        notice("These maps are PCA, because UMAP did not finish. ", job.error if job.state == "failed" else "")
        button("Compute UMAP", partial(queue.start, arguments))
        return
    notice("These maps are PCA for now. UMAP takes a minute or two in the background, and will replace them.")


with page("map", "How do the concepts relate?") as view:
    results = view.results
    concepts, words = concept_map(results), word_map(results, view.selected)
    named = list(dict.fromkeys([view.selected, *words.points["concept"]]))
    selected, *near = (tag("span.chip", name) for name in results.concepts.table["name"][named])
    relation = (" lies nearest to ", listing(near[:2]), ".") if near else (" is the only concept of its class.",)
    show(
        tag("p.answer", selected, *relation),
        tag("p.hint", "Points that lie close together look alike to the model. Click one to open its concept."),
    )
    with st.container():
        if needs_umap(results) and not read_only():
            request_umap(view)

    left, right = st.columns(2, gap="medium")
    with left.container(border=True):
        show(tag("h2", f"Concepts ({concepts.method})"))
        chart(maps.concept_map(concepts, view.ranking, view.selected), "concept-map", view.select)
    with right.container(border=True):
        show(tag("h2", f"Its words among their neighbours ({words.method})"))
        chart(maps.word_map(words, results.concepts.table, view.selected, view.colour), "word-map", view.select)
    hint(overview.basis(results, view.ranking))
    concept_card(view)
