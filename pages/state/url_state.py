"""The one owner of what the user is looking at: a dict of parameters in the session, which the address mirrors.

The browser sends its address, and every widget's value, with each click and each poll, and on a busy machine both are
often a step behind. So the address is read only when the user has gone to it: on loading, Back and Forward. After that,
only `change` alters the parameters.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

# The parameters that carry over between pages, each with those that lose their meaning when it changes.
_OF_A_RUN = "method threshold concept concepts row own after baseline label predicted finding findings".split()
PARAMETERS = {
    "run": ["class", *_OF_A_RUN, "words_of"],
    "class": ["concept", "concepts"],
    **{name: [] for name in (*_OF_A_RUN, "rank_by", "found_in")},
    "method": ["threshold"],
    "row": ["text"],
    "text": ["row"],
}
# What is typed or chosen on one page. The session keeps it, and only that page's address shows it.
FIELDS = {
    "concepts": ["search"],
    "findings": ["class_search"],
    "experiments": "test top pool texts compare match removal other insert sentence edit edit_text edit_new".split(),
    "check": "words_of words pattern max_effect max_flipped edit edit_text edit_new".split(),
    "report": ["quote"],
}
_RERANKING = {"method", "threshold", "rank_by", "found_in"}


def _parameters() -> dict[str, str]:
    if "parameters" not in st.session_state:
        st.session_state["parameters"] = st.query_params.to_dict()
    return st.session_state["parameters"]


def _names(page: str) -> list[str]:
    return [*PARAMETERS, *FIELDS.get(page, [])]


def enter(page: str) -> None:
    """The first thing that a page does."""
    context = get_script_run_ctx()
    if context and context.is_history_navigation:
        elsewhere = {name: value for name, value in _parameters().items() if name not in _names(page)}
        st.session_state["parameters"] = elsewhere | st.query_params.to_dict()
    if st.session_state.get("page") != page:
        st.session_state.update(page=page, visit={})


def this_visit() -> dict[str, Any]:
    """Memory that ends when the user leaves the page, as for a message about the last click."""
    return st.session_state["visit"]


def mirror() -> None:
    if (shown := carried(st.session_state["page"])) != st.query_params.to_dict():
        st.query_params.from_dict(shown)


def carried(page: str) -> dict[str, str]:
    """The query of that page's address."""
    return {name: _parameters()[name] for name in _names(page) if name in _parameters()}


def asked(name: str) -> str | None:
    return _parameters().get(name)


def note_selected(concept_id: str) -> None:
    """The concept on the screen stays selected when the ranking changes, also if the user never picked it."""
    st.session_state["selected"] = asked("run"), asked("class"), concept_id


def note_method(method: str | None) -> None:
    """The method on the screen, if the run's default depends on whether a threshold or an order is asked for."""
    st.session_state["method on screen"] = asked("run"), method


def change(**values: str | None) -> None:
    """Set parameters; None removes one. The page shows them from its next drawing on."""
    parameters = dict(_parameters())
    *ranked_for, selected = st.session_state.get("selected", [None])
    if values.keys() & _RERANKING and ranked_for == [asked("run"), asked("class")]:
        parameters.setdefault("concept", selected)
    run, method = st.session_state.get("method on screen", (None, None))
    if method and values.keys() & {"threshold", "rank_by"} and run == asked("run"):
        parameters.setdefault("method", method)
    for name, value in values.items():
        if asked(name) != value:
            lost = (name, *PARAMETERS.get(name, []))
            parameters = {key: kept for key, kept in parameters.items() if key not in lost}
    st.session_state["parameters"] = parameters | {name: value for name, value in values.items() if value is not None}


def fill_in(name: str, value: str) -> None:
    """State what a missing parameter stood for. Nothing loses its meaning by that."""
    st.session_state["parameters"] = {name: value} | _parameters()


def go(page: str, **values: str | None) -> NoReturn:
    change(**values)
    st.switch_page(f"pages/{page}.py", query_params=carried(page))


def tied(key: str, shown: Any, act: Callable[[Any], None]) -> dict[str, Any]:
    """Arguments for a widget that starts at `shown`, and calls `act` with what the user makes of it.

    If anything else changes the value, a new widget takes its place. Setting the old one would not do: until the
    browser has heard of that, it sends the old value back, which looks like the user's choice.
    """
    counter = f"edition-{key}"
    edition = st.session_state.get(counter, 0)
    if st.session_state.get(f"{key}-{edition}", ...) != shown:
        edition = st.session_state[counter] = edition + 1
    own = f"{key}-{edition}"
    return {"key": own, "on_change": lambda: act(st.session_state[own])}


def showing(key: str, shown: Any, act: Callable[[Any], None]) -> dict[str, Any]:
    """As `tied`, for a widget that is not told its value otherwise. Not for typing, which this would overwrite."""
    arguments = tied(key, shown, act)
    st.session_state[arguments["key"]] = shown
    return arguments


def bound(name: str, value: Any, write: Callable[[Any], str | None] = str, key: str = "") -> dict[str, Any]:
    """Arguments that tie a menu, slider or switch to a parameter: it shows `value`, and a choice changes that."""
    return showing(key or name, value, lambda chosen: change(**{name: write(chosen)}))
