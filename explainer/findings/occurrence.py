"""How something occurs in real texts: its letter case, its place, its punctuation, and the slot that it fills."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import regex

from explainer.causal.operations import BLANK
from explainer.findings.finding import Cause
from explainer.findings.index import Index, Places
from explainer.texts.pairs import sides
from explainer.texts.words import spelling

SAMPLE = 200  # occurrences, for each of up to five words
USUAL = 0.6  # of the occurrences, from which a place, a punctuation or a slot is the cause's own
SLOT_SHARE = 0.2  # of the texts, that must have a slot and fill it otherwise
_CONTEXT = 60  # characters
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?。]\s+)[^\w\s]*\s*$")
_TEXT_END = regex.compile(r"\W*$")
_MARKS_BEFORE, _MARKS_AFTER = regex.compile(r"(?r)(?<!\S)[\p{P}\p{S}]+$"), regex.compile(r"[\p{P}\p{S}]+(?!\S)")
_CUE = regex.compile(r"(?r)(?<!\S)([\w'’]+ [\w'’]+) $")  # the two words before a slot

T = TypeVar("T")


def as_it_occurs(cause: Cause, places: Places, texts: Sequence[str], index: Index) -> Cause:
    """The cause, set to go into other texts as most of its occurrences stand in theirs."""
    rows = places.rows[:: len(places.rows) // (SAMPLE * min(len(cause.words), 5) or 1) + 1].tolist()
    occurrences = [_in_context(texts[text_id], start, end) for text_id, start, end in rows]
    cause = replace(cause, texts=len(places.texts))
    if len(occurrences) < 2:
        return cause
    at_start = _usual(bool(_SENTENCE_START.search(before)) for before, _, _ in occurrences)
    at_end = _usual(bool(_TEXT_END.match(after)) for _, _, after in occurrences)
    cause = replace(cause, place="end" if at_end else "start" if at_start else "anywhere")
    if cause.kind == "sign":
        return cause

    # Unless a word usually opens a sentence, its capital there is not its own.
    written = Counter(word for before, word, _ in occurrences if at_start or not _SENTENCE_START.search(before))
    spellings = {spelling(word): word for word, _ in reversed(written.most_common())}
    cause = replace(cause, words={spellings.get(word, word): count for word, count in cause.words.items()})
    cue = _usual(match[1] if (match := _CUE.search(before)) else None for before, _, _ in occurrences)
    if cue and len(index.places([cue], cause.side).texts) - cause.texts >= SLOT_SHARE * len(texts):
        return replace(cause, after=cue)
    frame = _usual(_frame(before, after) for before, _, after in occurrences)
    return replace(cause, frames=[frame]) if frame and frame.rstrip(".。") != BLANK else cause


def _in_context(text: str, start: int, end: int) -> tuple[str, str, str]:
    """What precedes an occurrence on its side of a text, the occurrence, and what follows."""
    first, last = next(side for side in sides(text) if end <= side[1])
    return text[max(first, start - _CONTEXT) : start], text[start:end], text[end : min(last, end + _CONTEXT)]


def _frame(before: str, after: str) -> str:
    """A blank with the punctuation that clings to an occurrence, such as "{}," or "({})"."""
    opening, closing = _MARKS_BEFORE.search(before), _MARKS_AFTER.match(after)
    return f"{opening[0] if opening else ''}{BLANK}{closing[0] if closing else ''}"


def _usual(values: Iterable[T]) -> T | None:
    """The value that most of these have; None if there is none."""
    counts = Counter(values)
    value, count = counts.most_common(1)[0]
    return value if count > USUAL * counts.total() else None
