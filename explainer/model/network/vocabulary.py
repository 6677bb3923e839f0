"""Nearest neighbours of a set of words among a model's input embeddings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from explainer.core.vectors import unit
from explainer.texts.words import spelling

MOST_TOKENS = 50_000  # vocabularies list their commoner tokens first
COMPARED = 30  # of the given words, the first so many count
NEAREST = 3  # a candidate is judged by the given words that it is most like, since a set may have several sides


def nearest_words(tokenizer: Any, table: np.ndarray, words: Sequence[str], limit: int) -> list[str]:
    """Up to `limit` one-token words whose centred embeddings have the highest cosine with those of `words`.

    Give the commonest `words` first. `table` has the (tokens, width) embeddings.
    """
    known, words = words, words[:COMPARED]
    pieces = tokenizer.batch_decode([[token] for token in range(min(len(tokenizer), len(table), MOST_TOKENS))])
    candidates = sorted({piece.strip() for piece in pieces if piece.strip().isalpha()})
    encoded = tokenizer([f" {word}" for word in (*words, *candidates)], add_special_tokens=False)["input_ids"]
    centre, unknown = table.mean(axis=0), tokenizer.unk_token_id
    word_vectors = [table[ids].mean(axis=0) - centre for ids in encoded[: len(words)] if ids and unknown not in ids]
    # A word in several pieces would be close to whatever shares one of them.
    single_tokens = [
        (word, ids[0]) for word, ids in zip(candidates, encoded[len(words) :], strict=True) if len(ids) == 1
    ]
    single_tokens = [(word, token) for word, token in single_tokens if token != unknown]
    if not word_vectors or not single_tokens:
        return []
    similarity = unit(table[[token for _, token in single_tokens]] - centre) @ unit(np.array(word_vectors)).T
    # The given words take their spellings first, with a blank, so that no variant of them is suggested.
    by_spelling: dict[str, str] = dict.fromkeys(map(spelling, known), "")
    for index in np.argsort(-np.sort(similarity, axis=1)[:, -NEAREST:].mean(axis=1), kind="stable"):
        by_spelling.setdefault(spelling(single_tokens[index][0]), single_tokens[index][0])
    return [word for word in by_spelling.values() if word][:limit]
