"""What a corrected model does beside the original, on held-out texts. Repairs and erasures share this proof."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainer.causal.effects import Effect
from explainer.causal.evasion import aimed
from explainer.causal.hosts import held_out_texts
from explainer.causal.interventions import Intervention, without_all
from explainer.causal.measuring import NEAR, Measurement, Question, measure, measure_all
from explainer.causal.oracles import Oracle
from explainer.core.intervals import paired_interval
from explainer.findings.finding import Finding
from explainer.findings.kinds import KINDS, intervention_of
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.texts.words import default_stop_words

FLIP_TEXTS = 150
ACCURACY_TEXTS, FEWEST_TEXTS, ACCURACY_CHARACTERS = 1000, 64, 150_000
_FLIPS = "id name class words texts before before_low before_high after after_low after_high".split()
_FLIPS += "control_before control_after effect_before effect_after hanging_before hanging_after".split()
_COSTS = "measure class clean texts before after low high".split()


def flip_table(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Rows of flips as a table. In one that is `away`, a text flips by losing the class."""
    table = pd.DataFrame([{"away": False, **row} for row in rows], columns=[*_FLIPS, "away"])
    return table.astype(dict.fromkeys(_FLIPS[5:], float) | {"away": bool})


def cost_table(rows: Iterable[Any]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=_COSTS, dtype=object).infer_objects().astype({"class": object})


def on_each_model(
    results: Results, models: Sequence[Model], texts: Sequence[str], questions: Sequence[Question]
) -> list[tuple[Measurement, ...]]:
    """For each question about these texts, its measurement on each of the models. No answer is stored."""
    oracles = (Oracle(model, results.head, texts, results.settings.seed) for model in models)
    return list(zip(*(measure_all(oracle, questions) for oracle in oracles), strict=True))


def flip_row(before: Effect, after: Effect) -> dict[str, float]:
    """The figures of a row of flips, from one edit's effect on the original model and on the corrected one."""
    row: dict[str, float] = {"texts": after.outside}
    for when, effect in (("before", before), ("after", after)):
        low, high = effect.flipped_interval
        row |= {when: effect.flipped, f"{when}_low": low, f"{when}_high": high}
        row |= {f"control_{when}": effect.control_flipped, f"effect_{when}": effect.mean}
    return row


def flipping(oracle: Oracle, finding: Finding, intervention: Intervention, hosts: Sequence[int]) -> Effect:
    """What one of a finding's interventions turns in these hosts. A disguise is aimed at the oracle's own model."""
    class_of = dict.fromkeys(hosts, finding.class_id)
    intervention = aimed(intervention, oracle, class_of, default_stop_words(oracle.texts, usual=False))
    effect = measure(oracle, Question(intervention, finding.class_id, hosts)).effect
    return effect.losing if KINDS[finding.kind].turns_away else effect


def turnable_texts(results: Results, finding: Finding, removed: Sequence[Finding]) -> list[str]:
    """The held-out texts of the class that a finding turns most surely, without the `removed`; shuffled.

    The proof takes the first FLIP_TEXTS of them.
    """
    texts, away = results.texts, KINDS[finding.kind].turns_away
    could_turn = texts.answered & (texts.predicted[:, finding.class_id] == away)
    if finding.worst.source is not None:
        could_turn &= texts.predicted[:, finding.worst.source]
    described = f"{'of' if away else 'outside'} {results.classes[finding.class_id]!r}"
    undone = [*map(intervention_of, removed)]
    return [
        without_all(texts.read[text_id], undone)
        for text_id in held_out_texts(results, could_turn, 2 * FLIP_TEXTS, described)
    ]


def flips(
    results: Results, models: Sequence[Model], finding: Finding, unseen: Sequence[str], removed: Sequence[Finding]
) -> Iterator[dict[str, Any]]:
    """A row of flips for the finding's own words, and one for its `unseen` relatives if it has any.

    `models` are the original and the corrected one. The hosts have first lost whatever they held of the `removed`.
    An identity's row is that of its leading member, unless more is left of another that it names.
    """
    class_name, away = results.classes[finding.class_id], KINDS[finding.kind].turns_away
    hosts = turnable_texts(results, finding, removed)[:FLIP_TEXTS]
    tested = {"own": own_interventions(finding)}
    if unseen:
        tested["unseen"] = [intervention_of(finding, dict.fromkeys(unseen, 1))]
    oracles = [Oracle(model, results.head, hosts, results.settings.seed) for model in models]
    for words, interventions in tested.items():
        known_as = {"id": finding.id, "name": finding.name, "class": class_name, "words": words, "away": away}
        first, *others = (
            flip_row(*(flipping(oracle, finding, intervention, range(len(hosts))) for oracle in oracles))
            for intervention in interventions
        )
        left = [row for row in others if row["after"] > max(row["control_after"] + NEAR, first["after"])]
        yield known_as | max(left, key=lambda row: row["after"], default=first)


def own_interventions(finding: Finding) -> list[Intervention]:
    """What must stop mattering: the finding's intervention or, of an identity, one for each member that it names."""
    if finding.pushes:
        return [intervention_of(finding, {member: 1}) for member in finding.words]
    return [intervention_of(finding)]


def accuracy_texts(results: Results) -> list[int]:
    """As many held-out texts as a model can be asked about in a short time."""
    held_out = held_out_texts(results, results.texts.answered, ACCURACY_TEXTS, "at all")
    characters = np.cumsum([len(results.texts.read[text_id]) for text_id in held_out])
    return held_out[: max(int(np.count_nonzero(characters <= ACCURACY_CHARACTERS)), FEWEST_TEXTS)]


@dataclass(frozen=True)
class Cost:
    """The accuracy, or one class's recall, of the original model and of the corrected one, on the same texts."""

    measure: str  # "accuracy" or "recall"
    class_name: str | None
    clean: bool  # whether the texts are only those that hold nothing of what was corrected
    texts: int
    before: float
    after: float
    low: float  # of after − before, like `high`
    high: float


def costs(
    results: Results, text_ids: Sequence[int], given: np.ndarray, corrected: Sequence[Intervention]
) -> list[Cost]:
    """On the clean texts and then on all, from the corrected model's (texts, classes) decisions for these texts.

    As in the run's own accuracy, a sample's texts are weighted back to the source.
    """
    texts, rows = results.texts, list[Cost]()
    is_clean = np.array([not any(edit.is_in(texts.read[text_id]) for edit in corrected) for text_id in text_ids])
    labels, weights = texts.labels[text_ids], texts.table["weight"].to_numpy()[text_ids]
    decisions = np.array([texts.predicted[text_ids], given])  # (models, texts, classes)
    for clean, among in ((True, is_clean), (False, np.ones_like(is_clean))):
        measures: list[tuple[str | None, np.ndarray, np.ndarray]] = [(None, (decisions == labels).all(axis=2), among)]
        for class_id, name in enumerate(results.classes):
            measures.append((name, decisions[:, :, class_id], among & labels[:, class_id]))
        for class_name, right, counted in measures:
            if counted.any():
                before, after = right[:, counted].astype(float)
                was, now = np.average([before, after], axis=1, weights=weights[counted])
                low, high = paired_interval(after - before, weights[counted])
                rows.append(
                    Cost("recall" if class_name else "accuracy", class_name, clean, len(before), was, now, low, high)
                )
    return rows


def repair_costs(results: Results, given: np.ndarray, findings: Sequence[Finding]) -> pd.DataFrame:
    """`costs` on all held-out texts, from the repaired model's decisions for every text of the run.

    If every text is clean, the rows for all texts would repeat those for the clean ones, and are left out.
    """
    text_ids = np.flatnonzero(results.texts.held_out & results.texts.answered).tolist()
    rows = costs(results, text_ids, given[text_ids], [*map(intervention_of, findings)])
    all_clean = rows[0].clean and rows[0].texts == len(text_ids)
    return cost_table(list(vars(row).values()) for row in rows if row.clean or not all_clean)
