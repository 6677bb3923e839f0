"""Menus of concepts."""

from typing import Any

import streamlit as st

from explainer.core.errors import listed
from pages.state.url_state import change, parameter
from pages.state.view import View
from pages.widgets.controls import menu, multi_menu
from pages.widgets.markup import notice


def concept_labels(view: View) -> dict[str, str]:
    """A unique menu label for each concept's id: first the user's concepts, then the ranked ones, then the rest."""
    concepts = view.results.concepts.table
    names = dict(zip(concepts["id"], concepts["name"], strict=True))
    added, ranked = view.results.concepts.own["id"], view.ranking.table["id"] if view.has_concepts else []
    return {key: f"{names[key]} ({key})" for key in [*added, *ranked, *names]}


def concept_menu(view: View, **options: Any) -> None:
    """A menu of the ranked concepts, which sets the selected one."""
    labels = concept_labels(view)
    menu("Concept", {key: labels[key] for key in view.ranking.table["id"]}, view.selected, view.select, **options)


def chosen_concepts(view: View, placeholder: str = "The top of the ranking, or choose your own") -> list[str]:
    """A menu of several concepts, which the URL state keeps. Gives their ids."""
    labels = concept_labels(view)
    named = [key for key in dict.fromkeys((parameter("concepts") or "").split(",")) if key]
    chosen = [key for key in named if key in labels]
    multi_menu("Concepts", labels, chosen, lambda ids: change(concepts=",".join(ids) or None), placeholder)
    slot = st.empty()
    if missing := [key for key in named if key not in labels]:
        with slot:
            notice(f"This run has no concept {listed(missing)}, so that is left out.", kind="warning")
    return chosen
