"""What every page does around its body: run the user's actions, and draw the sidebar, the heading and any errors.

Each page sets this up itself, because a deep link does not pass through app.py.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.display import finding_cards, overview
from explainer.display.markup import tag
from explainer.display.plots.style import class_colour
from explainer.evaluation import cautions
from pages.shell.sidebar import MORE_PAGES, PAGES, sidebar
from pages.shell.welcome import welcome
from pages.state import url_state
from pages.state.session import session
from pages.state.view import View, missing_concept
from pages.widgets import browser
from pages.widgets.controls import collect_changes, forget_press, menu, setting
from pages.widgets.cures import for_a_page, worded_note
from pages.widgets.markup import clickable, errors_shown, notice, show

MOST_CLASS_BUTTONS = 8
_STYLE = (Path(__file__).parent / "style.css").read_text(encoding="utf-8") + finding_cards.STYLE


@contextmanager
def page(
    name: str, question: str, *, one_class: bool = True, heading: Callable[[View], None] | None = None
) -> Iterator[View]:
    """A page about a run. With `one_class` it is about a class's concepts, and its body runs only if there are some."""
    try:
        view, problems = _begin(name)
        if view is None:
            _show_problems([])
            welcome()
            st.stop()
        if heading:
            heading(view)
        if one_class:
            choose_class(view, question)
            problems += [*missing_concept(view), *_cautions(view, in_full=name == "quality")]
        elif question:
            show(tag("h1", question))
        _show_problems(problems)
        if one_class and not view.has_concepts:
            notice(for_a_page(overview.why_no_concepts(view.results, view.class_id)))
            st.stop()
    except ExplainerError as error:
        notice(error, kind="error")
        st.stop()
    with errors_shown():
        yield view
    forget_press()


@contextmanager
def plain_page(name: str) -> Iterator[View | None]:
    """A page that also works without a run, and with one that cannot be opened."""
    view = None
    with suppress(ExplainerError):
        view, _ = _begin(name)
    _show_problems([])
    with errors_shown():
        yield view
    forget_press()


def _begin(name: str) -> tuple[View | None, list[str]]:
    collect_changes()
    url_state.enter(name)
    title = f"{(PAGES | MORE_PAGES)[name][0]} · Concept Explainer"
    st.set_page_config(title, "🔎", layout="wide", initial_sidebar_state=230)
    st.html(f"<style>{_STYLE}</style>")
    browser.acknowledge()
    return sidebar(name)


def _show_problems(warnings: list[str]) -> None:
    """The error of the user's last action, if it had one, and these warnings."""
    slot = st.empty()  # always there, so that what follows keeps its place and its state
    if (error := session().error) or warnings:
        with slot.container(gap="xsmall"):
            if error:
                notice(error, kind="error")
            for warning in warnings:
                notice(warning, kind="warning")


def _cautions(view: View, in_full: bool) -> list[str]:
    ranking = view.ranking if view.has_concepts else None
    notes = [*cautions.of_run(view.results), *cautions.of_class(view.results, view.class_id, ranking)]
    if len(notes) > 1 and not in_full:
        return [f"{worded_note(notes[0])} The Quality page has {len(notes) - 1} more."]
    return [worded_note(note) for note in notes]


def choose_class(view: View, question: str) -> None:
    """The page's heading, with a button for each class, or a menu of many."""
    classes = view.run.classes
    if len(classes) > MOST_CLASS_BUTTONS:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html(tag("div.ce", tag("h1", question)), width="content")
            menu("Class", classes, view.class_name, setting("class"), label_visibility="collapsed", width=320)
        return
    buttons = (
        tag(
            "button",
            name,
            data_pick=name,
            aria_pressed=str(class_id == view.class_id).lower(),
            style=f"--class: {class_colour(class_id)}",
        )
        for class_id, name in enumerate(classes)
    )
    clickable(tag("div.classes", tag("h1", question), *buttons), "classes", setting("class"))
