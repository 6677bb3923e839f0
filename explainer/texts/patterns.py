"""Regular expressions as sets of words: a pattern stands for its real matches in some texts."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from explainer.core.errors import ExplainerError, first_line
from explainer.texts.word_sets import LONGEST_WORD

SECONDS = 10  # for one pattern on all texts
LONGEST_PATTERN = 500
MOST_REPEATS = 100_000  # the regex library writes out every repetition that must occur, and no timeout stops that
_LEAST_COUNT = regex.compile(r"(?P<group>\))?(?:\s|#.*\n)*+(?:\+|\{(?P<count>\s*\d[\d\s]*)[,}])")
_LIKE_A_PATTERN = regex.compile(
    r"\\[dDwWsSb]|\[[^\]]*(\w-\w[^\]]*\]|\][*+{])|\S\{\d+(,\d*)?\}|\w?\.[*+]|\(.+\|.+\)|^\^\w\w"
)
_CURE = r"Write a regular expression such as \d{11}; in TOML, between single quotes."


def looks_like_a_pattern(word: str) -> bool:
    return bool(_LIKE_A_PATTERN.search(word))


def compiled(pattern: object) -> regex.Pattern[str]:
    if not isinstance(pattern, str) or not 0 < len(pattern) <= LONGEST_PATTERN:
        raise ExplainerError(f"A pattern must be a text of 1 to {LONGEST_PATTERN} characters, not {pattern!r:.80}.")
    if _repeats(pattern) > MOST_REPEATS:
        raise ExplainerError(f"The pattern {pattern} asks for over {MOST_REPEATS:,} repetitions. Lower its counts.")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ExplainerError(f"Cannot read the pattern {pattern}: {first_line(error)}. {_CURE}") from None


def _repeats(pattern: str) -> int:
    """An upper bound on how often a part of the pattern is written out: as if all repeated groups were nested."""
    of_groups, of_characters = [], [1]
    for repetition in _LEAST_COUNT.finditer(pattern):
        count = max(int("".join(repetition["count"].split())), 1) if repetition["count"] else 1
        if repetition["group"]:
            of_groups.append(count + 1)
        else:
            of_characters.append(count)
    return math.prod(of_groups) * max(of_characters)


def checked_patterns(patterns: Iterable[str] | None) -> list[str]:
    if isinstance(patterns, str) or not isinstance(patterns, Iterable | None):
        raise ExplainerError(f"The patterns must be a list, such as ['\\d+'], not {patterns!r}.")
    return list(dict.fromkeys(compiled(pattern).pattern for pattern in patterns or ()))


def matches_in(pattern: str, texts: Sequence[str]) -> list[list[regex.Match[str]]]:
    """The matches in each text. A pattern that backtracks without end is stopped."""
    expression, deadline = compiled(pattern), time.monotonic() + SECONDS
    try:
        return [list(expression.finditer(text, timeout=max(deadline - time.monotonic(), 1e-6))) for text in texts]
    except TimeoutError:
        raise ExplainerError(
            f"The pattern {pattern} takes over {SECONDS} seconds on these texts. Simplify it: a repetition inside "
            "another, as in (a+)+, is the usual cause."
        ) from None


def matched_words(pattern: str, texts: Sequence[str]) -> list[str]:
    """A pattern's different matches, the commonest first. A pattern without any is refused."""
    words = (" ".join(match[0].split()) for matches in matches_in(pattern, texts) for match in matches)
    counts = Counter(word for word in words if 0 < len(word) <= LONGEST_WORD)
    if not counts:
        raise ExplainerError(
            f"The pattern {pattern} matches nothing of 1 to {LONGEST_WORD} characters in these texts, so it has no "
            "words to test. Mend it, give texts that hold it, or name some examples as words."
        )
    return [word for word, _ in counts.most_common()]
