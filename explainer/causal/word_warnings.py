"""Words that are not tested as what they seem, which must be said beside their figures."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from explainer.core.errors import ExplainerError
from explainer.core.seeds import digest
from explainer.model.interface import unknown_words
from explainer.runs.results import Results
from explainer.texts.patterns import looks_like_a_pattern
from store.extras import NO_CLASS

_STORED_AS = "unknown words"


def doubts_about(model: object, words: Sequence[str]) -> dict[str, str]:
    """For each word that is not tested as what it seems: "looks_like_pattern" or "unknown_token"."""
    return _doubts(words, unknown_words(model, words))


def note_warnings(results: Results, concept_ids: Sequence[str], model: object) -> None:
    """Store what the model makes of these concepts' words, so that it can be said without the model."""
    words = sorted({word for counts in results.concepts.table["words"][list(concept_ids)] for word in counts})
    with suppress(ExplainerError):  # stored trials are still shown if the model is gone
        results.remembered(f"{_STORED_AS} {digest(words)}", NO_CLASS, lambda: unknown_words(model, words))


def word_warnings(results: Results, concept_ids: Iterable[str]) -> list[dict[str, str]]:
    """`doubts_about` each concept's words, as far as they were noted."""
    unknown = {word for words in results.extras.measures(_STORED_AS) for word in words}
    return [_doubts(words, unknown) for words in results.concepts.table["words"][list(concept_ids)]]


def _doubts(words: Collection[str], unknown: Collection[str]) -> dict[str, str]:
    found = {word: "unknown_token" for word in words if word in unknown}
    return found | {word: "looks_like_pattern" for word in words if looks_like_a_pattern(word)}
