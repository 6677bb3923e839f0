"""Can I trust these concepts?"""

from typing import Any

import streamlit as st

from explainer.display.overview import why_no_concepts
from explainer.evaluation import quality
from pages.shared import quality_sections
from pages.shared.frame import page
from pages.shared.markup import notice
from pages.shared.server import read_only

with page("quality", "Can I trust these concepts?") as view:
    if view.class_id not in view.results.concepts.class_ids:
        notice(why_no_concepts(view.results, view.class_id))
        st.stop()
    quality_sections.faithfulness(view)
    st.divider()
    quality_sections.agreeing(view)
    for part, waiting, measure, section in (
        ("clustering", "Measuring other cuts of the tree, once…", quality.clustering_of, quality_sections.separation),
        ("wordnet", "Looking the words up in WordNet, once…", quality.wordnet_of, quality_sections.coherence),
    ):
        st.divider()
        if read_only() and not quality.is_ready(view.results, view.class_id, part):
            notice(f"The {part} figures are not measured yet. This dashboard's owner can run explainer quality.")
            continue
        with st.spinner(waiting):
            found: Any = measure(view.results, view.class_id)
        section(view, found)
