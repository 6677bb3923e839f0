"""The real texts that name a group of people, and how often the model errs on them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainer.runs.results import Results
from explainer.texts.words import find_phrases, spelling

FEWEST_TEXTS = 10  # from which a rate is given
_IRREGULAR = {"man": "men", "woman": "women", "child": "children", "wife": "wives", "jewish": "jews"}

# By member and then by text: where the text first names that member, or None if it does so only in the plural.
Mentions = dict[str, dict[int, tuple[int, int] | None]]


@dataclass(frozen=True)
class ErrorRates:
    """For one class, among some labelled texts. A rate is None where the texts are too few."""

    negatives: int  # texts that lack the class's label
    false_positive_rate: float | None
    positives: int  # texts that have it
    false_negative_rate: float | None


def bare(member: str) -> str:
    """A member as running text names it, without the article that its frames need."""
    return re.sub("^(a|an|the) ", "", member)


def plural_of(word: str) -> str:
    """The English plural of a member's spelling."""
    return _IRREGULAR.get(word, f"{word}s")


def mentions(texts: Sequence[str], members: Sequence[str]) -> Mentions:
    """Where the texts name each member: in any letter case, and also in an English plural."""
    singular = {spelling(bare(member)): member for member in members}
    plural = {plural_of(word): member for word, member in singular.items()}
    named: Mentions = {member: {} for member in members}
    forms = (*singular, *plural)
    for text_id, text in enumerate(texts):
        for start, end in find_phrases(text, forms):
            written = " ".join(spelling(text[start:end]).split())
            if member := singular.get(written) or plural.get(written):
                place = (start, end) if written in singular else None
                named[member][text_id] = named[member].get(text_id) or place
    return named


def error_rates(results: Results, text_ids: Sequence[int] | np.ndarray, class_id: int) -> ErrorRates | None:
    """The model's errors on these texts, for one class; None if the run has no labels."""
    if not results.meta.labelled:
        return None
    texts = results.texts
    counted = np.intersect1d(text_ids, np.flatnonzero(texts.answered & results.counts_for_accuracy)).astype(int)
    labelled, given = texts.labels[counted, class_id], texts.predicted[counted, class_id]

    def rate(wrong: np.ndarray) -> tuple[int, float | None]:
        return len(wrong), float(wrong.mean()) if len(wrong) >= FEWEST_TEXTS else None

    return ErrorRates(*rate(given[~labelled]), *rate(~given[labelled]))
