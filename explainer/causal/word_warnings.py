"""Warnings for words whose test means less than it seems: the tokenizer lacks them, or they look like a pattern."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from explainer.core.errors import ExplainerError
from explainer.core.seeds import digest
from explainer.model.interface import unknown_words
from explainer.runs.results import Results
from explainer.texts.patterns import looks_like_a_pattern
from store.measures import Measure, reader

UNKNOWN_WORDS = Measure("unknown words", reader(list[str]))  # keyed by all the words that were looked up


def doubts_about(model: object, words: Sequence[str]) -> dict[str, str]:
    """The warning for each word that has one: "looks_like_pattern" or "unknown_token"."""
    return _doubts(words, unknown_words(model, words))


def note_warnings(results: Results, concept_ids: Sequence[str], model: object) -> None:
    """Store which of these concepts' words the tokenizer lacks, so that the warnings need no model later."""
    words = sorted({word for counts in results.concepts.table["words"][list(concept_ids)] for word in counts})
    with suppress(ExplainerError):  # stored trials are still shown if the model is gone
        results.cached(UNKNOWN_WORDS.keyed(digest(words)), lambda: unknown_words(model, words))


def word_warnings(results: Results, concept_ids: Iterable[str]) -> list[dict[str, str]]:
    """For each concept, its warnings by word. Unknown words are known only if `note_warnings` has stored them."""
    unknown = {word for words in results.extras.read_all(UNKNOWN_WORDS) for word in words}
    return [_doubts(words, unknown) for words in results.concepts.table["words"][list(concept_ids)]]


def _doubts(words: Collection[str], unknown: Collection[str]) -> dict[str, str]:
    warnings = {word: "unknown_token" for word in words if word in unknown}
    return warnings | {word: "looks_like_pattern" for word in words if looks_like_a_pattern(word)}
