"""The study's measurements on one run, each as values that JSON can hold."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from explainer.causal.ablation import design_ablation
from explainer.causal.experiments import Experiment
from explainer.causal.injection import design_injection
from explainer.concepts.clustering import link
from explainer.concepts.discovery import directions
from explainer.core.intervals import mean_interval, paired_interval
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.evaluation.coherence import MEASURES
from explainer.evaluation.quality import clustering_of, wordnet_of
from explainer.run import Run
from explainer.runs.ranking import preset_method, rank
from explainer.runs.results import Results

PAPER_THRESHOLD = 1e-12
HIGH, LOW = 0.9, 0.1  # the paper's section 4.5
SHOWN = 15  # concepts in each of its figures 5 and 6
RESAMPLES = 200
GROWTH_WORDS = (4_000, 16_000)


def raised_threshold(results: Results, class_id: int) -> float:
    """The threshold that the study compares with 0: the paper's under its preset, and otherwise our default."""
    if results.settings.preset == "paper":
        return PAPER_THRESHOLD
    return results.scores(class_id, preset_method(results)).default_threshold


def quality(results: Results, class_id: int, report: Report) -> dict[str, Any]:
    """A class's clustering quality and WordNet coherence (the paper's sections 4.4.1 and 4.4.2).

    The WordNet means are over concepts, with their 95% intervals.
    """
    report("Measuring quality", 0, 1)
    wordnet, means = wordnet_of(results, class_id), {}
    concepts = wordnet["concepts"] if wordnet else []
    for name in MEASURES:
        values = np.array([row[name] for row in concepts if row[name] is not None])
        if len(values) > 1:
            means[name] = [float(values.mean()), *mean_interval(values, 0.95)]
    return {"clustering": clustering_of(results, class_id), "wordnet": means}


def count_interval(pushed: np.ndarray, is_counted: Callable[[np.ndarray], np.ndarray]) -> list[int]:
    """[count, low, high]: how many concepts have a TCAV score that `is_counted`, with a 95% bootstrap interval.

    `pushed` has (texts, concepts) booleans: whether the sensitivity exceeds the threshold. Texts are resampled.
    """
    draws = stream(0, "resampled texts").multinomial(len(pushed), [1 / len(pushed)] * len(pushed), RESAMPLES)
    resampled = is_counted(draws @ pushed.astype(float) / len(pushed)).sum(axis=1)
    return [
        int(is_counted(pushed.mean(axis=0)).sum()),
        *np.percentile(resampled, [2.5, 97.5]).round().astype(int).tolist(),
    ]


def scores(results: Results, class_id: int, threshold: float, report: Report) -> dict[str, Any]:
    """Count the high and the polarised TCAV scores (section 4.5), and list the concepts of figures 5 and 6."""
    report("Scoring concepts", 0, 1)
    ranking = rank(results, class_id, threshold=threshold, method=preset_method(results))
    report("Resampling texts", 0, 1)
    table = ranking.table
    columns = results.concepts.table.index.get_indexer(table.index)
    pushed = results.scores(class_id, ranking.method).concepts[:, columns] > np.float64(threshold)
    shown = table[["id", "name", "tcav", "words"]]
    return {
        "threshold": threshold,
        "concepts": len(table),
        "high": count_interval(pushed, lambda tcav: tcav > HIGH),
        "polarised": count_interval(pushed, lambda tcav: (tcav > HIGH) | (tcav < LOW)),
        "highest": shown[:SHOWN],
        "lowest": shown[SHOWN:][::-1][:SHOWN],
    }


def causal_test(run: Run, class_id: int, kind: str, test_texts: int | None, report: Report) -> dict[str, Any]:
    """Run ablation (table 2) or injection (table 3) at a threshold of 0 and at the raised one.

    "gain" is the further loss under the raised threshold, paired by text and averaged over the amounts. With our
    defaults, the threshold of 0 serves only that comparison, and goes without controls.
    """
    results = run.results
    designer = design_ablation if kind == "ablation" else design_injection
    zero, raised = (
        designer(
            results, rank(results, class_id, threshold=threshold, method=preset_method(results)), max_texts=test_texts
        )
        for threshold in (0.0, raised_threshold(results, class_id))
    )
    if results.settings.preset != "paper":
        zero = replace(zero, conditions=[condition for condition in zero.conditions if condition.name == "top"])
    tables: dict[str, Any] = {}
    outcomes = []
    for name, design in (("zero", zero), ("raised", raised)):
        experiment = Experiment(results, run.model, design)  # made now, so that it finds the trials that the two share
        tables[name] = experiment.finish(report)
        outcomes.append(
            {
                condition.amount: experiment.outcomes(condition)
                for condition in design.conditions
                if condition.name == "top"
            }
        )
    gains = {amount: outcomes[0][amount] - outcomes[1][amount] for amount in outcomes[0]}
    pooled = np.mean(list(gains.values()), axis=0)
    return tables | {"gain": [float(pooled.mean()), *paired_interval(pooled)]}


def clustering_growth(results: Results, class_id: int, report: Report) -> dict[str, Any]:
    """The exponent p in time ∝ wordsᵖ, from timing the clustering at two sizes, for table 1."""
    report("Timing the clustering", 0, 1)
    tree, seconds = results.tree(class_id), []
    word_ids = stream(0, "timed words").permutation(tree.word_ids)[: GROWTH_WORDS[1]]
    sizes = [len(word_ids) * GROWTH_WORDS[0] // GROWTH_WORDS[1], len(word_ids)]
    activations = results.words.activations(word_ids)
    for size in sizes:
        units = directions(activations, np.arange(size), tree.mean)
        start = time.perf_counter()
        link(units)
        seconds.append(time.perf_counter() - start)
    power = float(np.log(seconds[1] / seconds[0]) / np.log(sizes[1] / sizes[0]))
    return {"words": sizes, "power": power, "enough": sizes[1] == GROWTH_WORDS[1]}
