"""Numbers and their intervals, formatted for reading."""

import math

import pandas as pd

from explainer.core.intervals import FEW_TEXTS


def few(texts: float) -> str:
    """The caveat for an interval that rests on few texts, and otherwise nothing."""
    return ", few texts" if texts < FEW_TEXTS else ""


def spread(value: float, low: float, high: float, form: str, texts: float = math.inf) -> str:
    """A value with its interval, such as `+1.20 (+0.80 to +1.60)`; nothing if there is no value."""
    return "" if pd.isna(value) else f"{value:{form}} ({low:{form}} to {high:{form}}{few(texts)})"


def points(change: float, low: float, high: float, texts: float = math.inf) -> str:
    """A change in a share, in percentage points."""
    return "" if pd.isna(change) else spread(100 * change, 100 * low, 100 * high, "+.1f", texts)


def percent(probability: float) -> str:
    """A probability as a percentage, with as many digits as tell it from 0% and from 100%."""
    nearest = min(probability, 1 - probability)
    if not nearest >= 1e-7:
        return "over 99.99999%" if probability > 0.5 else "under 0.00001%"
    return f"{probability:.{max(1, -1 - math.floor(math.log10(nearest)))}%}"


def times(log_odds: float) -> str:
    """The factor by which adding these log-odds multiplies the odds."""
    factor = math.exp(min(log_odds, 20))
    return f"{factor:,.0f}" if factor >= 10 else f"{factor:.2g}"
