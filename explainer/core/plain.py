"""Results as the values that JSON can hold."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

import pandas as pd


def plain(value: Any) -> Any:
    """Lists, dicts and numbers that JSON can hold: a table becomes its rows, and NaN null."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if is_dataclass(value):
        return {one.name.replace("class_name", "class"): plain(getattr(value, one.name)) for one in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
