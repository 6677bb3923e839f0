"""The concepts that the user cares about, measured on two runs' models: their own, and those that they erased.

A later model's run may not hold such a concept at all, least of all if it was erased. So its words are followed.
"""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from explainer.causal.controls import control_words
from explainer.causal.effects import Effect
from explainer.causal.hosts import host_texts
from explainer.causal.interventions import inserting_concept
from explainer.causal.measuring import Protocol, Question, measure_all
from explainer.causal.oracles import NotStored, RunOracle
from explainer.core.progress import Report
from explainer.model.interface import Model
from explainer.runs.erasures import ERASURE
from explainer.runs.results import Results

HOSTS = 64


def followed(before: Results, after: Results) -> pd.DataFrame:
    """List the concepts to follow: name, words, id_before and id_after. An id is None in a run that lacks it."""
    erased = {concept_id for erasure in before.extras.read_all(ERASURE) for concept_id in erasure.concept_ids}
    old, rows = before.concepts.table, []
    later = {row.id: row for row in after.concepts.table.loc[after.concepts.own.index].itertuples()}
    for row in old[old.index.isin([*erased, *before.concepts.own.index])].itertuples():
        same_words = [other for other in later.values() if other.words.keys() == row.words.keys()]
        twin = later.pop(max(same_words, key=lambda other: other.name == row.name).id) if same_words else None
        rows.append([row.name, row.words, row.id, twin and twin.id])
    rows += [[row.name, row.words, None, row.id] for row in later.values()]
    return pd.DataFrame(rows, columns=["name", "words", "id_before", "id_after"], dtype=object)


def effects_of(
    results: Results, model: Model | None, word_sets: Sequence[Mapping[str, int]], report: Report
) -> Callable[[int, int], Effect] | None:
    """Return a function from (word set index, class id) to the effect of inserting that set, against neutral words.

    Without a model, return None unless every answer is stored.
    """
    hosts, neutral_words = host_texts(results, "Comparing")[:HOSTS], control_words(results)
    any_class = 0  # the answers hold every class's log-odds
    questions = [Question(inserting_concept(words, neutral_words), any_class, hosts) for words in word_sets]
    try:
        measured = measure_all(RunOracle(results, model, report), questions, Protocol(stage="Following your concepts"))
    except NotStored:
        return None
    return lambda index, class_id: measured[index].on_class(class_id)
