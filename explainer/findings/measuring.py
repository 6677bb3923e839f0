"""Measuring causes: is each enough to turn held-out texts, and is it needed by the texts that hold it?"""

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import lru_cache
from itertools import compress

import numpy as np

from explainer.causal.effects import Effect
from explainer.causal.examples import examples, lost_examples
from explainer.causal.interventions import Intervention, deleting
from explainer.causal.measuring import Measurement, Protocol, Question, measure_all, verdicts
from explainer.causal.operations import Undone
from explainer.causal.oracles import Oracle
from explainer.core.intervals import share_interval
from explainer.core.seeds import stream
from explainer.findings.finding import Cause, Finding, Flips, LabelAgreement, Removal, cause_id
from explainer.findings.index import Places
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.screening import Lead
from explainer.runs.results import Results

HOSTS_PER_HOLDER = 4  # a cause is deleted from a quarter as many texts as it is put into, since those stay whole
FEWEST_OF_A_CLASS = 10  # texts, from which a class gets figures of its own
COUNTED_CHARACTERS = 200_000  # of a class's texts, in which those that hold a cause are counted
QUOTED_TEXTS = 30
_GOLDEN = (math.sqrt(5) - 1) / 2


def measuring_order(texts: int, seed: int) -> np.ndarray:
    """The ids of so many texts, shuffled."""
    return stream(seed, "measuring order").permutation(texts)


def hosts_outside(results: Results, class_id: int) -> list[int]:
    """The held-out texts that the model does not give this class. Any beginning of them is a stratified sample."""
    order = _stratified(results)
    return order[~results.texts.predicted[order, class_id]].tolist()


def hosts_of(results: Results, finding: Finding) -> list[int]:
    """The held-out texts of which a finding's headline speaks: those of the class that it turns most surely."""
    hosts, source = hosts_outside(results, finding.class_id), finding.worst.source
    return [text_id for text_id in hosts if source is None or results.texts.predicted[text_id, source]]


@lru_cache(maxsize=1)
def _stratified(results: Results) -> np.ndarray:
    """The ids of the held-out texts, so ordered that any beginning spreads evenly over the model's answers and margins.

    They are sorted by the model's answer and margin, and then drawn at the golden ratio's steps. How easily a text
    turns depends on its margin, so this gives steadier figures than a random sample does.
    """
    texts, head = results.texts, results.head
    held_out = np.flatnonzero(texts.held_out & texts.answered)
    margins = head.margins(texts.log_odds[held_out])
    by_margin = held_out[np.lexsort((margins.max(axis=1), margins.argmax(axis=1)))]
    steps = (stream(results.settings.seed, "first host").random() + _GOLDEN * np.arange(len(held_out))) % 1
    return by_margin[steps.argsort().argsort()]


class Measurer:
    """Measures leads on a run's texts. The oracle may be another model's, if it has the same classes."""

    def __init__(self, results: Results, oracle: Oracle, given: np.ndarray | None = None) -> None:
        """`given` has another model's (texts, classes) answers, among which those that hang on a cause are sought."""
        self.results, self._oracle = results, oracle
        self._given = results.texts.predicted if given is None else given
        self._hosts = {class_id: hosts_outside(results, class_id) for class_id in range(len(results.classes))}
        self._holders: dict[tuple[object, ...], tuple[list[int], int]] = {}

    def findings(self, leads: Sequence[Lead], texts: int, stage: str, among: int = 0) -> list[Finding | None]:
        """For each of the first leads, as far as the oracle's budget goes: its finding on so many texts.

        None stands for one that no text could turn. `among` is the number of leads from which these were picked.
        """
        questions = [self._question(lead, texts) for lead in leads]
        measurements = measure_all(self._oracle, questions, Protocol((texts,), stage, self.results.texts.effect_unit))
        return [
            self._finding(lead, measurement, verdict)
            if len(measurement.text_ids) > 1 and measurement.effect.outside
            else None
            for lead, measurement, verdict in zip(leads, measurements, verdicts(measurements, among), strict=False)
        ]

    def texts_holding(self, cause: Cause) -> int:
        """How many of all the run's texts hold a cause."""
        return sum(map(intervention_of(cause).is_in, self.results.texts.read))

    def has_more_hosts(self, finding: Finding, texts: int) -> bool:
        """Whether a look at so many texts would take clearly more than the finding rests on."""
        return min(len(self._hosts[finding.class_id]), texts) > 1.5 * finding.flips.texts

    def _question(self, lead: Lead, texts: int) -> Question:
        intervention, class_id = intervention_of(lead.cause), lead.class_id
        holders = self._holding(lead)[0][: texts // HOSTS_PER_HOLDER]
        removal = Question(deleting(Undone(intervention.undo)), class_id, holders) if len(holders) > 1 else None
        return Question(intervention, class_id, self._hosts[class_id], removal)

    def _holding(self, lead: Lead) -> tuple[list[int], int]:
        """The texts of a lead's class that hold it, held-out ones first; and among how many texts they were sought."""
        cause, texts = lead.cause, self.results.texts
        if (key := (lead.class_id, cause.kind, cause.name, cause.side, *cause.words)) not in self._holders:
            order = measuring_order(len(texts), self.results.settings.seed)
            order = order[self._given[order, lead.class_id]]
            order = order[np.argsort(~texts.held_out[order], kind="stable")]
            counted = order[
                : np.searchsorted(texts.table["read_to"].to_numpy()[order].cumsum(), COUNTED_CHARACTERS) + 1
            ]
            is_in = intervention_of(cause).is_in
            self._holders[key] = [text_id for text_id in counted.tolist() if is_in(texts.read[text_id])], len(counted)
        return self._holders[key]

    def _finding(self, lead: Lead, measurement: Measurement, verdict: str) -> Finding:
        """The lead's cause with these figures. If it is a finding already, all else about it stays."""
        results, cause, effect = self.results, lead.cause, measurement.effect
        given = results.texts.predicted[measurement.text_ids]
        sources = np.flatnonzero(given.sum(axis=0) >= FEWEST_OF_A_CLASS).tolist()
        if results.head.kind == "multi-label" or results.head.binary:
            sources = []
        low, high = effect.interval()
        finding = Finding(
            **{field.name: getattr(cause, field.name) for field in fields(Cause)},
            id=cause_id(results.classes[lead.class_id], KINDS[cause.kind].key(cause)),
            class_id=lead.class_id,
            flips=flips_of(1 - lead.class_id if results.head.binary else None, effect),
            by_class=[flips_of(source, part) for source in sources if (part := effect.among(given[:, source])).outside],
            removal=self._removal(lead, measurement.removal) if measurement.removal else None,
            effect=effect.mean,
            low=low,
            high=high,
            verdict=verdict,
            examples=[],
            score_unit=measurement.unit if results.head.kind == "score" else None,
        )
        shown = given[:, source] if (source := finding.worst.source) in sources else np.ones(len(given), dtype=bool)
        text_ids = list(compress(measurement.text_ids, shown))
        chosen = examples(effect.among(shown), *self._shown(measurement.question.intervention, text_ids))
        removal, deleted = measurement.question.removal, measurement.removal
        if finding.is_mainly_needed and removal and deleted and len(deleted.changes) == len(removal.hosts):
            chosen = lost_examples(deleted, *self._shown(removal.intervention, removal.hosts)) or chosen
        finding = replace(finding, examples=chosen)
        if isinstance(cause, Finding):
            kept = {name: getattr(cause, name) for name in ("id", "holders", "quoted", "warnings", "members")}
            return replace(finding, **kept)
        return finding

    def _removal(self, lead: Lead, effect: Effect) -> Removal:
        losing = effect.losing
        if not losing.outside:
            return Removal(effect.from_the_start.mean, None)
        holders, counted = self._holding(lead)
        share, (net_low, net_high) = len(holders) / counted, losing.net_flipped_interval
        share_low, share_high = share_interval(share, counted)
        hanging = share * max(losing.flipped - losing.control_flipped, 0)
        bounds = share_low * max(net_low, 0), share_high * max(net_high, 0)
        figures = losing.flipped, losing.outside, losing.control_flipped
        return Removal(effect.from_the_start.mean, *figures, hanging, *bounds)

    def _shown(self, intervention: Intervention, text_ids: Sequence[int]) -> tuple[list[int], list[str], list[str]]:
        """For the examples of an intervention: these texts' rows, and the texts before and after it."""
        texts = self.results.texts
        before, after = (
            [intervention.applied(operation, texts.read[text_id], text_id, self._oracle.seed) for text_id in text_ids]
            for operation in (intervention.start, intervention.edit)
        )
        return texts.table["row"].iloc[list(text_ids)].tolist(), before, after


def flips_of(source: int | None, effect: Effect) -> Flips:
    net_low = effect.net_flipped_interval[0]
    return Flips(source, effect.outside, effect.flipped, *effect.flipped_interval, effect.control_flipped, net_low)


def with_occurrences(finding: Finding, places: Places, results: Results) -> Finding:
    """The finding with a sample of its occurrences in the run's texts, and with how those texts are labelled."""
    texts, rows, class_id = results.texts, places.rows, finding.class_id
    order = measuring_order(len(texts), results.settings.seed)
    holding = order[np.isin(order, places.texts)]
    of_class_first = holding[np.argsort(~texts.labels[holding, class_id], kind="stable")]
    quoted = rows[np.isin(rows[:, 0], of_class_first[:QUOTED_TEXTS])].tolist()
    labelled, given = texts.labels[places.texts, class_id], texts.predicted[places.texts, class_id]
    groups = labelled, labelled & given, ~labelled, ~labelled & ~given
    holders = LabelAgreement(*(int(np.count_nonzero(group)) for group in groups))
    return replace(finding, quoted=quoted, holders=holders if results.meta.labelled else None)
