"""The result of the user's own edit, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

MEANING = (
    "The control is each text as it was, and only texts that the edit changes count. The effect is the mean change in "
    "the class's log-odds; +1 multiplies its odds by 2.7. Of a model that gives a score, it is the change in that "
    "score."
)


def by_flips(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.sort_values(["flipped", "effect"], ascending=False).to_dict("records")


def headline(table: pd.DataFrame) -> str:
    best = by_flips(table)[0]
    if not best["flipped"] > 0:
        return f"The edit changes {best['texts']:,} held-out texts, and turns none of them to another class."
    return f"The edit turns {best['flipped']:.0%} of {best['outside']:,} other texts to {best['class']}."


def caveats(table: pd.DataFrame) -> Iterator[str]:
    if cut := table["truncated"].iloc[0]:
        yield f"The model reads only a part of {cut:,} of these texts, so it cannot see a change in the rest."
