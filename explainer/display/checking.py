"""A check, for people."""

from typing import Any

from explainer.display.figures import spread
from explainer.display.word_effects import caveats

ANSWERS = {
    "pass": "The check passes: every word is under its limit.",
    "unclear": "The check cannot tell: no word is over its limit, but an interval holds one.",
    "fail": "The check fails: a word is over its limit.",
}


def headline(row: dict[str, Any]) -> str:
    """One row of `Check.rules` in a sentence, and any warnings about the rule's words."""
    return " ".join([_worst(row), *caveats(row["warnings"])])


def _worst(row: dict[str, Any]) -> str:
    figures = row["value"], row["low"], row["high"]
    if row["measure"] == "effect":
        does = f"moves {row['class']} by {spread(*figures, '+.2f', row['texts'])} log-odds"
        limit = f"{row['limit']:g}"
    elif row["texts"]:
        share = spread(*figures, ".1%", row["texts"])
        does = f"turns {share} of {row['texts']:,} texts to {row['class']}"
        limit = f"{100 * row['limit']:g}%"
    else:
        return f"The model calls every text {row['class']} already, so none can flip. Give texts of other classes too."
    subject = f"The edit “{row['word']}”" if row["edit"] else f"The worst word, “{row['word']}”,"
    return f"{subject} {does}; the limit is {limit}."
