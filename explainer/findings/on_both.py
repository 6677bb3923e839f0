"""Findings measured on two models, in the same texts. Comparisons, gates and proofs all ask this, so they agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from explainer.causal.oracles import Oracle, RunOracle
from explainer.core.errors import find_class
from explainer.core.heads import Head
from explainer.core.progress import Report
from explainer.core.seeds import digest
from explainer.findings.baseline import Change, Pair, paired
from explainer.findings.finding import MEDIUM, Finding, Flips
from explainer.findings.measuring import Measurer
from explainer.findings.screening import Lead
from explainer.findings.stored import findings_of
from explainer.findings.suspects import LOOKS
from explainer.model.interface import Model
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from store.measures import Measure, reader

MEMBERS_TRIED = 8  # of a suspect's new members, the commonest
FEWEST_TEXTS = 32  # for a finding that is no suspect
STAGE = "Measuring the findings on both models"


@dataclass(frozen=True)
class FindingChange:
    """What one finding of either run does to each model."""

    class_name: str
    id_before: str | None  # of the same cause among each run's own findings
    id_after: str | None
    of_later_run: bool  # whose words were measured
    before: Flips | None  # None if that model could not be asked, and its run lacks the finding
    after: Flips | None
    change: Change
    new: bool  # whether it is a suspect that the earlier model does not have
    on_both: bool  # otherwise each figure is that of its own run's search


CHANGES = Measure("finding changes", reader(list[FindingChange]))  # in the later run, keyed by both runs' findings


class BothModels:
    """Measures findings on a later run's texts, with its model and with an earlier one that has the same classes."""

    def __init__(self, earlier: RunModel, later: RunModel, report: Report) -> None:
        before, after = earlier.results, later.results
        aligned = _Aligned(earlier, replace(after.head, cutoffs={}))
        self._of_later, seed = Measurer(after, RunOracle(after, later, report, must_store=False)), after.settings.seed
        if (before.head, before.settings.seed, before.texts.read) == (after.head, seed, after.texts.read):
            self._of_earlier = Measurer(
                after, RunOracle(before, earlier, report, must_store=False), before.texts.predicted
            )
        else:
            self._of_earlier = Measurer(after, Oracle(aligned, aligned.head, after.texts.read, seed, report))

    def measured(self, finding: Finding) -> tuple[Finding, Finding] | None:
        """The finding on the earlier model and on the later one; None if no text could turn on one of them."""
        texts, leads = _texts_for(finding), [Lead(finding, finding.class_id)]
        before, after = (measurer.findings(leads, texts, STAGE)[0] for measurer in (self._of_earlier, self._of_later))
        return (before, after) if before and after else None

    def ask_ahead(self, findings: Sequence[Finding]) -> None:
        """Get the answers that `measured` needs for these findings in a few large batches, which is quicker."""
        for texts in sorted(set(map(_texts_for, findings))):
            leads = [Lead(finding, finding.class_id) for finding in findings if _texts_for(finding) == texts]
            for measurer in (self._of_earlier, self._of_later):
                measurer.findings(leads, texts, STAGE)

    def is_new(self, pair: Pair) -> bool:
        """Whether a suspect that may be new, or a new member of it, clearly does less to the earlier model.

        Two searches pick other members and group other words, so only this shows that it is really new.
        """
        members = [replace(pair.latest, words={word: 1}) for word in pair.new_members[:MEMBERS_TRIED]]
        measured = map(self.measured, [pair.latest, *members])
        return pair.may_be_new and any(both is None or _is_clearly_stronger(both[1], both[0]) for both in measured)


def _texts_for(finding: Finding) -> int:
    """On how many texts a finding is measured on both models: a suspect on as many as before."""
    return max(finding.flips.texts, LOOKS[0]) if finding.reasons else FEWEST_TEXTS


def _both_models(earlier: RunModel, later: RunModel, report: Report) -> BothModels | None:
    """None if a model is gone or has other classes. An earlier function is not asked: its code may have changed."""
    before, after = earlier.results, later.results
    have_same_classes = sorted(map(str.casefold, before.classes)) == sorted(map(str.casefold, after.classes))
    can_be_asked = before.task.capabilities.can_be_fingerprinted and earlier.can_be_loaded() and later.can_be_loaded()
    return BothModels(earlier, later, report) if have_same_classes and can_be_asked else None


def new_suspects(earlier: RunModel, later: RunModel, report: Report) -> list[Pair]:
    """The later run's suspects that the earlier model does not have."""
    pairs = [pair for pair in paired(earlier.results, later.results) or () if pair.may_be_new]
    both = _both_models(earlier, later, report) if pairs else None
    return list(filter(both.is_new, pairs)) if both else [pair for pair in pairs if pair.new]


def finding_changes(
    before: Results, after: Results, models: tuple[RunModel, RunModel] | None, report: Report
) -> list[FindingChange] | None:
    """Each measurable finding of either run, on both models. None unless both runs have findings.

    Without `models`, or if one is gone, it gives what an earlier call has stored, or else each run's own figures.
    """
    if (pairs := paired(before, after)) is None:
        return None
    facts = [[(finding.id, finding.words, finding.suspect) for finding in findings_of(run)] for run in (before, after)]
    stored_as = CHANGES.keyed(digest(before.meta.key, facts))
    if (stored := after.extras.read(stored_as)) is not None:
        return stored
    if not (both := models and _both_models(*models, report)):
        return [_as_searched(pair) for pair in pairs if pair.change]
    both.ask_ahead([finding for pair in pairs for finding in _to_measure(pair, after)])
    return after.cached(stored_as, lambda: [change for pair in pairs for change in _on_both(pair, both, after)])


def _as_searched(pair: Pair) -> FindingChange:
    """A pair's change by each run's own figures."""
    before, after = pair.before, pair.after
    ids = before.id if before else None, after.id if after else None
    flips = before.worst if before else None, after.worst if after else None
    return FindingChange(pair.class_name, *ids, bool(after), *flips, pair.change or "unchanged", pair.new, False)


def _to_measure(pair: Pair, after: Results) -> list[Finding]:
    """The later finding of a pair, and the earlier if other words lead it; both with the class ids of `after`."""
    before, later = pair.before, pair.after
    findings = [later] if later else []
    if before and not (later and (later.kind, later.first) == (before.kind, before.first)):
        findings.append(replace(before, class_id=after.class_id(pair.class_name)))
    return findings


def _on_both(pair: Pair, both: BothModels, after: Results) -> list[FindingChange]:
    """A change for each finding of a pair that is measured."""
    before, later, changes = pair.before, pair.after, []
    for finding in _to_measure(pair, after):
        if (measured := both.measured(finding)) is None:
            changes += [_as_searched(pair)] if finding is later and pair.change else []
            continue
        old, new = measured
        change: Change = "unchanged"
        if _is_clearly_stronger(new, old):
            change = "appeared" if old.estimate < MEDIUM else "rose"
        elif _is_clearly_stronger(old, new):
            change = "vanished" if new.estimate < MEDIUM else "fell"
        source = (old if change in ("fell", "vanished") else new).worst.source
        ids = before.id if before else None, later.id if later else None
        figures = _of_source(old, source), _of_source(new, source)
        is_new = finding is later and both.is_new(pair)
        changes.append(FindingChange(pair.class_name, *ids, finding is later, *figures, change, is_new, True))
    return changes


def _of_source(finding: Finding, source: int | None) -> Flips:
    return next((flips for flips in finding.by_class if flips.source == source), finding.flips)


def _is_clearly_stronger(finding: Finding, other: Finding) -> bool:
    """Whether a cause turns clearly more texts, or clearly more answers hang on it, than on the `other` model."""
    flips = _of_source(other, finding.worst.source)
    return finding.worst.net_low > max(flips.flipped - flips.control, 0) or finding.hanging_low > other.hanging


@dataclass(frozen=True)
class _Aligned:
    """A model whose classes come in the order of another head, and which decides at 0 whatever its cutoffs."""

    model: Model
    head: Head

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        columns = [find_class(name, self.model.head.classes) for name in self.head.classes]
        return self.model.head.margins(self.model.log_odds(texts))[:, columns]
