"""Match a run's findings with those of an earlier model's run, to see what is new and what has changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from explainer.causal.measuring import DOUBLING, LEAST_EFFECT
from explainer.causal.oracles import Oracle, RunOracle
from explainer.core.errors import find_class
from explainer.core.heads import Head
from explainer.core.intervals import difference_interval
from explainer.core.progress import Report
from explainer.findings.finding import Finding, Findings
from explainer.findings.kinds import KINDS
from explainer.findings.measuring import Measurer
from explainer.findings.screening import Lead
from explainer.findings.stored import stored_findings
from explainer.findings.suspects import LOOKS
from explainer.model.interface import Model
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from explainer.texts.words import spelling

SHARED = 0.5  # of one finding's word occurrences, which another must hold to be the same
STRIKING = 0.5  # the lower bound of the net share flipped, from which a search would not have passed it over
MEMBERS_TRIED = 8  # of a suspect's new members, the commonest
STAGE = "Trying the new suspects on the baseline"


def counterpart(finding: Finding, others: Sequence[Finding]) -> Finding | None:
    """Return the finding among `others` with the same cause: by id or, as clusters differ by model, by shared words."""

    def likeness(other: Finding) -> float:
        if other.id == finding.id or not (KINDS[other.kind].from_texts and KINDS[finding.kind].from_texts):
            return 2 if other.id == finding.id else 0
        if other.side != finding.side:
            return 0
        held = {*map(spelling, other.words)}
        return sum(count for word, count in finding.words.items() if spelling(word) in held) / sum(
            finding.words.values()
        )

    best = max(others, key=likeness, default=None)
    return best if best and likeness(best) > SHARED else None


@dataclass(frozen=True)
class Pair:
    """One cause for one class, in the earlier run and the later one."""

    class_name: str
    before: Finding | None
    after: Finding | None

    @property
    def new(self) -> bool:
        """Whether the later finding is a new suspect, and not one that crossed the threshold by chance."""
        before, after = self.before, self.after
        if after is None or not after.suspect:
            return False
        return before is None or self.grown or not (before.reasons or after.worst.net_low <= before.worst.high)

    @property
    def grown(self) -> bool:
        """Whether the later finding has new members or a clearly larger effect, which no earlier verdict covers."""
        before, after = self.before, self.after
        if before is None or after is None:
            return False
        margin = LEAST_EFFECT if self.change == "rose" else DOUBLING
        hung_at_most = before.removal.hanging_high if before.removal and before.removal.hanging is not None else 1
        is_larger = after.low > before.high + margin * after.unit or after.hanging_low > hung_at_most
        return is_larger or bool(self.new_members)

    @property
    def new_members(self) -> list[str]:
        return KINDS[self.after.kind].new_members(self.before, self.after) if self.before and self.after else []

    @property
    def latest(self) -> Finding:
        return cast(Finding, self.after or self.before)

    @property
    def change(self) -> str | None:
        """Name the change. None for a weak finding of only one run, which the other may have screened out."""
        before, after = self.before, self.after
        if before is None or after is None:
            strong = self.latest.flips.net_low > STRIKING or self.latest.reasons
            return ("vanished" if before else "appeared") if strong else None
        low, high = difference_interval(
            after.flips.flipped, after.flips.texts, before.flips.flipped, before.flips.texts
        )
        return "rose" if low > 0 else "fell" if high < 0 else "unchanged"


def paired(before: Results, after: Results) -> list[Pair] | None:
    """Pair the later run's findings, in order, then list those it has lost. None unless both runs have findings."""
    old, new = stored_findings(before), stored_findings(after)
    if old is None or new is None:
        return None
    earlier = {name.casefold(): old.of_class(class_id) for class_id, name in enumerate(before.classes)}
    pairs = []
    for class_id, name in enumerate(after.classes):
        others = earlier.get(name.casefold(), [])
        current = [Pair(name, counterpart(finding, others), finding) for finding in new.of_class(class_id)]
        lost = [finding for finding in others if all(finding is not pair.before for pair in current)]
        pairs += current + [Pair(name, finding, None) for finding in lost]
    return pairs


def exceeding(pairs: Sequence[Pair], after: Results, model: RunModel, earlier: Model, report: Report) -> list[Pair]:
    """The pairs whose later suspect, or a new member of it, clearly does less to an earlier model on the same texts.

    Two searches pick other members and group other words, so only this shows that a suspect is really new.
    """
    aligned = _Aligned(earlier, replace(after.head, cutoffs={}))
    of_earlier = Measurer(after, Oracle(aligned, aligned.head, after.texts.read, after.settings.seed, report))
    of_later = Measurer(after, RunOracle(after, model, report))

    def measured(measurer: Measurer, finding: Finding) -> Finding | None:
        return measurer.findings([Lead(finding, finding.class_id)], max(finding.flips.texts, LOOKS[0]), STAGE)[0]

    def exceeds(later: Finding | None) -> bool:
        if later is None or (before := measured(of_earlier, later)) is None:
            return True
        flips = next((flips for flips in before.by_class if flips.source == later.worst.source), before.flips)
        return later.worst.net_low > max(flips.flipped - flips.control, 0) or later.hanging_low > before.hanging

    def is_new(pair: Pair) -> bool:
        members = [replace(pair.latest, words={word: 1}) for word in pair.new_members[:MEMBERS_TRIED]]
        if exceeds(pair.latest) or (members and not model.can_be_loaded()):
            return True
        return any(exceeds(measured(of_later, member)) for member in members)

    return list(filter(is_new, pairs))


@dataclass(frozen=True)
class _Aligned:
    """A model whose classes come in the order of another head, and which decides at 0 whatever its cutoffs."""

    model: Model
    head: Head

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        columns = [find_class(name, self.model.head.classes) for name in self.head.classes]
        return self.model.head.margins(self.model.log_odds(texts))[:, columns]


def carry_dismissals(before: Results, after: Results) -> None:
    """Copy the user's dismissals to the same findings of the later run, unless a finding has grown."""
    same = [pair for pair in paired(before, after) or () if pair.before and pair.after and not pair.grown]
    if carried := [
        pair.latest.id for pair in same if pair.before and pair.before.dismissed and not pair.latest.dismissed
    ]:
        after.extras.set_dismissed(carried, True)


def carry_annotations(earlier: Findings, results: Results) -> None:
    """Give the names and notes of the same model's `earlier` findings to their counterparts among the run's.

    An annotation without a counterpart is kept under its finding's id, and shows again if a later search finds it.
    """
    later = stored_findings(results)
    annotated = [finding for finding in earlier.all if finding.given_name or finding.note]
    heirs = [counterpart(finding, later.of_class(finding.class_id)) if later else None for finding in annotated]
    results.extras.inherit_annotations(
        [
            ((heir or finding).id, finding.given_name, finding.note)
            for finding, heir in zip(annotated, heirs, strict=True)
        ]
    )
