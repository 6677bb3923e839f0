"""Shortening texts until a model reads all of each, so that whatever is put into them is really read."""

from collections.abc import Callable, Sequence

import numpy as np

from explainer.model.interface import truncated
from explainer.texts.edits import gaps
from explainer.texts.pairs import MARK, halves, joined

SHRINK = 0.8  # the share of its words that a text keeps in each round
_SENTENCE_ENDS = (".", "!", "?", "。")

Rewrite = Callable[[Sequence[str]], Sequence[str]]


def fitted(model: object, texts: Sequence[str], edit: Rewrite = list, *, cuts_start: bool = False) -> list[str]:
    """Shorten each text until the model reads all of it after `edit`. A text loses the side that the model cuts.

    A text comes back empty if not even one word of it fits.
    """
    shortened, too_long = list(texts), list(range(len(texts)))
    while too_long:
        is_truncated = truncated(model, edit([shortened[row] for row in too_long]))
        too_long = [row for row in np.array(too_long)[is_truncated].tolist() if shortened[row]]
        for row in too_long:
            shortened[row] = _shorten(shortened[row], cuts_start)
    return shortened


def _shorten(text: str, cuts_start: bool) -> str:
    """Cut a text to at most `SHRINK` of its words. Of a pair, cut the longer side."""
    if MARK in text:
        first, second = halves(text)
        if len(first) >= len(second):
            return joined(_shorten(first, cuts_start), second) if first else ""
        return joined(first, _shorten(second, cuts_start))
    cuts = gaps(text)
    cuts = cuts if len(cuts) > 2 else list(range(len(text) + 1))  # one long word is cut between its letters
    kept = int(SHRINK * (len(cuts) - 1))
    # From the cut that keeps the most to the one that keeps half of that. The end of a sentence is preferred.
    choices = [cuts[-1 - words] if cuts_start else cuts[words] for words in range(kept, kept // 2 - 1, -1)]
    cut = next(
        (place for place in choices if text[max(place - 3, 0) : place].rstrip().endswith(_SENTENCE_ENDS)), choices[0]
    )
    return text[cut:] if cuts_start else text[:cut].rstrip()
