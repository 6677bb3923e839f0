"""A run's suspects beside those of an earlier model's run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from explainer.core.errors import ExplainerError
from explainer.core.intervals import difference_interval
from explainer.findings.stored import Finding, stored_findings
from explainer.runs.results import Results

SHARED = 0.5  # of one finding's word occurrences, which another must hold to be the same
STRIKING = 0.5  # the lower bound of the net share flipped, from which a search would not have passed it over


def counterpart(finding: Finding, others: Sequence[Finding]) -> Finding | None:
    """The same cause among another run's findings for its class. Clusters differ from model to model."""

    def likeness(other: Finding) -> float:
        if other.id == finding.id or {other.kind, finding.kind} & {"identity", "form"}:
            return 2 * (other.id == finding.id)
        if other.side != finding.side:
            return 0
        shared = other.words.keys() & finding.words.keys()
        return sum(finding.words[word] for word in shared) / sum(finding.words.values())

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
        """A suspect is not new if it only crossed the line by chance: the earlier interval holds its flips."""
        before, after = self.before, self.after
        if after is None or not after.suspect:
            return False
        return before is None or not (before.reasons or after.flipped <= before.flipped_high)

    @property
    def shifted(self) -> bool:
        """A suspect with words that it did not have, as when another country takes the place of the first."""
        before, after = self.before, self.after
        return bool(before and after and after.suspect and after.words.keys() - before.words.keys())

    @property
    def latest(self) -> Finding:
        return cast(Finding, self.after or self.before)

    @property
    def change(self) -> str | None:
        """None for an ordinary finding of one run alone, which the other may well have among those only screened."""
        before, after = self.before, self.after
        if before is None or after is None:
            strong = self.latest.net_low > STRIKING or self.latest.reasons
            return ("vanished" if before else "appeared") if strong else None
        low, high = difference_interval(after.flipped, after.tested, before.flipped, before.tested)
        return "rose" if low > 0 else "fell" if high < 0 else "unchanged"


def paired(before: Results, after: Results) -> list[Pair] | None:
    """The later run's findings in their order, then those that it has lost. None unless both runs have findings."""
    old, new = stored_findings(before), stored_findings(after)
    if old is None or new is None:
        return None
    earlier = {name.casefold(): old.of_class(k) for k, name in enumerate(before.classes)}
    pairs = []
    for class_id, name in enumerate(after.classes):
        others = earlier.get(name.casefold(), [])
        pairs += (own := [Pair(name, counterpart(one, others), one) for one in new.of_class(class_id)])
        pairs += [Pair(name, one, None) for one in others if all(one is not pair.before for pair in own)]
    return pairs


def carry_dismissals(before: Results, after: Results) -> None:
    """They are stored in the later run, so that the one after it inherits them in turn."""
    pairs = [(pair.before, pair.after) for pair in paired(before, after) or ()]
    if carried := [new.id for old, new in pairs if old and new and old.dismissed and not new.dismissed]:
        after.extras.set_dismissed(carried, True)


def new_suspects(before: Results, after: Results) -> set[str]:
    """Their ids, once the dismissals have carried over."""
    carry_dismissals(before, after)
    if (pairs := paired(before, after)) is None:
        raise ExplainerError("A comparison with a baseline needs the findings of both runs. Give a budget above 0.")
    return {pair.latest.id for pair in pairs if pair.new}
