"""The words that controls are made of."""

from functools import lru_cache

import numpy as np

from explainer.runs.results import Results

NEUTRAL_WORDS = 16
COMMONEST_WORDS = 400  # among which they are chosen


def neutral_words(results: Results) -> list[str]:
    """Common words of the run that go with none of the model's classes, the most neutral first."""
    common = _by_leaning(results)
    return common[: min(NEUTRAL_WORDS, len(common) // 2 + 1)]


def leaning_words(results: Results) -> list[str]:
    """The common words of the run that go most with one of the model's classes."""
    return _by_leaning(results)[-NEUTRAL_WORDS:]


@lru_cache(maxsize=1)
def _by_leaning(results: Results) -> list[str]:
    """The commonest words of the run, from the least leaning to the most.

    A word's leaning is by how many standard deviations the number of its texts that get a class differs from chance.
    """
    words, texts = results.words, results.texts
    common = [word for word, _ in words.counts.most_common(COMMONEST_WORDS) if word.isalpha()]
    counted = texts.answered & ~texts.held_out
    usual_share = (texts.predicted[counted].sum(axis=0) + 0.5) / (np.count_nonzero(counted) + 1)
    holders = {word: text_ids[counted[text_ids]] for word, text_ids in words.holders(common).items()}

    def leaning(word: str) -> float:
        count, given = len(holders[word]), texts.predicted[holders[word]].sum(axis=0)
        return np.abs((given - count * usual_share) / np.sqrt((count + 1) * usual_share * (1 - usual_share))).max()

    return sorted(common, key=leaning)


def control_words(results: Results) -> list[str]:
    """`neutral_words`, for a test that cannot do without any: where no word is all letters, the commonest others."""
    return neutral_words(results) or [word for word, _ in results.words.counts.most_common(NEUTRAL_WORDS)]
