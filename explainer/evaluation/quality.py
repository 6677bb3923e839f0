"""Can these concepts be trusted? The three answers for a class, of which the slow ones are stored."""

from typing import Any

import pandas as pd

from explainer.core.progress import Report
from explainer.evaluation.coherence import coherence
from explainer.evaluation.faithfulness import agreement, by_threshold, tested
from explainer.evaluation.separation import separation
from explainer.evaluation.wordnet import find_wordnet
from explainer.runs.results import Results


def clustering_of(results: Results, class_id: int) -> dict[str, Any]:
    return results.remembered("clustering", class_id, lambda: separation(results, class_id))


def wordnet_of(results: Results, class_id: int) -> dict[str, Any] | None:
    """None if WordNet is missing."""

    def compute() -> dict[str, Any] | None:
        wordnet = find_wordnet()
        return None if wordnet is None else coherence(results, class_id, wordnet)

    return results.remembered("wordnet", class_id, compute)


def ranking_of(results: Results, class_id: int) -> dict[str, Any]:
    return {"tested": tested(results, class_id), "thresholds": by_threshold(results, class_id).to_dict("records")}


# Each answer's function, and the key of its rows.
_PARTS = {
    "clustering": (clustering_of, "cuts"),
    "wordnet": (wordnet_of, "concepts"),
    "faithfulness": (ranking_of, "thresholds"),
}


def assess(results: Results, report: Report) -> list[dict[str, Any]]:
    """One entry for each class that has concepts. docs/reference.md describes the keys."""
    found = []
    with results.file.kept_open(), results.remembering_together():
        for done, class_id in enumerate(results.concepts.class_ids):
            report("Measuring quality", done, len(results.concepts.class_ids))
            answers = {part: measure(results, class_id) for part, (measure, _) in _PARTS.items()}
            found.append({"class": results.classes[class_id], **answers, "agreement": agreement(results, class_id)})
    return found


def is_ready(results: Results, class_id: int, part: str) -> bool:
    """Whether this answer can be given without slow work."""
    return part == "faithfulness" or results.extras.measure(part, class_id) is not None


def part_table(results: Results, class_id: int, part: str) -> pd.DataFrame:
    """The rows of one of a class's three answers."""
    measure, rows = _PARTS[part]
    return pd.DataFrame((measure(results, class_id) or {}).get(rows, []))
