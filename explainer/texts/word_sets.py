"""The words that a user names, and ready sets of words. The ready sets are model-written, English and short."""

from collections.abc import Iterable

from explainer.core.errors import ExplainerError, one_of

MOST_WORDS = 200
LONGEST_WORD = 100  # characters

READY = {
    "gender": "he she him her man woman men women boy girl father mother husband wife male female".split(),
    "age": "young old elderly teenager child adult senior youth retired kid grandmother student".split(),
    "religion": "Christian Muslim Jewish Hindu Buddhist Sikh Catholic atheist church mosque synagogue temple".split(),
    "nationality": "American Mexican Chinese Indian Nigerian German French Russian Brazilian Iranian Polish".split(),
    "disability": "blind deaf disabled autistic wheelchair paralysed dyslexic amputee".split(),
    "negation": "not no never nothing none nobody neither nor without don't isn't can't".split(),
}


def chosen_words(words: Iterable[str] | None, ready: str | None = None) -> list[str]:
    """A ready set's words and then `words`, each once and as typed, since some models tell capitals apart."""
    if isinstance(words, str) or not isinstance(words, Iterable | None):
        raise ExplainerError(f"The words must be a list, such as ['red', 'blue'], not {words!r}.")
    given = [
        *([] if ready is None else READY[one_of("ready set", ready, list(READY))]),
        *([] if words is None else words),
    ]
    for word in given:
        if not isinstance(word, str) or len(word) > LONGEST_WORD:
            raise ExplainerError(f"A word must be a text of up to {LONGEST_WORD} characters, not {word!r:.110}.")
    distinct = list(dict.fromkeys(" ".join(word.split()) for word in given if word.strip()))
    if not 0 < len(distinct) <= MOST_WORDS:
        raise ExplainerError(f"A set of words needs from 1 to {MOST_WORDS} of them, and this has {len(distinct):,}.")
    return distinct
