"""The user's own concepts under the `measured` method: on the texts, and beside the neutral words, of the others."""

import numpy as np

from explainer.causal.carriers import CARRIER_WORDS, INSERTED_WORDS
from explainer.causal.trials import Answers, Trials
from explainer.findings.arms import Arms
from explainer.findings.screening import BOUNDARY_TEXTS, SHORT_WORDS
from explainer.model.interface import Model
from explainer.runs.differences import STORED_AS
from explainer.runs.results import Results
from store.extras import NO_CLASS


def measure_own_concepts(results: Results, model: Model) -> None:
    if not results.is_measured:
        return
    short, ordinary = (Arms(results.texts.read, results.settings.seed, n) for n in (SHORT_WORDS, CARRIER_WORDS))
    by_class = {k: one for k in range(len(results.classes)) if (one := results.differences(k))}
    answers: Answers = {}
    for concept_id, words in results.concepts.own["words"].items():
        first, later = (arms.putting(words, INSERTED_WORDS) for arms in (short, ordinary))
        trials, changes = Trials(results, model, [first, later], answers), {}
        steps = [
            [(first, one.text_ids[:BOUNDARY_TEXTS]), (later, one.text_ids[BOUNDARY_TEXTS:])]
            for one in by_class.values()
        ]
        list(trials.run(steps))
        for (class_id, one), step in zip(by_class.items(), steps, strict=True):
            log_odds = np.concatenate([trials.log_odds([arm], texts)[:, 0, class_id] for arm, texts in step])
            changes[class_id] = np.nan_to_num(log_odds - np.mean(one.neutral, axis=1)).tolist()
        results.extras.set_measure(f"{STORED_AS} {concept_id}", NO_CLASS, {"id": concept_id, "changes": changes})
