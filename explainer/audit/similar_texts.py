"""The run's texts that the model sees as most like a given one."""

import numpy as np
import pandas as pd

from explainer.core.vectors import unit
from explainer.runs.results import Results

SHOWN = 5
COMPARED_WORDS = 40_000  # whose activations are read; the texts that share most rare words with the given one go first
COLUMNS = ["row", "text", "label", "predicted", "similarity"]


def similar_texts(results: Results, text: str, spellings: list[str], activations: np.ndarray) -> pd.DataFrame:
    """The nearest other texts, by the cosine of their mean word at the run's layer, less the mean of all words.

    `spellings` and (words, width) `activations` are those of the given text's words.
    """
    words, texts = results.words, results.texts
    if not len(activations) or not len(words):
        return pd.DataFrame(columns=COLUMNS)
    counts = np.bincount(words.text_of, minlength=len(texts))
    shared = words.table.loc[words.table["word"].isin(spellings), ["text_id", "word"]].drop_duplicates()
    rarity = np.log1p(len(texts) / shared.groupby("word", observed=True)["text_id"].transform("size"))
    overlap = np.bincount(shared["text_id"], rarity, len(texts)) / np.sqrt(counts + 1)
    order = np.argsort(-overlap, kind="stable")
    order = order[(counts[order] > 0) & (texts.table["text"].to_numpy()[order] != text)]
    text_ids = np.sort(order[: max(np.searchsorted(counts[order].cumsum(), COMPARED_WORDS), SHOWN)])
    if not len(text_ids):
        return pd.DataFrame(columns=COLUMNS)
    vectors = words.activations(np.flatnonzero(np.isin(words.text_of, text_ids)))[:]
    means = np.add.reduceat(vectors, np.append(0, counts[text_ids].cumsum()[:-1])) / counts[text_ids, None]
    centre, names = vectors.mean(axis=0), np.array(results.classes, dtype=object)
    cosines = unit(means - centre) @ unit(activations.mean(axis=0, keepdims=True) - centre)[0]
    rows: dict[str, list[object]] = {}
    for position in np.argsort(-cosines, kind="stable"):
        text_id = text_ids[position]
        row, other = texts.table.loc[text_id, ["row", "text"]]
        label = ", ".join(names[texts.labels[text_id]]) if results.meta.labelled else None
        rows.setdefault(other, [int(row), other, label, ", ".join(names[texts.predicted[text_id]]), cosines[position]])
        if len(rows) == SHOWN:
            break
    return pd.DataFrame(list(rows.values()), columns=COLUMNS, dtype=object).astype({"similarity": float})
