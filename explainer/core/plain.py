"""Results as the values that JSON can hold."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

import pandas as pd


def plain(value: Any) -> Any:
    """Convert a result to what JSON can hold: a table becomes its rows, a dataclass a dict, and NaN None."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if is_dataclass(value):
        return {field.name.replace("class_name", "class"): plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
