"""Choosing a file, seeing how it was read, and correcting that."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from explainer.core.errors import ExplainerError, shortened
from explainer.display import markup
from explainer.display.markup import tag
from explainer.jobs import uploads
from explainer.texts.reading import ReadOptions, Table, read_table
from explainer.texts.reading.grid import Unsettled
from pages.state.session import session
from pages.state.url_state import change, mirror
from pages.widgets.controls import text_field, typed_path
from pages.widgets.markup import hint, notice, show
from store.database import file_stamp

PREVIEW_ROWS = 5
_KEPT: dict[str, Any] = {"persist_state": "session"}  # while the user is on another page
_SEPARATORS = ("comma", "semicolon", "tab", "pipe", "none")


def choose_data() -> tuple[Path, ReadOptions, Table] | None:
    try:
        path = _choose_file()
    except ExplainerError as error:
        notice(error, kind="error")
        return None
    if path is None:
        hint("CSV, TSV, text, Excel, JSON, Parquet or fastText, as it is. Labels are optional.")
        return None
    outcome, controls = st.container(), st.container()
    with st.expander("If it was misread"):
        options = _format_options(path)
    reading = _read(str(path), file_stamp(path), options)
    with controls:
        options = _column_options(path, options, reading)
    reading = _read(str(path), file_stamp(path), options)
    with outcome:
        if isinstance(reading, ExplainerError):
            notice(reading, kind="error")
            return None
        _preview(reading, text_was_chosen=bool(options.text_column or options.pair_column))
    return path, options, reading


def _choose_file() -> Path | None:
    """An upload is saved and then chosen by its path, so that it outlasts a reload and a visit to another page."""
    left, right = st.columns(2)
    uploaded, visit = left.file_uploader("Upload a file"), session().visit
    if uploaded:
        file_id, saved = visit.get("upload", (None, None))
        if file_id != uploaded.file_id or not saved.is_file():
            uploads.prune_uploads()
            saved = uploads.save_upload(uploaded.name, uploaded.getvalue())
            visit["upload"] = uploaded.file_id, saved
        change(data=str(saved))
    elif visit.pop("upload", None):
        change(data=None)
    mirror()
    with right:
        typed = text_field("Or the path of a file, or of a folder per class", "data", disabled=uploaded is not None)
    return typed_path(typed) if typed.strip() else None


@st.cache_resource(max_entries=3, ttl=600, show_spinner="Reading the file…")
def _read(path: str, stamp: object, options: ReadOptions) -> Table | ExplainerError:
    try:
        return read_table(path, options)
    except ExplainerError as error:
        return error


def _format_options(path: Path) -> ReadOptions:
    look: dict[str, Any] = {"placeholder": "Found out", "width": 170, **_KEPT}
    with st.container(horizontal=True):
        separator = st.selectbox("Separator", _SEPARATORS, None, key=f"separator-{path}", **look)
        header = st.selectbox("First row", ["holds names", "is a text"], None, key=f"header-{path}", **look)
        encoding = st.text_input("Encoding", key=f"encoding-{path}", **look).strip()
        sheet = st.text_input("Sheet", key=f"sheet-{path}", **look).strip()
    has_header = None if header is None else header == "holds names"
    return ReadOptions(separator=separator, header=has_header, encoding=encoding or None, sheet=sheet or None)


def _column_options(path: Path, options: ReadOptions, reading: Table | ExplainerError) -> ReadOptions:
    """Menus that start at what the reader found. Columns go by number, since their names may repeat."""
    table = reading if isinstance(reading, Table) else None
    names = table.columns if table else reading.columns if isinstance(reading, Unsettled) else []
    if not names:
        return options
    menu = {
        name if names.count(name) == 1 else f"{name} ({number})": str(number) for number, name in enumerate(names, 1)
    }
    menu = {title: title if title in names and "," not in title else number for title, number in menu.items()}
    source = f"{path}-{options}"
    with st.container(horizontal=True):
        about = "Several are joined in this order, as for a title and a body."
        first = [title for title, name in zip(menu, names, strict=True) if table and name == table.text_column][:1]
        texts = st.multiselect(
            "Text column",
            list(menu),
            first,
            key=f"text-{source}",
            help=about,
            placeholder="Found out",
            width=300,
            select_all=False,
            **_KEPT,
        )
        # What the reader found stays its own choice, so that it still warns of a second column of text.
        options = replace(
            options, text_column=None if texts == first else ",".join(map(menu.__getitem__, texts)) or None
        )
        about = "For a model that reads two texts at once, such as a premise and a hypothesis."
        second = st.selectbox(
            "Second text of a pair",
            list(menu),
            None,
            key=f"pair-{source}",
            help=about,
            placeholder="None",
            width=220,
            **_KEPT,
        )
        options = replace(options, pair_column=second and menu[second])
        if not table and isinstance(again := _read(str(path), file_stamp(path), options), Table):
            table = again
        detected = [name for name in table.label_columns if name in menu] if table else []
        about = "One column of labels, or several of 0 and 1. With none, the model's own predictions are the classes."
        labels = st.multiselect(
            "Label column",
            list(menu),
            detected,
            key=f"labels-{source}-{detected}",
            help=about,
            placeholder="None",
            width=300,
            select_all=False,
            **_KEPT,
        )
        about = "Downloads carry it, so that they join back to your file."
        identity = st.selectbox(
            "Id column", list(menu), None, key=f"id-{source}", help=about, placeholder="None", width=220, **_KEPT
        )
        about = "The Errors page compares the error rates by their values, such as a text's source or language."
        slices = st.multiselect(
            "Slice by",
            list(menu),
            key=f"slices-{source}",
            help=about,
            placeholder="None",
            width=260,
            select_all=False,
            **_KEPT,
        )
        options = replace(options, slice_column=[menu[title] for title in slices] or None)
        # With no label chosen, an open question stays open until the user says that there are none.
        unlabelled = bool(table) or st.checkbox("There are no labels", key=f"unlabelled-{source}", **_KEPT)
    label_column = ",".join(menu[title] for title in labels) or ("none" if unlabelled else None)
    return replace(options, label_column=label_column, id_column=identity and menu[identity])


def _preview(table: Table, text_was_chosen: bool) -> None:
    summary = table.describe(PREVIEW_ROWS)
    skipped = "; ".join(f"{reason}: {count:,}" for reason, count in table.skipped.items())
    rows = [
        [row["row"], tag("span.typed", shortened(row["text"], 220)), row["label"] or ""] for row in summary["preview"]
    ]
    show(
        tag(
            "p.statement",
            tag("b", f"{summary['rows']:,} texts"),
            f" with {len(table.label_counts):,} labels." if table.labels else " without labels.",
        ),
        tag("p.hint", f"Read as: {table.form}. ", f"Skipped rows: {skipped}." if skipped else "No row was skipped."),
        markup.table(["Row", "Text", "Label"], rows),
    )
    for warning in table.warnings:
        if not (text_was_chosen and warning.kind == "unused_text"):
            notice(warning, kind="warning")
