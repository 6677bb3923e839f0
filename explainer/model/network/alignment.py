"""Character offsets of a text's tokens, for a tokenizer that gives none."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

_MARKS = re.compile(r"^##(?=.)|(?<=.)(@@|</w>)$|[▁\s]")  # by which a token says whether it begins or ends a word
_SLACK = 4  # a text's characters for each of its tokens', at most: a link may be read as one short token


def align(tokens: Sequence[str], text: str, unknown: str | None) -> np.ndarray:
    """(tokens, 2) character offsets of the text's first tokens. A rewritten token covers what it replaced."""
    spellings = [["\ufffd"] if token == unknown else _letters(_MARKS.sub("", token)) for token in tokens]
    token_letters = [letter for spelling in spellings for letter in spelling]
    places = [(place, letter) for place, character in enumerate(text) for letter in _letters(character)]
    text_letters = [letter for _, letter in places[: _SLACK * len(token_letters) + 100]]
    spans: list[tuple[int, int] | None] = [None] * len(token_letters)
    for kind, first, last, start, end in _changes(token_letters, text_letters):
        if kind == "equal":
            spans[first:last] = [(place, place + 1) for place, _ in places[start:end]]
        elif kind == "replace":
            stop = places[end - 1][0] + 1
            if last == len(token_letters):  # the rest may be text that was cut off
                stop = places[start][0] + len(text[places[start][0] : stop].split()[0])
            spans[first:last] = [(places[start][0], stop)] * (last - first)
    offsets, first = np.zeros((len(tokens), 2), dtype=int), 0
    for number, spelling in enumerate(spellings):
        if token_spans := [span for span in spans[first : first + len(spelling)] if span]:
            offsets[number] = token_spans[0][0], token_spans[-1][1]
        first += len(spelling)
    return offsets


def _letters(text: str) -> list[str]:
    """A text's characters, without the case, accents and spaces that a tokenizer may drop."""
    plain = unicodedata.normalize("NFKD", text.casefold())
    return [letter for letter in plain if not (letter.isspace() or unicodedata.combining(letter))]


def _changes(token_letters: list[str], text_letters: list[str]) -> Sequence[tuple[str, int, int, int, int]]:
    """difflib's opcodes that turn the tokens' letters into the text's."""
    if text_letters[: len(token_letters)] == token_letters:  # as nearly always
        return [("equal", 0, len(token_letters), 0, len(token_letters))]
    return SequenceMatcher(None, token_letters, text_letters, autojunk=False).get_opcodes()
