"""Can these concepts be trusted? Three parts answer that for a class: clustering, WordNet and faithfulness."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from explainer.core.progress import Report
from explainer.evaluation.coherence import Coherence, coherence
from explainer.evaluation.faithfulness import agreement, by_threshold, tested
from explainer.evaluation.separation import Separation, separation
from explainer.evaluation.wordnet import find_wordnet
from explainer.runs.results import Results
from store.measures import Measure, reader

# The two slow parts are stored, for each class.
CLUSTERING = Measure("clustering", reader(Separation))
WORDNET: Measure[Coherence | None] = Measure("wordnet", reader(Coherence))


def clustering_of(results: Results, class_id: int) -> Separation:
    return results.cached(CLUSTERING.of_class(class_id), lambda: separation(results, class_id))


def wordnet_of(results: Results, class_id: int) -> Coherence | None:
    """How related the words of a class's concepts are in WordNet. None if WordNet is missing."""

    def compute() -> Coherence | None:
        wordnet = find_wordnet()
        return None if wordnet is None else coherence(results, class_id, wordnet)

    return results.cached(WORDNET.of_class(class_id), compute)


def ranking_of(results: Results, class_id: int) -> dict[str, Any]:
    return {"tested": tested(results, class_id), "thresholds": by_threshold(results, class_id).to_dict("records")}


# For each part: the function that gives it, and the key of its rows.
_PARTS: dict[str, tuple[Callable[[Results, int], Mapping[str, Any] | None], str]] = {
    "clustering": (clustering_of, "cuts"),
    "wordnet": (wordnet_of, "concepts"),
    "faithfulness": (ranking_of, "thresholds"),
}


def assess(results: Results, report: Report) -> list[dict[str, Any]]:
    """One entry for each class that has concepts. docs/reference.md describes the keys."""
    entries = []
    with results.file.kept_open(), results.caching_together():
        for done, class_id in enumerate(results.concepts.class_ids):
            report("Measuring quality", done, len(results.concepts.class_ids))
            parts = {part: compute(results, class_id) for part, (compute, _) in _PARTS.items()}
            entries.append({"class": results.classes[class_id], **parts, "agreement": agreement(results, class_id)})
    return entries


def is_ready(results: Results, class_id: int, part: str) -> bool:
    """Whether a part can be given for this class without slow work."""
    measure: Measure[Any] = CLUSTERING if part == "clustering" else WORDNET
    return part == "faithfulness" or results.extras.read(measure.of_class(class_id)) is not None


def part_table(results: Results, class_id: int, part: str) -> pd.DataFrame:
    """The rows of one of a class's three parts."""
    compute, rows = _PARTS[part]
    return pd.DataFrame((compute(results, class_id) or {}).get(rows, []))
