"""Where a text's tokens lie in it, for a tokenizer that does not say."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

_MARKS = re.compile(r"^##(?=.)|(?<=.)(@@|</w>)$|[▁\s]")  # by which a token says whether it begins or ends a word
_SLACK = 4  # a text's characters for each of its tokens', at most: a link may be read as one short token


def align(tokens: Sequence[str], text: str, unknown: str | None) -> np.ndarray:
    """(tokens, 2) character offsets, for the text's first tokens. One that was rewritten covers what it replaced."""
    spellings = [["\ufffd"] if token == unknown else _letters(_MARKS.sub("", token)) for token in tokens]
    spelt = [letter for spelling in spellings for letter in spelling]
    places = [(place, letter) for place, character in enumerate(text) for letter in _letters(character)]
    written = [letter for _, letter in places[: _SLACK * len(spelt) + 100]]
    spans: list[tuple[int, int] | None] = [None] * len(spelt)
    for kind, first, last, start, end in _changes(spelt, written):
        if kind == "equal":
            spans[first:last] = [(place, place + 1) for place, _ in places[start:end]]
        elif kind == "replace":
            stop = places[end - 1][0] + 1
            if last == len(spelt):  # the rest may be text that was cut off
                stop = places[start][0] + len(text[places[start][0] : stop].split()[0])
            spans[first:last] = [(places[start][0], stop)] * (last - first)
    offsets, first = np.zeros((len(tokens), 2), dtype=int), 0
    for number, spelling in enumerate(spellings):
        if own := [span for span in spans[first : first + len(spelling)] if span]:
            offsets[number] = own[0][0], own[-1][1]
        first += len(spelling)
    return offsets


def _letters(text: str) -> list[str]:
    """Without the case, accents and spaces that a tokenizer may drop."""
    plain = unicodedata.normalize("NFKD", text.casefold())
    return [one for one in plain if not (one.isspace() or unicodedata.combining(one))]


def _changes(spelt: list[str], written: list[str]) -> Sequence[tuple[str, int, int, int, int]]:
    if written[: len(spelt)] == spelt:  # as nearly always
        return [("equal", 0, len(spelt), 0, len(spelt))]
    return SequenceMatcher(None, spelt, written, autojunk=False).get_opcodes()
