"""The effects of single words, as sentences and table cells."""

from collections.abc import Iterator, Mapping

import pandas as pd

from explainer.causal.hosts import HOST_WORDS
from explainer.display.figures import spread

MEANING = (
    "A word's effect is the mean change in the class's log-odds, or in a model's score, when it is put once into a "
    "text's first "
    f"{HOST_WORDS} words, net of random words in the same place. Flipped is the share of the texts outside the "
    "class that it turns to the class."
)
HEADERS = ("Word", "Effect (95% interval)", "Flipped", "Effect of a swap", "Flipped by a swap")
SWAP_MEANING = "The swap figures are the same, when it replaces another word of the set in the same sentence."


_WARNINGS = {  # beside a word, and as a sentence
    "unknown_token": (
        "unknown to the model",
        "The model reads its unknown token in {}, so the figures are that token's, and show no bias of the word's.",
    ),
    "looks_like_pattern": (
        "taken literally",
        "{} was taken letter for letter. If it is a regular expression, give it as a pattern.",
    ),
}


def headline(words: pd.DataFrame, class_name: str) -> str:
    """Describe the strongest word that clearly pushes, and add any warnings. `words` has the strongest first."""
    return " ".join([_strongest(words, class_name), *caveats(dict(zip(words["word"], words["warning"], strict=True)))])


def _strongest(words: pd.DataFrame, class_name: str) -> str:
    if (clear := words[words["low"] > 0]).empty:
        return f"No word pushes clearly more towards {class_name} than random words do."
    worst = clear.iloc[0]
    flips = (
        ""
        if pd.isna(worst["flipped"])
        else f", and turns {worst['flipped']:.0%} of non-{class_name} texts "
        f"(random words: {worst['random_flipped']:.0%})"
    )
    push = f"towards {class_name}: by {worst['effect']:+.2f}{flips}."
    if len(words) == 1:
        return f"“{worst['word']}” pushes {push}"
    mean, most = words["effect"].mean(), "most" if words["low"].iloc[0] > 0 else "most clearly"
    return f"Of the {len(words)} words, “{worst['word']}” pushes {most} {push} Their mean effect is {mean:+.2f}."


def caveats(warnings: Mapping[str, str]) -> Iterator[str]:
    """Yield a sentence for each kind of warning in `{word: warning}`."""
    for kind, (_, sentence) in _WARNINGS.items():
        if words := [f"“{word}”" for word, warning in warnings.items() if warning == kind]:
            rest = f" and {len(words) - 5} more" if len(words) > 5 else ""
            yield sentence.format(", ".join(words[:5]) + rest)


def cells(words: pd.DataFrame) -> list[list[str]]:
    """Return the table's formatted rows, in the order of HEADERS."""
    return [
        [
            row["word"] + (f" ({_WARNINGS[row['warning']][0]})" if row["warning"] else ""),
            spread(row["effect"], row["low"], row["high"], "+.2f", row["texts"]),
            spread(row["flipped"], row["flipped_low"], row["flipped_high"], ".0%", row["outside"]),
            spread(row["swap_effect"], row["swap_low"], row["swap_high"], "+.2f", row["texts"]),
            "" if pd.isna(row["swap_flipped"]) else f"{row['swap_flipped']:.0%} of {row['swap_outside']:.0f} texts",
        ]
        for row in words.to_dict("records")
    ]
