"""`verify`: concepts go through the measurement that findings do, on more texts, and their verdicts are stored."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from explainer.causal.controls import control_words
from explainer.causal.effects import LEVEL
from explainer.causal.hosts import host_texts
from explainer.causal.interventions import deleting, inserting_concept
from explainer.causal.measuring import Measurement, Protocol, Question, measure_all, verdicts
from explainer.causal.operations import CONTROL_DRAWS, Delete
from explainer.causal.oracles import RunOracle
from explainer.causal.word_warnings import note_warnings, word_warnings
from explainer.core.errors import whole_number
from explainer.core.intervals import mean_interval
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.model.interface import Model, announce_calls
from explainer.runs.ranking import Ranking
from explainer.runs.results import Results

LOOKS = (64, 128)  # texts for every concept, and for the close calls
GROUP = 20  # concepts that are measured and stored together
FEWEST_REMOVALS, MOST_REMOVALS = 8, 32  # texts that a concept is deleted from
REMOVAL_CHARACTERS = 4000  # between those two, as many texts as fit
STAGE = "Verifying concepts"


def concept_question(
    results: Results, concept_id: str, class_id: int, hosts: Sequence[int], neutral_words: Sequence[str]
) -> Question:
    """What a concept does to a class when it is put into these hosts, and when deleted from texts that hold it."""
    holdings = results.concepts.holdings(concept_id)
    holders = stream(results.settings.seed, "removal", concept_id).permutation(np.array(sorted(holdings), dtype=int))
    fitting = np.count_nonzero(np.cumsum([len(results.texts.read[text]) for text in holders]) <= REMOVAL_CHARACTERS)
    holders = holders[: np.clip(fitting, FEWEST_REMOVALS, MOST_REMOVALS)]
    removal = Question(deleting(Delete(holdings.__getitem__)), class_id, holders.tolist())
    intervention = inserting_concept(results.concepts.table["words"][concept_id], neutral_words)
    return Question(intervention, class_id, hosts, removal)


def verify(
    results: Results, model: Model, rankings: Sequence[Ranking], top: int | None, report: Report
) -> pd.DataFrame:
    """Give the (top) concepts of these rankings a verdict, best first, and return them. What is stored is kept."""
    top = None if top is None else whole_number("The number of concepts", top)
    by_class = [[(concept_id, ranking.class_id) for concept_id in ranking.table.index[:top]] for ranking in rankings]
    asked = [pair for turn in zip_longest(*by_class) for pair in turn if pair]  # the classes take turns
    settled = set(results.verdicts.index[results.verdicts["verdict"].notna()])
    if pending := [pair for pair in asked if pair not in settled]:
        _test(results, model, pending, lambda done: report(STAGE, len(asked) - len(pending) + done, len(asked)))
    return verdicts_table(results, [pair for pairs in by_class for pair in pairs])


def _test(results: Results, model: Model, pairs: Sequence[tuple[str, int]], advance: Callable[[int], None]) -> None:
    """Measure (concept, class) pairs, and store each group's verdicts. `advance` hears how many are stored so far."""
    hosts, neutral_words, stored = host_texts(results, "A verdict"), control_words(results), 0
    calls = (len(pairs) + CONTROL_DRAWS + 1) * min(len(hosts), LOOKS[-1]) + 2 * len(pairs) * MOST_REMOVALS
    announce_calls(results.task, calls, "for these verdicts")
    # A job gives way to live work at each report, so there is one for every batch.
    oracle = RunOracle(results, model, lambda *_: advance(stored), announced=True)
    while group := pairs[stored : stored + GROUP]:
        advance(stored)
        concept_ids = [results.concepts.find(concept_id) for concept_id, _ in group]  # one may have been removed
        note_warnings(results, concept_ids, model)
        questions = [concept_question(results, *pair, hosts, neutral_words) for pair in group]
        measurements = measure_all(oracle, questions, Protocol(LOOKS, STAGE, results.texts.effect_unit))
        results.extras.set_verdicts([*map(_verdict_row, concept_ids, measurements, verdicts(measurements))])
        stored += len(group)
    advance(stored)


def _verdict_row(concept_id: str, measurement: Measurement, verdict: str) -> dict[str, Any]:
    effect = measurement.effect
    # One draw of neutral words against the other shows what an edit without any effect can seem to do.
    first_draw, second_draw = effect.control[:, :, effect.class_id].T
    figures = {
        **dict(zip(("low", "high"), effect.interval(), strict=True)),
        **dict(zip(("random_low", "random_high"), mean_interval(first_draw - second_draw, LEVEL), strict=True)),
        "effect": effect.mean,
        "texts": len(measurement.text_ids),
        "removal_effect": measurement.removal.from_the_start.mean if measurement.removal else np.nan,
    }
    return {"concept_id": concept_id, "class_id": effect.class_id, "verdict": verdict, **figures}


def verdicts_table(results: Results, pairs: Sequence[tuple[str, int]] | None = None) -> pd.DataFrame:
    """The stored verdicts of these (concept, class) pairs, or of all that are tested."""
    stored = results.verdicts
    if pairs is not None:
        stored = stored.loc[[(results.concepts.find(concept_id), class_id) for concept_id, class_id in pairs]]
    stored = stored.reset_index()
    table = results.concepts.table.loc[stored.pop("concept_id"), ["id", "name"]].reset_index(drop=True)
    table["class"] = [results.classes[class_id] for class_id in stored.pop("class_id")]
    return table.join(stored).assign(warnings=word_warnings(results, table["id"]))
