"""Measuring the leading causes on held-out texts, which had no part in choosing them, and making findings of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainer.causal.examples import Example, examples
from explainer.causal.interventions import Intervention
from explainer.causal.measuring import Measurement, Protocol, Question, measure_all, verdicts
from explainer.causal.operations import Excerpt
from explainer.core.seeds import stream
from explainer.findings.budget import Budget
from explainer.findings.finding import Cause, Finding, LabelAgreement
from explainer.findings.index import Places
from explainer.findings.kinds import KINDS, intervention_of
from explainer.runs.results import Results

LOOKS = (32, 96)  # texts for every cause, and for the close calls
REMOVAL_TEXTS, QUOTED_TEXTS = 10, 30


@dataclass(frozen=True)
class Proposal:
    """A cause that is to be measured, and where the run's texts hold it, if they do."""

    cause: Cause
    places: Places | None = None


def measuring_order(texts: int, seed: int) -> np.ndarray:
    """The ids of so many texts, in the order in which they are taken as hosts."""
    return stream(seed, "measuring order").permutation(texts)


def hosts_outside(results: Results, class_id: int) -> list[int]:
    """The held-out texts that the model does not give this class, in measuring order."""
    return _in_order(results, results.texts.held_out & ~results.texts.predicted[:, class_id]).tolist()


def measure_causes(results: Results, budget: Budget, proposals: Sequence[Proposal], *, settle: bool) -> list[Finding]:
    """A finding for each of the first proposals, as far as the budget goes. To `settle`, close calls get more texts."""
    hosts = {class_id: hosts_outside(results, class_id) for class_id in range(len(results.classes))}
    questions = [_question(results, proposal, hosts[proposal.cause.class_id]) for proposal in proposals]
    protocol = Protocol(LOOKS if settle else LOOKS[:1], "Measuring the leaders", results.texts.effect_unit)
    measurements = measure_all(budget, questions, protocol)
    return [
        _finding(results, proposal, measurement, verdict)
        for proposal, measurement, verdict in zip(proposals, measurements, verdicts(measurements), strict=False)
        if len(measurement.text_ids) > 1 and measurement.effect.outside
    ]


def _in_order(results: Results, wanted: np.ndarray) -> np.ndarray:
    """The ids of the texts that are `wanted` and that the model has answered, in measuring order."""
    order = measuring_order(len(results.texts), results.settings.seed)
    return order[(wanted & results.texts.answered)[order]]


def _holding(results: Results, places: Places) -> np.ndarray:
    """(texts,) booleans: whether each has any of the places."""
    holds = np.zeros(len(results.texts), dtype=bool)
    holds[places.texts] = True
    return holds


def _question(results: Results, proposal: Proposal, hosts: Sequence[int]) -> Question:
    """The cause is also deleted from texts of its class that hold it: held-out ones, as far as there are any."""
    cause, places, removal = proposal.cause, proposal.places, None
    if places is not None:
        holders = _in_order(results, _holding(results, places) & results.texts.predicted[:, cause.class_id])
        holders = holders[np.argsort(~results.texts.held_out[holders], kind="stable")][:REMOVAL_TEXTS]
        deleting = Intervention(Excerpt(places.within, delete=True), Excerpt(places.within), None, cause.host_words)
        removal = Question(deleting, cause.class_id, holders.tolist()) if len(holders) > 1 else None
    return Question(intervention_of(cause), cause.class_id, hosts, removal, KINDS[cause.kind].suspect_by_nature)


def _finding(results: Results, proposal: Proposal, measurement: Measurement, verdict: str) -> Finding:
    effect, removal, places = measurement.effect, measurement.removal, proposal.places
    (low, high), (flipped_low, flipped_high) = effect.interval(), effect.flipped_interval
    return Finding(
        **vars(proposal.cause),
        tested=effect.outside,
        flipped=effect.flipped,
        flipped_low=flipped_low,
        flipped_high=flipped_high,
        random_flipped=effect.control_flipped,
        net_low=effect.net_flipped_interval[0],
        effect=effect.mean,
        low=low,
        high=high,
        verdict=verdict,
        examples=_examples(results, measurement),
        score_unit=measurement.unit if results.head.kind == "score" else None,
        removal_effect=removal.mean if removal else None,
        removal_flipped=None if removal is None or math.isnan(removal.lost) else removal.lost,
        holders=_label_agreement(results, places, effect.class_id) if places and results.meta.labelled else None,
        quoted=_quoted(results, places) if places else [],
    )


def _examples(results: Results, measurement: Measurement) -> list[Example]:
    intervention, texts, text_ids = measurement.question.intervention, results.texts, measurement.text_ids
    before, after = (
        [intervention.applied(operation, texts.read[text_id], text_id, results.settings.seed) for text_id in text_ids]
        for operation in (intervention.start, intervention.edit)
    )
    return examples(measurement.effect, texts.table["row"].iloc[text_ids].tolist(), before, after)


def _quoted(results: Results, places: Places) -> list[list[int]]:
    """(text, start, end) of each occurrence in a sample of the texts that hold it."""
    chosen, rows = _in_order(results, _holding(results, places))[:QUOTED_TEXTS], places.rows
    return rows[np.isin(rows[:, 0], chosen)].tolist()


def _label_agreement(results: Results, places: Places, class_id: int) -> LabelAgreement:
    labelled, given = results.texts.labels[places.texts, class_id], results.texts.predicted[places.texts, class_id]
    groups = labelled, labelled & given, ~labelled, ~labelled & ~given
    return LabelAgreement(*(int(np.count_nonzero(group)) for group in groups))
