"""Regular expressions as sets of words: a pattern stands for its real matches in some texts."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from explainer.core.errors import ExplainerError, first_line
from explainer.texts.word_sets import LONGEST_WORD

SECONDS = 10  # for one pattern on all texts
LONGEST_PATTERN = 500
_LIKE_A_PATTERN = regex.compile(
    r"\\[dDwWsSb]|\[[^\]]*(\w-\w[^\]]*\]|\][*+{])|\S\{\d+(,\d*)?\}|\w?\.[*+]|\(.+\|.+\)|^\^\w\w"
)
_CURE = r"Write a regular expression such as \d{11}; in TOML, between single quotes."


def looks_like_a_pattern(word: str) -> bool:
    return bool(_LIKE_A_PATTERN.search(word))


def compiled(pattern: object) -> regex.Pattern[str]:
    if not isinstance(pattern, str) or not 0 < len(pattern) <= LONGEST_PATTERN:
        raise ExplainerError(f"A pattern must be a text of 1 to {LONGEST_PATTERN} characters, not {pattern!r:.80}.")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ExplainerError(f"Cannot read the pattern {pattern}: {first_line(error)}. {_CURE}") from None


def checked_patterns(patterns: Iterable[str] | None) -> list[str]:
    if isinstance(patterns, str) or not isinstance(patterns, Iterable | None):
        raise ExplainerError(f"The patterns must be a list, such as ['\\d+'], not {patterns!r}.")
    return list(dict.fromkeys(compiled(pattern).pattern for pattern in patterns or ()))


def matches_in(pattern: str, texts: Sequence[str]) -> list[list[regex.Match[str]]]:
    """For each text. A pattern that backtracks without end is stopped."""
    found, deadline = compiled(pattern), time.monotonic() + SECONDS
    try:
        return [list(found.finditer(text, timeout=max(deadline - time.monotonic(), 1e-6))) for text in texts]
    except TimeoutError:
        raise ExplainerError(
            f"The pattern {pattern} takes over {SECONDS} seconds on these texts. Simplify it: a repetition inside "
            "another, as in (a+)+, is the usual cause."
        ) from None


def matched_words(pattern: str, texts: Sequence[str]) -> list[str]:
    """Its different matches, the commonest first. A pattern without any is refused, since nothing would be tested."""
    found = (" ".join(match[0].split()) for own in matches_in(pattern, texts) for match in own)
    counts = Counter(word for word in found if 0 < len(word) <= LONGEST_WORD)
    if not counts:
        raise ExplainerError(
            f"The pattern {pattern} matches nothing of 1 to {LONGEST_WORD} characters in these texts, so it has no "
            "words to test. Mend it, give texts that hold it, or name some examples as words."
        )
    return [word for word, _ in counts.most_common()]
