"""Match a run's findings with those of an earlier model's run, to see what is new and what has changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

from explainer.causal.measuring import DOUBLING, LEAST_EFFECT
from explainer.core.intervals import difference_interval
from explainer.findings.finding import Finding, Findings
from explainer.findings.kinds import KINDS
from explainer.findings.stored import stored_findings
from explainer.runs.results import Results
from explainer.texts.words import spelling

SHARED = 0.5  # of one finding's word occurrences, which another must hold to be the same
STRIKING = 0.5  # the lower bound of the net share flipped, from which a search would not have passed it over

Change = Literal["rose", "fell", "appeared", "vanished", "unchanged"]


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
    def may_be_new(self) -> bool:
        """Whether to try the later suspect on the earlier model: it is `new`, or the earlier run took it for fair.

        The runs may have measured different words, so equal figures do not show that the models are alike.
        """
        return self.new or bool(self.after and self.after.suspect and self.before and not self.before.reasons)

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
    def change(self) -> Change | None:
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
