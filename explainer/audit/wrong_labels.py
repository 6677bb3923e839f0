"""Find the errors in which the label, and not the model, may be wrong."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from explainer.runs.results import Results

SURE_PERCENTILE = 10  # of the model's log-odds for a class, where it rightly gives that class
MOST_EVIDENCE, ENOUGH_EVIDENCE = 1.5, 1.0  # in log-odds: from one word, and from the text


@lru_cache(maxsize=1)
def _presence(results: Results) -> Any:
    """(texts, spellings): 1 where a text holds a word."""
    from scipy.sparse import csr_array

    codes, spellings = pd.factorize(results.words.spellings)
    shape = len(results.texts), len(spellings)
    return csr_array((np.ones(len(codes)), (results.words.text_of, codes)), shape=shape).sign()


def are_doubted(
    results: Results,
    wrong: np.ndarray,
    labelled: np.ndarray,
    other: np.ndarray,
    margins: np.ndarray,
    usual_margins: np.ndarray,
) -> np.ndarray:
    """(wrong,) booleans: whether each misclassified text seems to belong to the class that the model gave it.

    `wrong`, `labelled` and `other` are text ids: the errors, all texts with their label, and all texts labelled with
    the class that they were given. `margins` are the errors' log-odds for that class, and `usual_margins` those of the
    texts that rightly get it.

    A shortcut makes a model sure too, so naive Bayes on the words must agree, and in it no one word can outvote
    another.
    """
    if not len(usual_margins):
        return np.zeros(len(wrong), dtype=bool)
    presence = _presence(results)
    in_other, in_labelled = (presence[rows].sum(axis=0) for rows in (other, labelled))
    # Each side counts one text more. On the label's side, that is the text itself.
    share_in_other = (in_other + 1) / max(in_other.sum(), 1)
    share_in_labelled = np.maximum(in_labelled, 1) / max(in_labelled.sum(), 1)
    weights = np.log(share_in_other) - np.log(share_in_labelled)
    weights[in_other + in_labelled <= 1] = 0  # a word of no other text is no evidence
    evidence = presence[wrong] @ np.clip(weights, -MOST_EVIDENCE, MOST_EVIDENCE)
    return (margins >= np.percentile(usual_margins, SURE_PERCENTILE)) & (evidence > ENOUGH_EVIDENCE)
