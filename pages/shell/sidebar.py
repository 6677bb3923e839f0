"""The sidebar: links to the pages, the choice of run, layer and method, and the work under way."""

from contextlib import suppress
from pathlib import Path

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.display import overview
from explainer.display.markup import Html, tag
from explainer.display.quality import METHOD_NAMES
from explainer.evaluation.accuracy import accuracy
from explainer.pipeline import demo
from explainer.runs import workspace
from explainer.runs.ranking import methods_of
from explainer.runs.siblings import match, siblings
from pages.shell.welcome import verify_demo
from pages.state import url_state
from pages.state.access import read_only
from pages.state.url_state import change, parameter
from pages.state.view import View, open_cached, read_view
from pages.widgets import jobs
from pages.widgets.controls import menu, setting
from pages.widgets.cures import for_a_page
from pages.widgets.markup import hint, show

# Each page's label and icon: the user's path in its order, and then the rest.
PAGES = {
    "runs": ("Runs", "folder_open"),
    "findings": ("Findings", "flag"),
    "concepts": ("Concepts", "format_list_numbered"),
    "experiments": ("Experiments", "science"),
    "repair": ("Repair", "build"),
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


def sidebar(page: str) -> tuple[View | None, list[str]]:
    """Draw it, and give the view (None in an empty workspace) and what is wrong in the URL state."""
    with st.sidebar:
        show(tag("p.brand", "Concept Explainer"))
        links, controls = st.container(gap="xsmall"), st.container()
    view, problems, layers = None, list[str](), dict[int, Path]()
    try:
        with controls:
            if name := _choose_run():
                run = open_cached(name)
                with run.results.file.kept_open():
                    view, problems = read_view(run)
                    layers = siblings(run.results)
                    _choose_layer(view, layers)
                    _choose_method(view)
                    _describe_run(view)
    except ExplainerError:
        view = None
        raise
    finally:
        url_state.mirror()
        st.html(f"<style>:root {{ --class: {view.colour if view else '#4B46C8'}; }}</style>")
        with links:
            _link_pages(page, several_layers=len(layers) > 1, has_run=view is not None)
        with st.sidebar:
            jobs.watch(view.run if view else None)
    return view, problems


def _link_pages(current: str, several_layers: bool, has_run: bool) -> None:
    """Pages off the user's path are folded away, so that the first screen stays simple."""

    def link(page: str) -> None:
        label, icon = (PAGES | MORE_PAGES)[page]
        query = url_state.query_for(page)
        st.page_link(f"pages/{page}.py", label=label, icon=f":material/{icon}:", query_params=query, width="stretch")

    for page in PAGES:
        link(page)
    if has_run:
        with st.expander("More", expanded=current in MORE_PAGES), st.container(gap="xxsmall"):
            for page in MORE_PAGES:
                if page != "layers" or several_layers or page == current:
                    link(page)


def _choose_run() -> str | None:
    names = workspace.finished_runs()
    if not names:
        return None
    if parameter("run") is None:
        url_state.fill_in(run=next(filter(_can_be_opened, names), names[0]))
    menu("Run", names, name := parameter("run"), setting("run"))
    if name not in names:
        raise ExplainerError(f"There is no finished run {name!r} in this workspace. Choose one in the sidebar.")
    return name


def _can_be_opened(name: str) -> bool:
    with suppress(ExplainerError):
        return bool(open_cached(name))
    return False


def _choose_layer(view: View, layers: dict[int, Path]) -> None:
    """A menu of the runs that differ only in their layer. The class, the method and the concept's words stay."""

    def open_layer(layer: int) -> None:
        name, concept_id, method = layers[layer].name, None, None
        with suppress(ExplainerError):
            other = open_cached(name).results
            method = view.method if view.method in methods_of(other) else None
            concept_id = match(view.results, view.selected, other).concept_id if view.has_concepts else None
        change(run=name, **{"class": view.class_name}, method=method, concept=concept_id)

    if len(layers) > 1:
        menu("Layer", list(layers), view.run.layer, open_layer)


def _choose_method(view: View) -> None:
    menu(
        "Concepts ranked by",
        {method: name for method, name in METHOD_NAMES.items() if method in methods_of(view.results)},
        view.method,
        lambda method: view.rerank(method=method),
        help="**Measuring** (`measured`) puts a concept's words into texts, and asks the real model. The other two are "
        "TCAV: they compare gradients with the concept's direction in the layer, its CAV. For **Gradients** "
        "(`pattern`) that is the mean of its words minus the mean of all words, and for **the "
        "paper's method** a linear SVM.",
    )


def _describe_run(view: View) -> None:
    results = view.results
    texts, layer = f"{len(results.texts):,} texts", f"At layer {results.layer} of {results.meta.model.layers}"
    if (share_right := accuracy(results)) is not None:
        texts += f" · {overview.accuracy_name(results)} {share_right:.1%}"
    facts = [
        tag("b", Path(results.meta.model.source).name or "A model from Python"),
        tag("span", f"{len(results.concepts):,} concepts", title=layer),
        texts,
        *map(for_a_page, overview.notes(results)),
    ]
    if (view.run.name, results.meta.data.source) == (demo.NAME, demo.CORPUS.name):
        verify_demo(results)
        facts.append("The demo's sentences are model-written and model-labelled.")
    if read_only():
        facts.append("This dashboard is read-only.")
    hint(*(part for fact in facts for part in (fact, Html("<br>"))))
