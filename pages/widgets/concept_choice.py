"""Menus of concepts."""

import streamlit as st

from explainer.core.errors import listed
from pages.state.url_state import asked, bound
from pages.state.view import View
from pages.widgets.markup import notice


def concept_labels(view: View) -> dict[str, str]:
    """By id: the user's own, then the ranked ones, then the rest. Labels differ even where names are equal."""
    concepts = view.results.concepts.table
    names = dict(zip(concepts["id"], concepts["name"], strict=True))
    own, ranked = view.results.concepts.own["id"], view.ranking.table["id"] if view.has_concepts else []
    return {key: f"{names[key]} ({key})" for key in [*own, *ranked, *names]}


def chosen_concepts(view: View, placeholder: str = "The top of the ranking, or choose your own") -> list[str]:
    """The concepts picked by hand, which live in the URL."""
    labels = concept_labels(view)
    named = [key for key in dict.fromkeys((asked("concepts") or "").split(",")) if key]
    chosen = [key for key in named if key in labels]
    st.multiselect(
        "Concepts",
        list(labels),
        format_func=labels.__getitem__,
        placeholder=placeholder,
        select_all=False,
        **bound("concepts", chosen, lambda ids: ",".join(ids) or None),
    )
    slot = st.empty()
    if missing := [key for key in named if key not in labels]:
        with slot:
            notice(f"This run has no concept {listed(missing)}, so that is left out.", kind="warning")
    return chosen
