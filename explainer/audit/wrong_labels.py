"""Errors in which the label may be what is wrong."""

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
    results: Results, wrong: np.ndarray, labelled: np.ndarray, other: np.ndarray, margins: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """For the texts `wrong`, which are among the texts `labelled`: whether they belong with the texts `other`.

    `margins` are the model's log-odds for that side, and `usual` those where it is rightly given. A shortcut makes a
    model sure too, so naive Bayes on the other texts' words must agree, and in it no one word can outvote another.
    """
    if not len(usual):
        return np.zeros(len(wrong), dtype=bool)
    presence = _presence(results)
    there, here = (presence[rows].sum(axis=0) for rows in (other, labelled))
    # Each side counts one text more. On the label's side, that is the text itself.
    weights = np.log((there + 1) / max(there.sum(), 1)) - np.log(np.maximum(here, 1) / max(here.sum(), 1))
    weights[there + here <= 1] = 0  # a word of no other text is no evidence
    evidence = presence[wrong] @ np.clip(weights, -MOST_EVIDENCE, MOST_EVIDENCE)
    return (margins >= np.percentile(usual, SURE_PERCENTILE)) & (evidence > ENOUGH_EVIDENCE)
