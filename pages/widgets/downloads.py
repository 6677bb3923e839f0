"""Buttons that download. A file is made at the click, from what is on the screen then."""

import re
from collections.abc import Callable

import pandas as pd
import streamlit as st

from explainer.display import exports
from pages.widgets import browser
from pages.widgets.controls import pressed
from pages.widgets.markup import errors_shown, notice

ICON = ":material/download:"
_KINDS = {"csv": "text/csv", "json": "application/json", "html": "text/html", "md": "text/markdown"}


def _save(key: str, name: str, content: bytes) -> None:
    kind = _KINDS.get(name.rpartition(".")[2], "application/octet-stream")
    browser.save(key, re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name), content, kind)


def download_button(label: str, content: Callable[[], bytes], name: str, key: str, primary: bool = False) -> None:
    if pressed(label, key, icon=ICON, type="primary" if primary else "secondary"):
        _save(key, name, content())
    _deliver(key)


def _deliver(key: str) -> None:
    with st.container(key=f"unseen-files-{key}"):
        browser.deliver(key)


def download_buttons(table: Callable[[], pd.DataFrame], name: str, key: str) -> None:
    """Buttons that download a table as CSV and as JSON."""
    with st.container(horizontal=True, vertical_alignment="center"):
        clicked = [form for form in ("csv", "json") if pressed(form.upper(), key, icon=ICON)]
        message = st.empty()
        for form in clicked:
            with message, errors_shown():
                _save_table(table, f"{name}.{form}", key)
        _deliver(key)


def _save_table(table: Callable[[], pd.DataFrame], name: str, key: str) -> None:
    with st.spinner("Making the file…"):
        rows = table()
    if rows.empty:
        notice("This table has no rows yet, so there is no file.", kind="warning")
        return
    as_csv = name.endswith(".csv")
    _save(key, name, exports.to_csv(rows) if as_csv else exports.to_json(rows))
    if as_csv and (changed := exports.defused_cells(rows)):
        counts = ", ".join(f"{count:,} in “{column}”" for column, count in changed.items())
        notice(
            f"Cells that a spreadsheet would take for formulas begin with an added apostrophe: {counts}. "
            "They no longer match your file. To join on them, take the JSON, which is exact.",
            kind="warning",
        )
