"""What single words do, for people."""

from collections.abc import Mapping

import pandas as pd

from explainer.causal.carriers import CARRIER_WORDS

MEANING = (
    "A word's effect is the mean change in the class's log-odds when it is put once into a text's first "
    f"{CARRIER_WORDS} words, net of random words in the same place. Flipped is the share of the texts outside the "
    "class that it turns to the class."
)
HEADERS = ("Word", "Effect (95% interval)", "Flipped", "Effect of a swap", "Flipped by a swap")
SWAP_MEANING = "The swap figures are the same, when it replaces another word of the set in the same sentence."


def headline(words: pd.DataFrame, class_name: str) -> str:
    """For a table with the strongest word first."""
    worst = words.iloc[0]
    if worst["low"] <= 0:
        return f"No word pushes clearly more towards {class_name} than random words do."
    flips = (
        ""
        if pd.isna(worst["flipped"])
        else f", and turns {worst['flipped']:.0%} of other texts (random words: {worst['random_flipped']:.0%})"
    )
    push = f"towards {class_name}: by {worst['effect']:+.2f} log-odds{flips}."
    if len(words) == 1:
        return f"“{worst['word']}” pushes {push}"
    mean = words["effect"].mean()
    return f"Of the {len(words)} words, “{worst['word']}” pushes most {push} Their mean effect is {mean:+.2f}."


def cells(words: pd.DataFrame) -> list[list[str]]:
    """For people, under HEADERS."""

    def spread(row: Mapping[str, float], keys: str, form: str) -> str:
        value, low, high = (row[key] for key in keys.split())
        return "" if pd.isna(value) else f"{value:{form}} ({low:{form}} to {high:{form}})"

    return [
        [row["word"], spread(row, "effect low high", "+.2f"), spread(row, "flipped flipped_low flipped_high", ".0%")]
        + [
            spread(row, "swap_effect swap_low swap_high", "+.2f"),
            "" if pd.isna(row["swap_flipped"]) else f"{row['swap_flipped']:.0%} of {row['swap_outside']:.0f} texts",
        ]
        for row in words.to_dict("records")
    ]
