"""Measure the user's own concepts on the same texts, and against the same neutral words, as the discovered ones."""

import numpy as np

from explainer.causal.hosts import HOST_WORDS, SHORT_WORDS
from explainer.causal.interventions import CONCEPT_WORDS
from explainer.causal.operations import Insert
from explainer.causal.oracles import Request, RunOracle
from explainer.findings.screening import BOUNDARY_TEXTS
from explainer.model.interface import Model
from explainer.runs.differences import OWN_DIFFERENCES, OwnDifferences
from explainer.runs.results import Results


def measure_own_concepts(results: Results, model: Model, *, again: bool = False) -> None:
    """Store what each of the user's concepts does in the texts on which the discovered ones were screened.

    A concept that has such figures keeps them, unless they are measured `again` after a new search.
    """
    if not results.is_measured:
        return
    screened = {
        class_id: differences
        for class_id in range(len(results.classes))
        if (differences := results.differences(class_id))
    }
    oracle = RunOracle(results, model)
    for concept_id, words in results.concepts.own["words"].items():
        if not again and results.extras.read(OWN_DIFFERENCES.keyed(concept_id)) is not None:
            continue
        edit, changes = Insert.of(words, CONCEPT_WORDS), {}
        requests = [
            [
                Request(edit, SHORT_WORDS, differences.text_ids[:BOUNDARY_TEXTS]),
                Request(edit, HOST_WORDS, differences.text_ids[BOUNDARY_TEXTS:]),
            ]
            for differences in screened.values()
        ]
        for (class_id, differences), answers in zip(screened.items(), oracle.ask("", requests), strict=True):
            log_odds = np.concatenate(answers)[:, 0, class_id]
            changes[class_id] = np.nan_to_num(log_odds - np.mean(differences.neutral, axis=1)).tolist()
        results.extras.write(OWN_DIFFERENCES.keyed(concept_id).holding(OwnDifferences(concept_id, changes)))
