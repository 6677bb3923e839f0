"""Which slices of a text are words, and which of the model's tokens make up each."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import regex

from explainer.errors import ExplainerError

# Articles, auxiliaries, plain prepositions and conjunctions. Usual stop lists also drop negations, pronouns,
# question words, numerals and words such as "alone", on all of which classifiers lean.
STOP_WORDS = frozenset(
    {
        *("a", "an", "the", "this", "that", "these", "those", "there", "that's", "there's"),
        *("am", "is", "are", "was", "were", "be", "been", "being"),
        *("do", "does", "did", "have", "has", "had", "having"),
        *("and", "or", "as", "than", "then", "also"),
        *("about", "at", "by", "for", "from", "in", "into", "of", "on", "onto", "to", "upon", "via", "with"),
    }
)

_LETTER = r"[[\p{L}\p{N}]--[\p{Han}\p{Default_Ignorable_Code_Point}]]"
_LETTERS = rf"{_LETTER}(?:{_LETTER}|\p{{M}}|[\u00ad\u200c\u200d](?={_LETTER}))*"
_PIECE = regex.compile(
    rf"""
      (?P<markup> (?i: </?br\s*/?> ) | &(?:[A-Za-z]{{2,8}}\d?|\#\d{{1,7}}|\#[xX][0-9A-Fa-f]{{1,6}}); )
    | (?=[\p{{Extended_Pictographic}}\p{{Regional_Indicator}}]) \X
    | \p{{Han}}
    | {_LETTERS} (?: (?: ['’] | (?<=\d)[.,](?=\d) ) {_LETTERS} )*
    """,
    regex.VERBOSE | regex.VERSION1,
)


@dataclass(frozen=True)
class Word:
    """`text[start:end]`, which the model read as the tokens at these positions."""

    start: int
    end: int
    tokens: Sequence[int]


def spelling(word: str) -> str:
    """The form under which a word is counted and matched."""
    return word.lower().replace("’", "'")


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where a text's words are, stop words included."""
    return (match.span() for match in _PIECE.finditer(text) if not match["markup"])


def find_words(text: str, offsets: np.ndarray, stop_words: frozenset[str], each_token: bool) -> Iterator[Word]:
    """The words that the model read, given its tokens' (start, end) offsets; special tokens have empty ones."""
    positions = np.flatnonzero(offsets[:, 1] > offsets[:, 0])
    starts, ends = offsets[positions].T
    for start, end in spans(text[: ends.max(initial=0)]):
        if spelling(text[start:end]) in stop_words:
            continue
        tokens = positions[(starts < end) & (ends > start)].tolist()
        if each_token:
            yield from _pieces(text, Word(start, end, tokens), offsets)
        elif tokens:
            yield Word(start, end, tokens)


def _pieces(text: str, word: Word, offsets: np.ndarray) -> Iterator[Word]:
    """A word's tokens, each on its own. The bytes of one character share their offsets, and stay together."""
    pieces: dict[tuple[int, int], list[int]] = {}
    for token in word.tokens:
        start, end = max(int(offsets[token, 0]), word.start), min(int(offsets[token, 1]), word.end)
        if _PIECE.search(text[start:end]):
            pieces.setdefault((start, end), []).append(token)
    return (Word(start, end, tokens) for (start, end), tokens in pieces.items())


def default_stop_words(usual: bool) -> frozenset[str]:
    if not usual:
        return STOP_WORDS
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS)


def read_stop_words(source: str | os.PathLike[str] | Iterable[str]) -> tuple[str, ...]:
    """The user's stop list: "none", a file of words, or the words themselves."""
    if source == "none":
        return ()
    if isinstance(source, str | os.PathLike):
        try:
            source = Path(source).expanduser().read_text(encoding="utf-8-sig").replace(",", " ").split()
        except (OSError, UnicodeError) as error:
            raise ExplainerError(
                f"Cannot read the stop words in {source}: {error}. Give a UTF-8 file with one word a line, or 'none'."
            ) from error
    return tuple(sorted({spelling(word) for word in source}))
