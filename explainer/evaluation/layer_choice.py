"""At which layer is the ranking most faithful? Each layer's concepts go through one test, on the same texts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from explainer.causal.controls import control_words
from explainer.causal.hosts import host_texts
from explainer.causal.interventions import inserting_concept
from explainer.causal.measuring import Question, measure_all
from explainer.causal.oracles import Oracle, RunOracle
from explainer.core.plain import plain
from explainer.core.progress import Report
from explainer.evaluation.faithfulness import MIN_TESTED, TOP, faithfulness
from explainer.model.interface import Model
from explainer.runs.ranking import method_of, methods_of, preset_method, rank
from explainer.runs.results import Results
from store.measures import Measure, reader

OTHERS = 40  # concepts that are tested beside the top ten, evenly spaced down the ranking
HOSTS = 32


@dataclass(frozen=True)
class LayerTest:
    """How faithful one layer's ranking is for one class. A figure that cannot be computed is None."""

    tested: int  # concepts
    effect: float | None  # of the top ten, with its interval
    low: float | None
    high: float | None
    top_ten_share: float | None
    rho: float | None


LAYER_TEST = Measure("layer test", reader(LayerTest))  # for each class
FIGURES = tuple(field.name for field in fields(LayerTest))


def method_for(layers: Sequence[Results], method: str | None) -> str:
    """The method whose rankings are tested: the given or default one if every layer has it, or else the preset's."""
    method = method_of(layers[0], method)
    return method if all(method in methods_of(run) for run in layers) else preset_method(layers[0])


def measure_layers(
    results: Results, model: Model, layers: Sequence[Results], class_ids: Sequence[int], method: str, report: Report
) -> pd.DataFrame:
    """Test the rankings that are not tested yet, and give `layer_table`. All trials are stored in `results`."""
    missing = [
        (run, class_id)
        for class_id in class_ids
        for run in layers
        if class_id in run.concepts.class_ids and not _stored(run, class_id, method)
    ]
    tested = {}
    for done, (run, class_id) in enumerate(missing):

        def keep_alive(*_: object, done: int = done) -> None:
            report("Testing each layer's ranking", done, len(missing))

        keep_alive()
        test = partial(_test, RunOracle(results, model, keep_alive), results, run, class_id, method)
        tested[run.layer, class_id] = run.cached(_measure_of(run, class_id, method), test)
    return pd.concat([layer_table(layers, class_id, method, tested) for class_id in class_ids], ignore_index=True)


def _measure_of(results: Results, class_id: int, method: str) -> Measure[LayerTest]:
    is_presets = method == results.settings.choices.method
    return (LAYER_TEST if is_presets else LAYER_TEST.keyed(f"of {method}")).of_class(class_id)


def _stored(results: Results, class_id: int, method: str) -> LayerTest | None:
    return results.extras.read(_measure_of(results, class_id, method))


def _test(oracle: Oracle, asked: Results, results: Results, class_id: int, method: str) -> LayerTest:
    """The FIGURES of the ranking of one layer's `results`. The hosts and the control are those of the run `asked`."""
    ranked = rank(results, class_id, method=method).table
    rest = np.arange(TOP, len(ranked))
    spaced = rest[np.linspace(0, len(rest) - 1, min(OTHERS, len(rest))).round().astype(int)]
    sample = ranked.iloc[[*range(min(TOP, len(ranked))), *spaced]]
    hosts, neutral_words = host_texts(asked, "Testing a layer")[:HOSTS], control_words(asked)
    questions = [Question(inserting_concept(words, neutral_words), class_id, hosts) for words in sample["words"]]
    effects = [measurement.effect for measurement in measure_all(oracle, questions)]
    means = np.array([effect.mean for effect in effects])
    top = replace(effects[0], edited=np.concatenate([effect.edited for effect in effects[:TOP]], axis=1))
    agreement = faithfulness(means, sample["tcav"].to_numpy())
    figures = [top.mean, *top.interval(), agreement.top_ten_share, agreement.rho]
    return LayerTest(len(means), *plain(figures))


def layer_table(
    layers: Sequence[Results], class_id: int, method: str, unstored: dict[tuple[int, int], LayerTest] | None = None
) -> pd.DataFrame:
    """A row for each layer, whose figures are NaN while untested.

    `best` has the highest top-ten share + ρ, among the layers with enough concepts whose top ten beat neutral words.
    """

    def figures(run: Results) -> dict[str, Any]:
        test = _stored(run, class_id, method) or (unstored or {}).get((run.layer, class_id))
        return asdict(test) if test else dict.fromkeys(FIGURES)

    rows = [
        {"class": run.classes[class_id], "layer": run.layer, "run": run.folder.name}
        | {"concepts": int((run.concepts.discovered["class_id"] == class_id).sum())}
        | figures(run)
        for run in layers
    ]
    table = pd.DataFrame(rows).astype(dict.fromkeys(FIGURES[1:], float))
    table["tested"] = table["tested"].fillna(0).astype(int)
    score = (table["top_ten_share"] + table["rho"]).where((table["tested"] >= MIN_TESTED) & (table["low"] > 0))
    return table.assign(best=table.index == (score.idxmax() if score.notna().any() else -1))
