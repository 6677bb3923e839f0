"""Words that a model's own embeddings hold to be like some given ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from explainer.core.vectors import unit
from explainer.texts.words import spelling

MOST_TOKENS = 50_000  # vocabularies list their commoner tokens first
COMPARED = 30
NEAREST = 3  # a candidate is judged by the given words that it is most like, since a set may have several sides


def nearest_words(tokenizer: Any, table: np.ndarray, words: Sequence[str], most: int) -> list[str]:
    """For words with the commonest first, among the vocabulary's whole words. `table` is (tokens, width)."""
    known, words = words, words[:COMPARED]
    pieces = tokenizer.batch_decode([[token] for token in range(min(len(tokenizer), len(table), MOST_TOKENS))])
    candidates = sorted({piece.strip() for piece in pieces if piece.strip().isalpha()})
    encoded = tokenizer([f" {word}" for word in (*words, *candidates)], add_special_tokens=False)["input_ids"]
    centre, unknown = table.mean(axis=0), tokenizer.unk_token_id
    given = [table[ids].mean(axis=0) - centre for ids in encoded[: len(words)] if ids and unknown not in ids]
    # A word in several pieces would be close to whatever shares one of them.
    whole = [(word, ids[0]) for word, ids in zip(candidates, encoded[len(words) :], strict=True) if len(ids) == 1]
    whole = [(word, token) for word, token in whole if token != unknown]
    if not given or not whole:
        return []
    similarity = unit(table[[token for _, token in whole]] - centre) @ unit(np.array(given)).T
    found: dict[str, str] = dict.fromkeys(map(spelling, known), "")
    for index in np.argsort(-np.sort(similarity, axis=1)[:, -NEAREST:].mean(axis=1), kind="stable"):
        found.setdefault(spelling(whole[index][0]), whole[index][0])
    return [word for word in found.values() if word][:most]
