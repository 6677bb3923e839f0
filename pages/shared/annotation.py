"""Renaming a concept, and adding a note."""

import streamlit as st

from explainer.runs.results import Results


def annotation_form(results: Results, concept_id: str) -> None:
    concept, discovered = results.concepts.table.loc[concept_id], results.concepts.under_first_names["name"][concept_id]
    with st.form(f"annotation-{results.folder.name}-{concept['id']}", border=False):
        name = st.text_input("Name", concept["name"], max_chars=120, help="Leave it empty to restore the first name.")
        note = st.text_area("Note", concept["note"])
        if st.form_submit_button("Save", type="primary"):
            results.extras.annotate(
                concept["id"], None if name.strip() in ("", discovered) else name.strip(), note.strip()
            )
            st.rerun()
