"""Figures with their intervals, for people."""

import math

import pandas as pd

from explainer.core.intervals import FEW_TEXTS


def few(texts: float) -> str:
    """What to append to an interval that rests on so many texts."""
    return ", few texts" if texts < FEW_TEXTS else ""


def spread(value: float, low: float, high: float, form: str, texts: float = math.inf) -> str:
    """Such as `+1.20 (+0.80 to +1.60)`; nothing if there is no value."""
    return "" if pd.isna(value) else f"{value:{form}} ({low:{form}} to {high:{form}}{few(texts)})"


def points(change: float, low: float, high: float, texts: float = math.inf) -> str:
    """A change in a share, in percentage points."""
    return "" if pd.isna(change) else spread(100 * change, 100 * low, 100 * high, "+.1f", texts)
