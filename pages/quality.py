"""Can I trust these concepts?"""

import streamlit as st

from explainer import quality
from explainer.overview import why_no_concepts
from pages.shared import quality_sections
from pages.shared.frame import page
from pages.shared.markup import notice

with page("quality", "Can I trust these concepts?") as view:
    if view.class_id not in view.results.classes_with_concepts:
        notice(why_no_concepts(view.results, view.class_id))
        st.stop()
    quality_sections.faithfulness(view)
    st.divider()
    with st.spinner("Measuring other cuts of the tree, once…"):
        clustering = quality.clustering_of(view.results, view.class_id)
    quality_sections.separation(view, clustering)
    st.divider()
    with st.spinner("Looking the words up in WordNet, once…"):
        wordnet = quality.wordnet_of(view.results, view.class_id)
    quality_sections.coherence(view, wordnet)
