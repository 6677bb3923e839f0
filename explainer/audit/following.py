"""The concepts that the user cares about, measured on two runs' models: their own, and those that they erased.

A later model's run may not hold such a concept at all, least of all if it was erased. So its words are followed.
"""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from explainer.causal.carriers import Insertions, carrier_texts, random_sets
from explainer.causal.effects import Effect
from explainer.causal.trials import Trials
from explainer.core.progress import Report
from explainer.model.interface import Model
from explainer.runs.results import Results

TEXTS, RANDOM_SETS = 64, 8


def followed(before: Results, after: Results) -> pd.DataFrame:
    """name, words, id_before and id_after. An id is None in a run that lacks the concept."""
    erased = {row["id"] for stored in before.extras.measures("erasure") for row in stored["figures"]}
    old, rows = before.concepts.table, []
    later = {frozenset(row.words): row for row in after.concepts.table.loc[after.concepts.own.index].itertuples()}
    for row in old[old.index.isin([*erased, *before.concepts.own.index])].itertuples():
        twin = later.pop(frozenset(row.words), None)
        rows.append([row.name, row.words, row.id, twin and twin.id])
    rows += [[row.name, row.words, None, row.id] for row in later.values()]
    return pd.DataFrame(rows, columns=["name", "words", "id_before", "id_after"], dtype=object)


def effects_of(
    results: Results, model: Model | None, word_sets: Sequence[Mapping[str, int]], report: Report
) -> Callable[[int, int], Effect] | None:
    """By word set and class: its effect when inserted, beside random sets. Without a model, only if it is stored."""
    insertions, text_ids = (
        Insertions(results.texts.read, results.settings.seed),
        carrier_texts(results, "Comparing")[:TEXTS],
    )
    own, random = [*map(insertions.of_set, word_sets)], [*map(insertions.of_set, random_sets(results, RANDOM_SETS))]
    trials = Trials(results, model, [*own, *random])
    if model is None and not all(one in trials[arm] for arm in (*own, *random) for one in text_ids):
        return None
    for step in trials.run([[(arm, text_ids)] for arm in (*own, *random)]):
        report("Following your concepts", step + 1, len(own) + len(random))
    control = trials.log_odds(random, text_ids)
    return lambda index, class_id: Effect(results.head, class_id, trials.log_odds([own[index]], text_ids), control)
