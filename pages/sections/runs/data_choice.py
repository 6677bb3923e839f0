"""Choosing a file, seeing how it was read, and correcting that."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from explainer.core.errors import ExplainerError, shortened
from explainer.display import markup
from explainer.display.markup import tag
from explainer.display.notes import worded
from explainer.jobs import uploads
from explainer.texts.reading import ReadOptions, Table, read_table
from explainer.texts.reading.grid import Unsettled
from pages.widgets.markup import hint, notice, show
from store.database import file_stamp

PREVIEW_ROWS = 5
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
    found = _read(str(path), file_stamp(path), options)
    with controls:
        options = _column_options(path, options, found)
    found = _read(str(path), file_stamp(path), options)
    with outcome:
        if isinstance(found, ExplainerError):
            notice(found, kind="error")
            return None
        _preview(found)
    return path, options, found


def _choose_file() -> Path | None:
    left, right = st.columns(2)
    uploaded = left.file_uploader("Upload a file")
    typed = right.text_input("Or the path of a file, or of a folder per class", disabled=uploaded is not None).strip()
    if uploaded is None:
        return Path(typed.strip("\"'")).expanduser() if typed else None
    kept = st.session_state.get("upload")
    if not kept or kept[0] != uploaded.file_id or not kept[1].is_file():
        uploads.prune_uploads()
        kept = st.session_state["upload"] = uploaded.file_id, uploads.save_upload(uploaded.name, uploaded.getvalue())
    return kept[1]


@st.cache_resource(max_entries=3, ttl=600, show_spinner="Reading the file…")
def _read(path: str, stamp: object, options: ReadOptions) -> Table | ExplainerError:
    try:
        return read_table(path, options)
    except ExplainerError as error:
        return error


def _format_options(path: Path) -> ReadOptions:
    own: dict[str, Any] = {"placeholder": "Found out", "width": 170}
    with st.container(horizontal=True):
        separator = st.selectbox("Separator", _SEPARATORS, None, key=f"separator-{path}", **own)
        header = st.selectbox("First row", ["holds names", "is a text"], None, key=f"header-{path}", **own)
        encoding = st.text_input("Encoding", key=f"encoding-{path}", **own).strip()
        sheet = st.text_input("Sheet", key=f"sheet-{path}", **own).strip()
    has_header = None if header is None else header == "holds names"
    return ReadOptions(separator=separator, header=has_header, encoding=encoding or None, sheet=sheet or None)


def _column_options(path: Path, options: ReadOptions, found: Table | ExplainerError) -> ReadOptions:
    """Menus that start at what the reader found. Columns go by number, since their names may repeat."""
    table = found if isinstance(found, Table) else None
    names = table.columns if table else found.columns if isinstance(found, Unsettled) else []
    if not names:
        return options
    menu = {name if names.count(name) == 1 else f"{name} ({n})": str(n) for n, name in enumerate(names, 1)}
    menu = {title: title if title in names and "," not in title else number for title, number in menu.items()}
    own = f"{path}-{options}"
    with st.container(horizontal=True):
        about = "Several are joined in this order, as for a title and a body."
        first = [title for title, name in zip(menu, names, strict=True) if table and name == table.text_column][:1]
        texts = st.multiselect(
            "Text column",
            list(menu),
            first,
            key=f"text-{own}",
            help=about,
            placeholder="Found out",
            width=300,
            select_all=False,
        )
        # What the reader found stays its own choice, so that it still warns of a second column of text.
        options = replace(
            options, text_column=None if texts == first else ",".join(map(menu.__getitem__, texts)) or None
        )
        about = "For a model that reads two texts at once, such as a premise and a hypothesis."
        second = st.selectbox(
            "Second text of a pair", list(menu), None, key=f"pair-{own}", help=about, placeholder="None", width=220
        )
        options = replace(options, pair_column=second and menu[second])
        if not table and isinstance(again := _read(str(path), file_stamp(path), options), Table):
            table = again
        usual = [name for name in table.label_columns if name in menu] if table else []
        about = "One column of labels, or several of 0 and 1. With none, the model's own predictions are the classes."
        labels = st.multiselect(
            "Label column",
            list(menu),
            usual,
            key=f"labels-{own}-{usual}",
            help=about,
            placeholder="None",
            width=300,
            select_all=False,
        )
        about = "Downloads carry it, so that they join back to your file."
        identity = st.selectbox(
            "Id column", list(menu), None, key=f"id-{own}", help=about, placeholder="None", width=220
        )
        # With no label chosen, an open question stays open until the user says that there are none.
        unlabelled = bool(table) or st.checkbox("There are no labels", key=f"unlabelled-{own}")
    label_column = ",".join(menu[title] for title in labels) or ("none" if unlabelled else None)
    return replace(options, label_column=label_column, id_column=identity and menu[identity])


def _preview(table: Table) -> None:
    found = table.describe(PREVIEW_ROWS)
    skipped = "; ".join(f"{reason}: {count:,}" for reason, count in table.skipped.items())
    rows = [
        [row["row"], tag("span.typed", shortened(row["text"], 220)), row["label"] or ""] for row in found["preview"]
    ]
    show(
        tag(
            "p.statement",
            tag("b", f"{found['rows']:,} texts"),
            f" with {len(table.label_counts):,} labels." if table.labels else " without labels.",
        ),
        tag("p.hint", f"Read as: {table.form}. ", f"Skipped rows: {skipped}." if skipped else "No row was skipped."),
        markup.table(["Row", "Text", "Label"], rows),
    )
    for warning in table.warnings:
        notice(worded(warning), kind="warning")
