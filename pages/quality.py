"""The Quality page: the ranking's faithfulness, and the clusters' separation and coherence."""

from typing import Any

import streamlit as st

from explainer.display.overview import why_no_concepts
from explainer.evaluation import quality
from pages.sections.quality import measures
from pages.shell.frame import page
from pages.state.access import read_only
from pages.state.view import wait_for_svms
from pages.widgets.cures import for_a_page
from pages.widgets.markup import notice

with page("quality", "Can I trust these concepts?") as view:
    if view.class_id not in view.results.concepts.class_ids:
        notice(for_a_page(why_no_concepts(view.results, view.class_id)))
        st.stop()
    wait_for_svms(view.results)
    measures.faithfulness(view)
    st.divider()
    measures.method_agreement(view)
    for part, waiting, measure, section in (
        ("clustering", "Measuring other cuts of the tree, once…", quality.clustering_of, measures.separation),
        ("wordnet", "Looking the words up in WordNet, once…", quality.wordnet_of, measures.coherence),
    ):
        st.divider()
        if read_only() and not quality.is_ready(view.results, view.class_id, part):
            notice(f"The {part} figures are not measured yet. This dashboard's owner can run explainer quality.")
            continue
        with st.spinner(waiting):
            measured: Any = measure(view.results, view.class_id)
        section(view, measured)
