"""The fewest words whose deletion changes the model's answer to a text: a counterfactual."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from explainer.model.interface import Model, edited_log_odds
from explainer.texts.edits import Edit, removal
from explainer.texts.words import spans, spelling

TRIED_WORDS = 24  # different ones, each deleted wherever it stands
PAIRED_WORDS = 6  # the strongest, of which every two are deleted together
MOST_DELETED = 12


@dataclass(frozen=True)
class SmallestEdit:
    words: list[str]
    places: list[list[int]]  # each (start, end)
    text: str  # without those words
    predicted: list[str]
    probability: float  # of the class that is explained


def smallest_edit(
    model: Model, text: str, log_odds: np.ndarray, class_id: int, likely_words: Sequence[str]
) -> SmallestEdit | None:
    """The smallest deletion that was found to change the answer; None if none of up to half the words does.

    Words are deleted singly, then in pairs, and then more and more of the strongest. What is not needed is put back.
    Of a long text, only the first `likely_words` are tried.
    """
    places: dict[str, list[tuple[int, int]]] = {}
    for start, end in spans(text):
        places.setdefault(spelling(text[start:end]), []).append((start, end))
    words = list(dict.fromkeys([*(word for word in map(spelling, likely_words) if word in places), *places]))
    words, head = words[:TRIED_WORDS], model.head
    given, most = head.decide(log_odds[None])[0], min(max(len(places) // 2, 1), MOST_DELETED)
    if len(places) < 2:  # a model need not take an empty text
        return None

    def deletion(chosen: Sequence[str]) -> Edit:
        return removal([place for word in chosen for place in places[word]], "delete")

    def answers(choices: Sequence[Sequence[str]]) -> np.ndarray:
        return edited_log_odds(model, [(text, deletion(chosen)) for chosen in choices])

    def sureness(log_odds_after: np.ndarray) -> np.ndarray:
        """(choices,): how far each answer is from changing; below 0 it has changed."""
        margins = head.margins(log_odds_after)
        if head.kind == "multi-label":
            distance = np.where(given, margins, -margins).min(axis=1)
        else:
            distance = margins[:, given].max(axis=1) - margins[:, ~given].max(axis=1)
        return np.nan_to_num(distance, nan=np.inf)

    singly = answers([[word] for word in words])
    ranked = [words[position] for position in np.argsort(sureness(singly), kind="stable")]
    pairs = [*combinations(ranked[:PAIRED_WORDS], 2)] if most > 1 else []
    stages: list[Sequence[Sequence[str]]] = [[ranked[:1]], pairs, *([ranked[:count]] for count in range(3, most + 1))]
    for choices in filter(None, stages):
        if (left := sureness(answers(choices))).min() < 0:
            chosen = list(choices[int(left.argmin())])
            break
    else:
        return None
    for word in chosen[:-1][::-1] if len(chosen) > 2 else ():
        if sureness(answers([fewer := [other for other in chosen if other != word]]))[0] < 0:
            chosen = fewer
    edit, after = deletion(chosen), answers([chosen])
    return SmallestEdit(
        list(dict.fromkeys(text[start:end] for start, end in edit.deleted)),
        [*map(list, edit.deleted)],
        edit.apply(text),
        [name for name, is_given in zip(head.classes, head.decide(after)[0], strict=True) if is_given],
        float(head.output(after[0, class_id], class_id)),
    )
