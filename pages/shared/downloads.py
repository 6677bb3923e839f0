"""Buttons that download a table."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from explainer.display import exports


def download_buttons(table: Callable[[], pd.DataFrame], name: str, key: str) -> None:
    """The table is made only when a button is clicked."""
    options: dict[str, Any] = {"icon": ":material/download:", "on_click": "ignore"}
    with st.container(horizontal=True, width="content"):
        st.download_button("CSV", lambda: exports.to_csv(table()), f"{name}.csv", "text/csv", f"csv-{key}", **options)
        st.download_button(
            "JSON", lambda: exports.to_json(table()), f"{name}.json", "application/json", f"json-{key}", **options
        )
