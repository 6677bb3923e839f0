"""Buttons, menus and fields that turn what the user does into actions (see state/session.py).

Pages use these instead of Streamlit's own callbacks, which also fire when a lagging browser repeats the value of a
widget that has been replaced, and instead of `if st.button(…)`, which acts on whatever the next render shows.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.core.seeds import digest
from pages.state.session import session
from pages.state.url_state import change, parameter

OnChange = Callable[[Any], object]
Choices = Sequence[Any] | Mapping[Any, str]  # a mapping gives each choice its label


def button(label: str, action: partial[Any], key: str = "", **options: Any) -> None:
    """A button that queues `action`, whose arguments name its target as plain values.

    Another target makes another widget, so a click on a button that is about to be replaced keeps its meaning.
    """
    identity = digest(label, key, repr(action.args), repr(action.keywords))
    st.button(label, key=identity, on_click=session().actions.append, args=(action,), **options)


def pressed(label: str, key: str = "", in_form: bool = False, **options: Any) -> bool:
    """A button for work on what the user has just typed or chosen, which only the next render knows.

    True in the first render that gets here after the click, unless the run, the class or `key` has changed.
    """
    state, identity = session(), digest(label, key, parameter("run"), parameter("class"))
    draw = st.form_submit_button if in_form else st.button
    draw(label, key=identity, on_click=state.actions.append, args=(partial(_note_press, identity),), **options)
    return not state.superseded and state.visit.get("pressed") == identity and bool(state.visit.pop("pressed"))


def _note_press(identity: str) -> None:
    session().visit["pressed"] = identity


def forget_press() -> None:
    """End a render. A click whose button it did not draw must not take effect when that button returns."""
    if not session().superseded:
        session().visit.pop("pressed", None)


@dataclass
class _Control:
    key: str
    value: Any  # the latest that the widget is known to hold
    choices: object
    on_change: OnChange
    read: Callable[[Any], Any]

    def report(self) -> None:
        """Queue an action if the widget holds a new value. One that the browser merely repeats is no news."""
        if self.key in st.session_state and (value := self.read(st.session_state[self.key])) != self.value:
            self.value = value
            session().actions.append(partial(self.on_change, value))


def _controls() -> dict[str, _Control]:
    return session().visit.setdefault("controls", {})


def collect_changes() -> None:
    """Start a render. Streamlit skips the callbacks of one that is superseded at once, and does not repeat them."""
    for control in list(_controls().values()):
        control.report()


def tracked(
    name: str, value: Any, on_change: OnChange, choices: object = None, read: Callable[[Any], Any] = lambda held: held
) -> dict[str, Any]:
    """`key` and `on_change` for a widget that must be given `value` as its default. `name` is unique on the page.

    If anything but the user changes the value, or the choices change, a new widget takes the place of the old one.
    Setting the old one would not do: until the browser has heard of that, it sends the old value back.
    """
    control = _controls().get(name)
    if not control or control.key not in st.session_state or (control.value, control.choices) != (value, choices):
        control = _controls()[name] = _Control(uuid4().hex, value, choices, on_change, read)
    control.on_change = on_change
    return {"key": control.key, "on_change": control.report}


def setting(name: str, default: str | None = None) -> OnChange:
    """An `on_change` that writes the value to a parameter of the URL state, which leaves out the default."""
    return lambda value: change(**{name: None if value == default else value})


def _labels(choices: Choices) -> dict[Any, str]:
    return dict(choices) if isinstance(choices, Mapping) else {choice: str(choice) for choice in choices}


def menu(label: str, choices: Choices, value: Any, on_change: OnChange, **options: Any) -> None:
    """A menu that shows `value`, or nothing if that is not among the choices."""
    labels = _labels(choices)
    value, place = (value, list(labels).index(value)) if value in labels else (None, None)
    tracking = tracked(label, value, on_change, labels)
    st.selectbox(label, list(labels), place, labels.__getitem__, **tracking, **options)


def multi_menu(label: str, labels: dict[str, str], values: list[str], on_change: OnChange, placeholder: str) -> None:
    tracking = tracked(label, values, on_change, labels)
    st.multiselect(
        label, list(labels), values, labels.__getitem__, placeholder=placeholder, select_all=False, **tracking
    )


def switch(label: str, on: bool, on_change: OnChange) -> None:
    st.toggle(label, on, **tracked(label, on, on_change))


def menu_field(label: str, name: str, choices: Choices, default: str = "", **options: Any) -> str:
    """A menu for a parameter of `url_state.FIELDS`. The default is the first choice, unless it is named."""
    default = default or next(iter(choices))
    value = chosen if (chosen := parameter(name) or "") in choices else default
    menu(label, choices, value, setting(name, default), **options)
    return value


def text_field(label: str, name: str, default: str = "", lines: bool = False, **options: Any) -> str:
    """A text box for a parameter of `url_state.FIELDS`. With `lines`, it keeps line breaks and grows with them."""
    value = default if (typed := parameter(name)) is None else typed
    draw: Callable[..., Any] = partial(st.text_area, height="content") if lines else st.text_input
    draw(label, value, **tracked(name, value, setting(name, default)), **options)
    return value


def search_field(name: str, placeholder: str, **options: Any) -> str:
    look: dict[str, Any] = {"icon": ":material/search:", "label_visibility": "collapsed"}
    return text_field("Search", name, placeholder=placeholder, live=True, **look, **options)


def words_field(name: str, **options: Any) -> list[str]:
    """Words and phrases, typed with commas or pasted from a spreadsheet's column or row."""
    return split_words(text_field("Words, with commas between or one on each line", name, lines=True, **options))


def split_words(typed: str) -> list[str]:
    return [word.strip() for word in re.split("[,，、\t\r\n]", typed) if word.strip()]


def typed_path(typed: str) -> Path:
    """A path as it is typed or pasted: perhaps in quotes, perhaps from `~`."""
    path = Path(typed.strip().strip("\"'"))
    try:
        return path.expanduser()
    except RuntimeError:
        raise ExplainerError(
            f"{path.parts[0]!r} is no user's home folder. For your own, begin with ~/, or type the full path."
        ) from None
