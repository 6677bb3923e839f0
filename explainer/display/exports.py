"""A run's tables for download, as JSON that is exact or as CSV that a spreadsheet does not evaluate."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd

from explainer.core.heads import probability
from explainer.core.plain import plain
from explainer.runs.results import Results

_FORMULA = r"^(?![-+]?\d+(\.\d+)?$)(?=\s*[=+\-@＝＋－＠]|[\t\r])"


def to_json(table: pd.DataFrame) -> bytes:
    return json.dumps(plain(table), ensure_ascii=False, indent=1).encode()


def to_csv(table: pd.DataFrame) -> bytes:
    """CSV with Excel's byte order mark, and an apostrophe before any text that would be taken for a formula."""

    def defused(cell: Any) -> Any:
        text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, dict | list) else cell
        return re.sub(_FORMULA, "'", text) if isinstance(text, str) else text

    safe = table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(defused))
    return safe.rename(columns=defused).to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def defused_cells(table: pd.DataFrame) -> dict[str, int]:
    """How many cells `to_csv` changes, in each column that has any."""
    counts = {
        str(name): sum(isinstance(cell, str) and bool(re.match(_FORMULA, cell)) for cell in column)
        for name, column in table.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    return {name: count for name, count in counts.items() if count}


def of_class(table: pd.DataFrame, class_name: str) -> pd.DataFrame:
    """The table with a first column that names its class, so that several classes' tables can be joined."""
    return table if "class" in table else table.assign(**{"class": class_name})[["class", *table.columns]]


def _keys(results: Results) -> pd.DataFrame:
    """The columns that join each text back to its source: its row, its id if it has one, and the text."""
    keys = results.texts.table[["row", "source_id", "text"]]
    return keys.rename(columns={"source_id": "id"}) if results.meta.data.id_column else keys[["row", "text"]]


def texts_table(results: Results) -> pd.DataFrame:
    """Each text's label, prediction and probabilities, or its score if the model gives one."""
    names = np.array(results.classes, dtype=object)
    table = _keys(results).assign(held_out=results.texts.held_out)
    if results.meta.labelled:
        table["label"] = [", ".join(names[is_class]) for is_class in results.texts.labels]
    table["prediction"] = [", ".join(names[is_class]) for is_class in results.texts.predicted]
    if results.head.kind == "score":
        return table.assign(score=results.head.output(results.texts.log_odds[:, 1], 1))
    return table.join(pd.DataFrame(probability(results.texts.log_odds), columns=[f"p({name})" for name in names]))


def occurrences_table(results: Results) -> pd.DataFrame:
    """Every word of every discovered concept, in its text."""
    word_ids = np.concatenate([np.empty(0, dtype=int), *results.concepts.discovered["members"]])
    owners = results.concepts.table.loc[
        results.concepts.discovered.index.repeat(results.concepts.discovered["size"]), ["id", "name"]
    ]
    words = results.words.table.iloc[word_ids]
    parts = [
        owners.set_axis(["concept_id", "concept"], axis=1),
        words[["word", "start", "end"]].astype({"word": str}),
        _keys(results).iloc[words["text_id"]],
    ]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def texts_by_concepts(results: Results) -> pd.DataFrame:
    """How many of each text's words belong to each concept.

    Words that a class's discovery did not cluster, other classes' among them, go to its nearest concept within reach.
    Otherwise the table would merely repeat the labels.
    """
    concepts, words, ids = results.concepts, results.words, results.concepts.table.index
    counts = np.zeros((len(results.texts), len(ids)), dtype=np.int32)
    for column, concept_id in enumerate(ids):
        for text_id, places in concepts.holdings(concept_id).items():
            counts[text_id, column] = len(places)
    clustered = {class_id: results.tree(class_id).word_ids for class_id in concepts.class_ids}
    for start in range(0, len(words), 20_000):
        word_ids = np.arange(start, min(start + 20_000, len(words)))
        activations = words.activations(word_ids)
        for class_id, clustered_ids in clustered.items():
            others = ~np.isin(word_ids, clustered_ids)
            columns = ids.get_indexer(concepts.membership.of(activations.select(others), [class_id]))
            np.add.at(counts, (words.text_of[word_ids[others]][columns >= 0], columns[columns >= 0]), 1)
    titles = [
        f"{row.id}: {row.name} ({results.found_in(row.class_id) or 'yours'})"
        for row in results.concepts.table.itertuples()
    ]
    return _keys(results).join(pd.DataFrame(counts, columns=titles))
