"""Renaming a concept or a finding, and adding a note."""

import streamlit as st

from explainer.display.markup import tag
from explainer.runs.results import Results
from pages.widgets.markup import notice


def concept_form(results: Results, concept_id: str) -> None:
    concept, first_name = results.concepts.table.loc[concept_id], results.concepts.unannotated["name"][concept_id]
    annotation_form(results, concept["id"], first_name, (concept["name"], concept["note"]))


def annotation_form(results: Results, target_id: str, first_name: str, stored: tuple[str, str]) -> None:
    """A form for the name and note of a concept or finding; `stored` has the saved pair.

    What is typed stays if another tab saves meanwhile, and replaces that only once the user has seen it.
    """
    key = f"annotation-{results.folder.name}-{target_id}"
    if f"{key}-note" not in st.session_state:
        st.session_state[f"{key}-known"] = {"opened": stored, "seen": stored}
    versions = st.session_state[f"{key}-known"]
    with st.form(key, border=False):
        about = "Leave it empty to restore the first name."
        name = st.text_input("Name", versions["opened"][0], max_chars=120, help=about, key=f"{key}-name").strip()
        note = st.text_area("Note", versions["opened"][1], key=f"{key}-note").strip()
        warning = st.empty()
        submitted = st.form_submit_button("Save", type="primary")
    if submitted and stored in (versions["seen"], (name, note)):
        results.extras.annotate(target_id, None if name in ("", first_name) else name, note)
        versions["opened"] = versions["seen"] = (name or first_name, note)
        st.rerun()
    if submitted:
        versions["seen"] = stored
    if stored != versions["opened"]:
        with warning:
            notice(
                "Meanwhile it was saved elsewhere, as ",
                tag("b", stored[0]),
                f" with the note “{stored[1]}”." if stored[1] else " without a note.",
                " Yours is not saved yet: save again to replace that." if versions["seen"] == stored else "",
                kind="warning",
            )
