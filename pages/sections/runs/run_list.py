"""The table of finished runs, and deleting one."""

from functools import partial
from pathlib import Path

import streamlit as st

from explainer.core.errors import ExplainerError
from explainer.display import overview
from explainer.display.markup import tag
from explainer.jobs import live, queue
from explainer.runs import workspace
from pages.state.access import read_only
from pages.state.url_state import change, parameter
from pages.widgets.controls import button, setting
from pages.widgets.markup import clickable, hint, notice


def delete_button(name: str) -> None:
    with st.popover("Delete", icon=":material/delete:", key=f"delete-{name}"):
        hint("This deletes ", tag("b", name), " with its tests, names and notes. Your own file and model stay.")
        button("Delete for good", partial(_delete, name), type="primary")


def _delete(name: str) -> None:
    live.stop(workspace.run_folder(name))
    queue.dismiss(name)
    workspace.delete(name)
    if parameter("run") == name:
        change(run=None)


def finished_runs(current: str | None) -> None:
    """A table of the finished runs, in which a click selects one. A damaged run is listed with what is wrong."""
    rows, damaged = [], {}
    for name in workspace.finished_runs():
        try:
            facts = overview.summary(workspace.run_folder(name))
        except ExplainerError as error:
            damaged[name] = error
            continue
        cells = [
            Path(facts["model"]).name,
            facts["layer"],
            len(facts["classes"]),
            f"{facts['texts']:,}",
            f"{facts['concepts']:,}",
        ]
        selected = str(name == current).lower()
        rows.append(
            tag(
                "button.row.run",
                tag("span.name", name),
                *(tag("span", cell) for cell in cells),
                data_pick=name,
                aria_pressed=selected,
            )
        )
    heads = tag(
        "div.heads.run", *(tag("span", head) for head in ("Run", "Model", "Layer", "Classes", "Texts", "Concepts"))
    )
    if rows:
        clickable(tag("div", heads, tag("div.rows", *rows)), "runs", setting("run"))
    elif not damaged:
        notice("There is no finished run yet.")
    for name, problem in damaged.items():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            notice(tag("b", name), ": ", problem, kind="error")
            if not read_only():
                delete_button(name)
