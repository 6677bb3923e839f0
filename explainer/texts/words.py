"""Which slices of a text are words, and which of the model's tokens make up each."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import regex

from explainer.core.errors import ExplainerError

# Articles, auxiliaries, plain prepositions and conjunctions. Usual stop lists also drop negations, pronouns,
# question words, numerals and words such as "alone", on all of which classifiers lean.
STOP_WORDS = frozenset(
    "a an the this that these those there that's there's am is are was were be been being do does did have has had "
    "having and or as than then also about at by for from in into of on onto to upon via with "
    "的 了 是 在 和 与 这 那 这个 那个 一个 也 就 着 把 被 地 得".split()
)
# A list of its own, since "die", "war" and "hat" matter in English.
GERMAN_STOP_WORDS = frozenset(
    "der die das den dem des ein eine einen einem einer eines diese dieser ist sind war waren bin wird werden wurde "
    "hat habe haben hatte und oder als dass auch dann am an auf aus bei für im in mit nach von vom zu zum zur".split()
)

_KANA = r"\p{Hiragana}\p{Katakana}\u30fc\uff70\uff9e\uff9f"  # with the marks of length and voicing
_SOUTHEAST_ASIAN = r"[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]"
UNSPACED = regex.compile(rf"[\p{{Han}}{_KANA}{_SOUTHEAST_ASIAN}]", regex.V1)  # a letter of a script without spaces
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED.pattern}\p{{Default_Ignorable_Code_Point}}]]"
_LETTERS = rf"{_LETTER}(?:{_LETTER}|\p{{M}}|[\u00ad\u200c\u200d](?={_LETTER}))*"
_PIECE = regex.compile(
    rf"""
      (?P<markup> (?i: </?br\s*/?> ) | &(?:[A-Za-z]{{2,8}}\d?|\#\d{{1,7}}|\#[xX][0-9A-Fa-f]{{1,6}}); )
    | (?=[\p{{Extended_Pictographic}}\p{{Regional_Indicator}}]) \X
    | (?P<chinese> \p{{Han}}++ ) (?![{_KANA}])
    | (?P<unspaced> (?: {UNSPACED.pattern} [\u3099\u309a]? )+ )
    | {_LETTERS} (?: (?: ['’] | (?<=\d)[.,](?=\d) ) {_LETTERS} )*
    """,
    regex.VERBOSE | regex.VERSION1,
)
_INSIDE_A_WORD = (  # at the start of a match, and at its end
    regex.compile(rf"(?<={_LETTER}['’]?){_LETTER}", regex.V1),
    regex.compile(rf"(?<={_LETTER})(?:\p{{M}}|['’]?{_LETTER})", regex.V1),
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
    for match in _PIECE.finditer(text):
        if match["chinese"] or match["unspaced"]:
            words = _segmented(match[0], chinese=bool(match["chinese"]))
            yield from pairwise(accumulate(map(len, words), initial=match.start()))
        elif not match["markup"]:
            yield match.span()


def _segmented(letters: str, chinese: bool) -> Iterable[str]:
    """The words in a run of letters: by jieba, or by ICU's dictionaries of Japanese, Thai, Lao, Khmer and Burmese."""
    if chinese:
        import rjieba

        return rjieba.cut(letters)
    from icu4py.breakers import WordBreaker

    return WordBreaker(letters, "und")  # its `segments` would count in UTF-16 units


def find_phrases(text: str, phrases: Iterable[str]) -> list[tuple[int, int]]:
    """Where these words, signs or runs of words stand in a text: in any letter case, and never inside a word."""
    folded, places = _folded(text), list[tuple[int, int]]()
    for beginning, phrase in _by_beginning(tuple(phrases)):
        if beginning in folded:  # which is far quicker than any pattern
            matches = (match.span() for match in _pattern(phrase).finditer(text, overlapped=True))
            places += [
                span for span in matches if not any(_INSIDE_A_WORD[end].match(text, span[end]) for end in (0, 1))
            ]
    apart: list[tuple[int, int]] = []
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):  # the longest of those that overlap
        apart += [] if apart and start < apart[-1][1] else [(start, end)]
    return apart


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")


@lru_cache(maxsize=256)
def _by_beginning(phrases: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each phrase once, after its first word in folded case."""
    return [(_folded(phrase.split()[0]), phrase) for phrase in dict.fromkeys(phrases)]


@lru_cache(maxsize=4096)
def _pattern(phrase: str) -> regex.Pattern[str]:
    body = r"\s+".join(regex.escape(part) for part in phrase.replace("’", "'").split()).replace("'", "['’]")
    return regex.compile(body, regex.V1 | regex.IGNORECASE)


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


def default_stop_words(texts: Sequence[str], usual: bool) -> tuple[str, ...]:
    """The stop words: scikit-learn's if `usual`; else our English or German list, whichever the texts hold more of."""
    if usual:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return tuple(sorted(ENGLISH_STOP_WORDS))
    counts = Counter(word for text in texts for word in text[:200].lower().split())
    return tuple(sorted(max(STOP_WORDS, GERMAN_STOP_WORDS, key=lambda stops: sum(counts[word] for word in stops))))


def is_english(texts: Sequence[str]) -> bool:
    """Whether a twentieth of the texts' words are stop words that other languages seldom share."""
    words = [spelling(text[slice(*span)]) for text in texts[:500] for span in spans(text[:200])]
    telling = {word for word in STOP_WORDS if word.isascii()} - {"a", "an", "am", "as", "do", "in", "on", "was", "also"}
    return sum(word in telling for word in words) > len(words) / 20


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
