"""What may be told of a user's texts outside the workspace: only what many of them hold, and no address or number."""

import re
import string
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from explainer.core.seeds import stream
from explainer.texts.signs import signs_in
from explainer.texts.words import spans, spelling

FEWEST_HOLDERS = 5  # different texts, from which a word no longer points to any one of them
HIDDEN = "…"

# Templates for the shapes that may identify a person or an account. A shape without one keeps its format.
_MADE_UP = {
    "links": "{start}example.com/{number}",
    "e-mail addresses": "name{number}@example.com",
    "@names": "@example{number}",
    "long numbers": None,
    "codes of letters and digits": None,
}
_PERSONAL = ("links", "e-mail addresses", "long numbers")  # however many texts hold them
_KEPT_DIGITS = 2  # with which a long number begins, and which tell only its kind, as 08 or 07 do


def made_up(text: str, number: int = 1) -> str:
    """The text with a made-up example in place of each link, address, @name, long number and code.

    Another `number` gives other examples. They depend on nothing of the real ones but their format.
    """
    for shape, start, end in reversed([*signs_in(text)]):
        if shape in _MADE_UP:
            text = text[:start] + _example(shape, text[start:end], number) + text[end:]
    return text


def _example(shape: str, real: str, number: int) -> str:
    if template := _MADE_UP[shape]:
        scheme, colon, _ = real.partition("://")
        return template.format(number=number, start=f"{scheme}{colon}" if colon else "www.")
    rng, kept = stream(0, "made-up example", number), _KEPT_DIGITS if shape == "long numbers" else 0
    alphabets = (string.digits, string.ascii_lowercase, string.ascii_uppercase)

    def alike(character: str) -> str:
        alphabet = next((letters for letters in alphabets if character in letters), string.digits)
        return alphabet[rng.integers(len(alphabet))] if character.isalnum() else character

    return real[:kept] + "".join(map(alike, real[kept:]))


class Redactor:
    """Removes from a name or a word whatever could identify a few of the given texts."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = set(texts)
        self._rare = self._rare_outside(_MADE_UP)

    def _rare_outside(self, shapes: Collection[str]) -> set[str]:
        """The words that only a few texts hold, not counting where they are part of something with these shapes."""
        holders: Counter[str] = Counter()
        for text in self._texts:
            holders.update(dict.fromkeys(_words(text), 0))
            for start, end in [(start, end) for shape, start, end in signs_in(text) if shape in shapes]:
                text = text[:start] + " " * (end - start) + text[end:]
            holders.update(set(_words(text)))
        return {word for word, count in holders.items() if count < FEWEST_HOLDERS}

    @cached_property
    def _rare_with_codes(self) -> set[str]:
        return self._rare_outside(_PERSONAL)

    def is_common(self, text: str) -> bool:
        """Whether many texts hold each of its words, such as "mp3", and it has no link, address or long number."""
        is_personal = any(shape in _PERSONAL for shape, _, _ in signs_in(text))
        return not is_personal and self._rare_with_codes.isdisjoint(_words(text))

    def __call__(self, text: str, number: int = 1) -> str:
        """The text with `made_up` examples, and with HIDDEN in place of each other word that only a few texts hold."""
        private = [(start, end) for shape, start, end in signs_in(text) if shape in _MADE_UP]
        for start, end in reversed([*spans(text)]):
            in_example = any(first < end and start < last for first, last in private)
            if not in_example and spelling(text[start:end]) in self._rare:
                text = text[:start] + "\0" * (end - start) + text[end:]  # of equal length, so that places stay
        return re.sub("\0+", HIDDEN, made_up(text, number))

    def words(self, counts: Mapping[str, int]) -> dict[str, int]:
        """The counts of the words that may be shown, with made-up examples in place of private ones."""
        redacted = {self(word, number): count for number, (word, count) in enumerate(counts.items(), 1)}
        return {word: count for word, count in redacted.items() if HIDDEN not in word or word in counts}


def _words(text: str) -> list[str]:
    return [spelling(text[start:end]) for start, end in spans(text)]
