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
    """The threshold that is set against 0: the paper's under its preset, and else our default."""
    if results.settings.preset == "paper":
        return PAPER_THRESHOLD
    return results.scores(class_id, preset_method(results)).default_threshold


def quality(results: Results, class_id: int, report: Report) -> dict[str, Any]:
    """Sections 4.4.1 and 4.4.2. The WordNet means are over concepts, with their 95% intervals."""
    report("Measuring quality", 0, 1)
    wordnet, means = wordnet_of(results, class_id), {}
    concepts = wordnet["concepts"] if wordnet else []
    for name in MEASURES:
        values = np.array([row[name] for row in concepts if row[name] is not None])
        if len(values) > 1:
            means[name] = [float(values.mean()), *mean_interval(values, 0.95)]
    return {"clustering": clustering_of(results, class_id), "wordnet": means}


def count_interval(pushed: np.ndarray, counts: Callable[[np.ndarray], np.ndarray]) -> list[int]:
    """From (texts, concepts) booleans: how many concepts' scores count, and its 95% interval by resampling texts."""
    draws = stream(0, "resampled texts").multinomial(len(pushed), [1 / len(pushed)] * len(pushed), RESAMPLES)
    again = counts(draws @ pushed.astype(float) / len(pushed)).sum(axis=1)
    return [int(counts(pushed.mean(axis=0)).sum()), *np.percentile(again, [2.5, 97.5]).round().astype(int).tolist()]


def scores(results: Results, class_id: int, threshold: float, report: Report) -> dict[str, Any]:
    """Section 4.5, and the concepts of figures 5 and 6."""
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
    """Table 2 or 3 at both thresholds, and for each amount how much more the raised one takes, text by text.

    With our defaults, the threshold of 0 is only there for that comparison, and goes without controls.
    """
    results, designer = run.results, design_ablation if kind == "ablation" else design_injection
    zero, raised = (
        designer(
            results, rank(results, class_id, threshold=threshold, method=preset_method(results)), max_texts=test_texts
        )
        for threshold in (0.0, raised_threshold(results, class_id))
    )
    if results.settings.preset != "paper":
        zero = replace(zero, conditions=[one for one in zero.conditions if one.name == "top"])
    found: dict[str, Any] = {}
    outcomes = []
    for name, design in (("zero", zero), ("raised", raised)):
        experiment = Experiment(results, run.model, design)  # made now, so that it finds the trials that the two share
        found[name] = experiment.finish(report)
        outcomes.append({one.amount: experiment.outcomes(one) for one in design.conditions if one.name == "top"})
    gains = {amount: outcomes[0][amount] - outcomes[1][amount] for amount in outcomes[0]}
    pooled = np.mean(list(gains.values()), axis=0)
    return found | {"gain": [float(pooled.mean()), *paired_interval(pooled)]}


def clustering_growth(results: Results, class_id: int, report: Report) -> dict[str, Any]:
    """The power of the number of words with which clustering's time grows, for table 1."""
    report("Timing the clustering", 0, 1)
    tree, seconds = results.tree(class_id), []
    word_ids = stream(0, "timed words").permutation(tree.word_ids)[: GROWTH_WORDS[1]]
    sizes = [len(word_ids) * GROWTH_WORDS[0] // GROWTH_WORDS[1], len(word_ids)]
    activations = results.words.activations(word_ids)
    for size in sizes:
        units, start = directions(activations, np.arange(size), tree.mean), time.perf_counter()
        link(units)
        seconds.append(time.perf_counter() - start)
    power = float(np.log(seconds[1] / seconds[0]) / np.log(sizes[1] / sizes[0]))
    return {"words": sizes, "power": power, "enough": sizes[1] == GROWTH_WORDS[1]}
