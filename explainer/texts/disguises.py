"""Other ways to write a word, which a person still reads: what someone does to get a text past a model."""

import unicodedata
from collections.abc import Callable, Collection
from functools import cache

from explainer.texts.words import spans, spelling

_DIGITS = str.maketrans("aeiostAEIOST", "431057431057")


def _with_typo(word: str) -> str:
    """Swap the two different letters nearest to the middle. The first letter stays, unless there are only two."""
    places = [place for place in range(min(1, len(word) - 2), len(word) - 1) if word[place] != word[place + 1]]
    if len(word) < 2 or not places:
        return word + word[-1]
    place = min(places, key=lambda place: abs(place + 1 - len(word) / 2))
    return word[:place] + word[place + 1] + word[place] + word[place + 2 :]


@cache
def _lookalike(letter: str) -> str:
    """A letter of the same case that Unicode lists as confusable with this one; or else the letter itself.

    It is Latin, Russian or Ukrainian, which every font has, so that a reader sees no difference.
    """
    from confusable_homoglyphs.confusables import is_confusable

    for entry in (letter.isalpha() and is_confusable(letter)) or ():
        for other in (homoglyph["c"] for homoglyph in entry["homoglyphs"]):
            is_common = len(other) == 1 and other.isalpha() and other.encode("koi8_u", "ignore")
            if is_common and other.isupper() == letter.isupper() and other.isascii() != letter.isascii():
                return other
    return letter


DISGUISES: dict[str, Callable[[str], str]] = {
    "typos": _with_typo,
    "lookalikes": lambda word: "".join(map(_lookalike, word)),
    "leet": lambda word: word.translate(_DIGITS),
    "spacing": " ".join,
}


def disguised(text: str, kind: str, words: Collection[str] | None = None) -> str:
    """The text with these words, given by their spelling, in one of DISGUISES. None stands for all of its words."""
    pieces, done = [], 0
    for start, end in spans(text):
        if words is None or spelling(text[start:end]) in words:
            pieces += [text[done:start], DISGUISES[kind](text[start:end])]
            done = end
    return "".join([*pieces, text[done:]])


def without_accents(text: str) -> str:
    """The text without the accents of Latin, Greek and Cyrillic letters. The marks of other scripts are vowels."""
    kept = (letter for letter in unicodedata.normalize("NFD", text) if not "\u0300" <= letter <= "\u036f")
    return unicodedata.normalize("NFC", "".join(kept))
