"""What surrounds every page: the sidebar, the choice of class, and the handling of errors.

Each page sets this up itself, because a deep link does not pass through app.py.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.display import finding_cards, overview
from explainer.display.markup import Html, tag
from explainer.display.notes import worded
from explainer.display.plots.style import class_colour
from explainer.evaluation import cautions
from explainer.evaluation.accuracy import accuracy
from explainer.pipeline import demo
from explainer.run import Run
from explainer.runs import workspace
from explainer.runs.ranking import methods_of
from explainer.runs.siblings import match, siblings
from pages.state import url_state
from pages.state.access import read_only
from pages.state.url_state import asked, bound, carried, change, showing
from pages.state.view import View, missing_concept, open_cached, read_view
from pages.widgets import jobs
from pages.widgets.markup import clickable, hint, notice, show

# The user's path, in its order.
PAGES = {
    "runs": ("Runs", "folder_open"),
    "findings": ("Findings", "flag"),
    "concepts": ("Concepts", "format_list_numbered"),
    "experiments": ("Experiments", "science"),
    "erase": ("Repair", "build"),
    "check": ("Check", "rule"),
}
MORE_PAGES = {
    "text": ("Explain a text", "short_text"),
    "errors": ("Errors", "error"),
    "suspicion": ("Test a suspicion", "add_circle"),
    "compare": ("Compare", "compare_arrows"),
    "report": ("Report", "description"),
    "gallery": ("Gallery", "grid_view"),
    "map": ("Map", "scatter_plot"),
    "quality": ("Quality", "verified"),
    "layers": ("Layers", "layers"),
}
MOST_CLASS_BUTTONS = 8
_STYLE = (Path(__file__).parent / "style.css").read_text(encoding="utf-8") + finding_cards.STYLE
_METHODS = {"measured": "Measuring", "pattern": "Gradients", "paper": "The paper's method"}


@contextmanager
def page(
    name: str, question: str, *, one_class: bool = True, heading: Callable[[View], None] | None = None
) -> Iterator[View]:
    """A page about a run. If it is about one class's concepts, its body runs only if there are some."""
    try:
        view, problems = _set_up(name)
        if view is None:
            jobs.welcome()
            st.stop()
        if heading:
            heading(view)
        if one_class:
            _introduce(view, question, problems, all_warnings=name == "quality")
        else:
            if question:
                show(tag("h1", question))
            _warn(problems)
    except ExplainerError as error:
        notice(error, kind="error")
        st.stop()
    with _errors_shown():
        yield view


@contextmanager
def plain_page(name: str) -> Iterator[View | None]:
    """A page that works without a run, and with one that cannot be opened."""
    view = None
    with suppress(ExplainerError):
        view, _ = _set_up(name)
    with _errors_shown():
        yield view


@contextmanager
def _errors_shown() -> Iterator[None]:
    try:
        yield
    except ExplainerError as error:
        notice(error, kind="error")


def class_name(view: View) -> Html:
    return tag("span.class-name", view.class_name)


def _set_up(name: str) -> tuple[View | None, list[str]]:
    """Draw the sidebar. Gives the view (None in an empty workspace), and what was wrong in the URL."""
    url_state.enter(name)
    st.set_page_config(
        f"{(PAGES | MORE_PAGES)[name][0]} · Concept Explainer", "🔎", layout="wide", initial_sidebar_state=230
    )
    st.html(f"<style>{_STYLE}</style>")
    with st.sidebar:
        show(tag("p.brand", "Concept Explainer"))
        links, controls = st.container(gap="xsmall"), st.container()
    view, problems, layers = None, list[str](), dict[int, Path]()
    try:
        if run := _choose_run(controls):
            with run.results.file.kept_open(), controls:
                view, problems = read_view(run)
                url_state.note_method(view.method if run.results.is_measured else None)
                if view.has_concepts:
                    url_state.note_selected(view.selected)
                layers = siblings(run.results)
                _choose_layer(view, layers)
                _describe(view)
    except ExplainerError:
        view = None
        raise
    finally:
        url_state.mirror()
        st.html(f"<style>:root {{ --class: {view.colour if view else '#4B46C8'}; }}</style>")
        with links:
            _link_pages(name, several_layers=len(layers) > 1, has_run=view is not None)
        with st.sidebar:
            jobs.watch(view.run if view else None)
    return view, problems


def _link_pages(current: str, several_layers: bool, has_run: bool) -> None:
    """What lies off the path is folded away, so that the first screen stays simple."""

    def link(key: str) -> None:
        label, icon = (PAGES | MORE_PAGES)[key]
        st.page_link(
            f"pages/{key}.py", label=label, icon=f":material/{icon}:", query_params=carried(key), width="stretch"
        )

    for key in PAGES:
        link(key)
    if has_run:
        with st.expander("More", expanded=current in MORE_PAGES), st.container(gap="xxsmall"):
            for key in MORE_PAGES:
                if key != "layers" or several_layers or key == current:
                    link(key)


def _warn(warnings: list[str]) -> None:
    slot = st.empty()  # always there, so that what follows keeps its place and its state
    if warnings:
        with slot.container(gap="xsmall"):
            for warning in warnings:
                notice(warning, kind="warning")


def _introduce(view: View, question: str, problems: list[str], all_warnings: bool) -> None:
    choose_class(view, question)
    found = [
        *cautions.of_run(view.results),
        *cautions.of_class(view.results, view.class_id, view.ranking if view.has_concepts else None),
    ]
    warnings = [*map(worded, found)]
    if len(warnings) > 1 and not all_warnings:
        warnings = [f"{warnings[0]} The Quality page has {len(warnings) - 1} more."]
    _warn([*problems, *missing_concept(view), *warnings])
    if not view.has_concepts:
        notice(overview.why_no_concepts(view.results, view.class_id))
        st.stop()


def _choose_run(controls: st.delta_generator.DeltaGenerator) -> Run | None:
    names = workspace.finished_runs()
    if not names:
        return None
    if (name := asked("run")) is None:
        url_state.fill_in("run", name := next(filter(_opens, names), names[0]))
    controls.selectbox("Run", names, 0 if name in names else None, **bound("run", name if name in names else None))
    if name not in names:
        raise ExplainerError(f"There is no finished run {name!r} in this workspace. Choose one in the sidebar.")
    return open_cached(name)


def _opens(name: str) -> bool:
    with suppress(ExplainerError):
        return bool(open_cached(name))
    return False


def _choose_layer(view: View, layers: dict[int, Path]) -> None:
    """Among the runs that differ only in their layer. The class, the method and the concept's words stay in view."""

    def switch(layer: int) -> None:
        name, concept_id, method = layers[layer].name, None, asked("method")
        with suppress(ExplainerError):
            other = open_cached(name).results
            method = method if method in methods_of(other) else None
            concept_id = match(view.results, view.selected, other).concept_id if view.has_concepts else None
        change(run=name, **{"class": view.class_name}, method=method, concept=concept_id)

    if len(layers) > 1:
        st.selectbox("Layer", list(layers), **showing("layer", view.run.layer, switch))


def _describe(view: View) -> None:
    st.selectbox(
        "Concepts ranked by",
        [method for method in _METHODS if method in methods_of(view.results)],
        format_func=_METHODS.__getitem__,
        help="**Measuring** (`measured`) puts a concept's words into texts, and asks the real model. The other two are "
        "TCAV: they compare gradients with the concept's direction in the layer, its CAV. For **Gradients** "
        "(`pattern`) that is the mean of its words minus the mean of all words, and for **the "
        "paper's method** a linear SVM.",
        **bound("method", view.method),
    )
    results = view.results
    right = accuracy(results)
    facts = [
        tag("b", Path(results.meta.model.source).name or "A model from Python"),
        tag(
            "span",
            f"{len(results.concepts):,} concepts",
            title=f"At layer {results.layer} of {results.meta.model.layers}",
        ),
        f"{len(results.texts):,} texts"
        + ("" if right is None else f" · {overview.accuracy_name(results)} {right:.1%}"),
        *overview.notes(results),
    ]
    if (view.run.name, results.meta.data.source) == (demo.NAME, demo.CORPUS.name):
        jobs.verify_demo(results)
        facts.append("The demo's sentences are model-written and model-labelled.")
    if read_only():
        facts.append("This dashboard is read-only.")
    hint(*(part for fact in facts for part in (fact, Html("<br>"))))


def choose_class(view: View, question: str) -> None:
    classes = view.run.classes
    if len(classes) > MOST_CLASS_BUTTONS:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html(tag("div.ce", tag("h1", question)), width="content")
            st.selectbox("Class", classes, label_visibility="collapsed", width=320, **bound("class", view.class_name))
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
    clickable(tag("div.classes", tag("h1", question), *buttons), "classes", lambda name: change(**{"class": name}))
