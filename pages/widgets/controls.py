"""Controls whose values outlast a reload and a visit to another page. Their names are listed in `address.FIELDS`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from pages.state.url_state import asked, bound, change, tied


def _unless(default: str) -> Callable[[str], str | None]:
    return lambda value: None if value == default else value


def text_field(label: str, name: str, default: str = "", **options: Any) -> str:
    value = default if (typed := asked(name)) is None else typed
    st.text_input(label, value, **tied(name, value, lambda new: change(**{name: _unless(default)(new)})), **options)
    return value


def menu_field(
    label: str,
    name: str,
    choices: Sequence[str] | Mapping[str, str],
    default: str = "",
    widget: Callable[..., Any] = st.selectbox,
    **options: Any,
) -> str:
    """A mapping gives each choice its label. The default is the first, unless it is named."""
    labels = choices if isinstance(choices, Mapping) else {choice: choice for choice in choices}
    default = default or next(iter(labels))
    value = chosen if (chosen := asked(name) or "") in labels else default
    widget(label, list(labels), format_func=labels.__getitem__, **bound(name, value, _unless(default)), **options)
    return value


def search_field(name: str, placeholder: str, **options: Any) -> str:
    look: dict[str, Any] = {"icon": ":material/search:", "label_visibility": "collapsed"}
    return text_field("Search", name, placeholder=placeholder, live=True, **look, **options)
