"""The URL state: the only record of what the user is looking at. It is kept in the session, and the URL mirrors it.

On a busy machine the URL that the browser sends with a click is often a step behind. So it is read only when the user
has gone to it: on loading, Back and Forward.
"""

from uuid import uuid4

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pages.state.session import session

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
# What is typed or chosen on one page. The session keeps it, and only that page's URL shows it.
_EDIT = ["edit", "edit_text", "edit_new"]
FIELDS = {
    "runs": ["data", "model_kind", "model"],
    "concepts": ["search"],
    "findings": ["class_search"],
    "experiments": "test top pool texts compare match removal other insert sentence pair".split() + _EDIT,
    "suspicion": ["own_name", "own_words", "own_pattern"],
    "check": "words_of words pattern max_effect max_flipped max_lost".split() + _EDIT,
    "report": ["quote"],
}


def _names(page: str) -> list[str]:
    return [*PARAMETERS, *FIELDS.get(page, [])]


def parameter(name: str) -> str | None:
    return session().parameters.get(name)


def query_for(page: str) -> dict[str, str]:
    """The parameters that a page's URL shows."""
    parameters = session().parameters
    return {name: parameters[name] for name in _names(page) if name in parameters}


def change(**values: str | None) -> None:
    """Set parameters, and drop those that depended on their old values. None removes a parameter."""
    parameters = session().parameters
    changed = [name for name, value in values.items() if parameters.get(name) != value]
    dropped = {*changed, *(dependant for name in changed for dependant in PARAMETERS.get(name, []))}
    kept = {name: value for name, value in parameters.items() if name not in dropped}
    session().parameters = kept | {name: value for name, value in values.items() if value is not None}


def fill_in(**defaults: str) -> None:
    """Give missing parameters the values that they stood for. This drops no others."""
    session().parameters = defaults | session().parameters


def spell_out_class(run: str, typed: str | None, name: str) -> None:
    """Replace a class that is missing or in another letter case by its name, so that naming it is no change."""
    state = session()
    with state.acting:  # a newer render may have moved on
        if (parameter("run"), parameter("class")) == (run, typed):
            state.parameters = state.parameters | {"class": name}


def go(page: str, **values: str | None) -> None:
    """An action: open a page with these parameters. A concept or finding among them is brought into sight."""
    state = session()
    change(**values)
    if values.get("concept") or values.get("finding"):
        state.reveal = uuid4().hex
    if page == "concepts" != state.page:
        change(search=None)  # an earlier search could hide the concept
    state.next_page = page


def enter(page: str) -> None:
    """Start a render of this page: run the queued actions, and leave if one of them leads to another page."""
    state, context = session(), get_script_run_ctx()
    state.run_actions()
    if context and context.is_history_navigation:
        elsewhere = {name: value for name, value in state.parameters.items() if name not in _names(page)}
        state.parameters, state.next_page = elsewhere | st.query_params.to_dict(), None
    if page != state.page:
        if page != state.next_page:
            state.reveal = None
        state.page, state.visit, state.error = page, {}, None
    elif state.next_page not in (None, page):
        st.switch_page(f"pages/{state.next_page}.py", query_params=query_for(state.next_page))
    state.next_page = None


def mirror() -> None:
    """Write the URL, even if it seems right: an earlier render may have changed it since the browser reported it."""
    st.query_params.from_dict(query_for(session().page))
