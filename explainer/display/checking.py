"""A check, for people."""

from typing import Any

ANSWERS = {
    "pass": "The check passes: every word is under its limit.",
    "unclear": "The check cannot tell: no word is over its limit, but an interval holds one.",
    "fail": "The check fails: a word is over its limit.",
}


def headline(row: dict[str, Any]) -> str:
    """One row of `Check.rules` in a sentence."""
    if row["measure"] == "effect":
        does = f"moves {row['class']} by {row['value']:+.2f} log-odds ({row['low']:+.2f} to {row['high']:+.2f})"
        limit = f"{row['limit']:g}"
    elif row["texts"]:
        share = f"{row['value']:.1%} ({row['low']:.1%} to {row['high']:.1%})"
        does = f"turns {share} of {row['texts']:,} texts to {row['class']}"
        limit = f"{100 * row['limit']:g}%"
    else:
        return f"The model calls every text {row['class']} already, so none can flip. Give texts of other classes too."
    return f"The worst word, “{row['word']}”, {does}; the limit is {limit}."
