"""`measure`: the one way to find what an intervention does to a model, and whether that is confirmed.

Findings, verdicts, word effects, what-ifs, checks, comparisons and the proofs of repairs and erasures all use it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from explainer.causal.effects import LEVEL, Effect
from explainer.causal.interventions import Intervention
from explainer.causal.oracles import Oracle, Request

DOUBLING = math.log(2)  # of the odds
NEAR = 0.03  # to the control's share flipped, from which a finding counts as gone
LEAST_EFFECT = 0.05  # in log-odds; a steady push that is smaller is no reliance


@dataclass(frozen=True)
class Protocol:
    """On how many texts a question is measured. Each look after the first is only for those that are still close."""

    looks: tuple[int | None, ...] = (None,)  # None takes all the question's hosts
    stage: str = "Trying the edit"  # for the progress of the first look
    unit: float = 1.0  # what counts as 1 in log-odds, where the model gives a score


@dataclass(frozen=True)
class Question:
    """What does this intervention do to this class, in these host texts?"""

    intervention: Intervention
    class_id: int
    hosts: Sequence[int]  # the ids of texts, in the order in which they are taken
    removal: "Question | None" = None  # what deleting the same thing does to real texts that hold it

    def requests(self, texts: int | None) -> list[Request]:
        """For the edit, the control and any start on the first so many hosts; then likewise for the removal."""
        intervention = self.intervention
        operations = filter(None, (intervention.edit, intervention.control, intervention.start))
        own_requests = [Request(operation, intervention.host_words, self.hosts[:texts]) for operation in operations]
        return own_requests + (self.removal.requests(None) if self.removal else [])


@dataclass(frozen=True)
class Measurement:
    """The answer to a question, from those of its hosts for which the model's output was a number."""

    question: Question
    text_ids: list[int]
    effect: Effect
    removal: Effect | None  # None unless at least two texts took it
    unit: float

    def on_class(self, class_id: int) -> Effect:
        """The effect of the same edits on another class."""
        return replace(self.effect, class_id=class_id)

    @cached_property
    def p_value(self) -> float:
        """Of the edit's push towards the class, or else of the loss on removal. Each two-sided test counts one way."""
        from scipy.stats import ttest_1samp, wilcoxon

        effect, removal, least, p_values = self.effect, self.removal, LEAST_EFFECT * self.unit, [1.0]
        if len(self.text_ids) > 1 and effect.interval()[0] > 0 and effect.mean > least:
            p_values.append(wilcoxon(effect.changes).pvalue)  # by ranks, as sure texts hardly move
        if removal is not None and removal.mean < -least:
            p_values.append(ttest_1samp(removal.changes, 0).pvalue if np.ptp(removal.changes) > 1e-4 else 0)
        return float(min(p_values))

    def is_close(self, verdict: str) -> bool:
        """Whether more texts might confirm a large effect."""
        if verdict == "confirmed" or len(self.text_ids) < 2:
            return False
        return self.effect.mean > DOUBLING * self.unit and self.effect.interval()[0] > 0


def measure(oracle: Oracle, question: Question, protocol: Protocol | None = None) -> Measurement:
    """Edit the question's hosts, ask the model, and compare with the control. By default on all hosts at once."""
    (measurement,) = measure_all(oracle, [question], protocol)
    return measurement


def measure_all(oracle: Oracle, questions: Sequence[Question], protocol: Protocol | None = None) -> list[Measurement]:
    """`measure` for questions that share the model's batches. An oracle with a budget may answer only the first ones.

    It is sequential: a question gets no further look once its answer is clear.
    """
    protocol = protocol or Protocol()
    measurements = _look(oracle, questions, protocol.looks[0], protocol.stage, protocol.unit)
    for texts in protocol.looks[1:]:
        close = [row for row, verdict in enumerate(verdicts(measurements)) if measurements[row].is_close(verdict)]
        close.sort(key=lambda row: -measurements[row].effect.mean)  # so that a budget goes to the largest effects
        again = _look(oracle, [questions[row] for row in close], texts, "Settling close calls", protocol.unit)
        for row, measurement in zip(close, again, strict=False):
            measurements[row] = measurement
    return measurements


def verdicts(measurements: Sequence[Measurement], among: int = 0) -> list[str]:
    """For each: "confirmed", "opposite" or "unclear".

    It is confirmed if its edit moves the model towards the class more than its control does, or if its removal moves
    the model away more than its control does. Benjamini and Hochberg's rule allows for how many were measured together,
    or for `among`, if these were picked from so many.
    """
    from scipy.stats import false_discovery_control

    def verdict(measurement: Measurement, adjusted_p: float) -> str:
        if adjusted_p < 1 - LEVEL:
            return "confirmed"
        effect, has_interval = measurement.effect, len(measurement.text_ids) > 1
        pulls_away = has_interval and effect.interval()[1] < 0 and effect.mean < -LEAST_EFFECT * measurement.unit
        return "opposite" if pulls_away else "unclear"

    p_values = [measurement.p_value for measurement in measurements] + [1.0] * (among - len(measurements))
    return [*map(verdict, measurements, false_discovery_control(p_values))]


def _look(
    oracle: Oracle, questions: Sequence[Question], texts: int | None, stage: str, unit: float
) -> list[Measurement]:
    answers, measurements = oracle.ask(stage, [question.requests(texts) for question in questions]), []
    for question, log_odds in zip(questions, answers, strict=False):
        own_count = 2 if question.intervention.start is None else 3
        effect, finite = _effect(oracle, question, log_odds[:own_count])
        removal = _effect(oracle, question.removal, log_odds[own_count:])[0] if question.removal else None
        removal = removal if removal is not None and len(removal.changes) > 1 else None
        text_ids = np.array(question.hosts[:texts], dtype=int)[finite].tolist()
        measurements.append(Measurement(question, text_ids, effect, removal, unit))
    return measurements


def _effect(oracle: Oracle, question: Question, log_odds: Sequence[np.ndarray]) -> tuple[Effect, np.ndarray]:
    """From the answers to a question's own requests; and for each host, whether all of its answers were numbers."""
    finite = np.isfinite(np.concatenate(log_odds, axis=1)).all(axis=(1, 2))
    return Effect(oracle.head, question.class_id, *(answers[finite] for answers in log_odds)), finite
