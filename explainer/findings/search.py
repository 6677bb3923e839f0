"""The search for a run's findings: screen the candidates, group them into causes, measure those, and suspect some."""

from contextlib import suppress
from dataclasses import replace

from explainer.causal.controls import neutral_words
from explainer.causal.word_warnings import doubts_about
from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.core.progress import Report, log
from explainer.core.settings import Measuring
from explainer.findings.baseline import carry_annotations
from explainer.findings.budget import Budget, default_budget, in_turns
from explainer.findings.candidates import Candidate, Candidates
from explainer.findings.finding import Finding, Findings, Fits, rank_key
from explainer.findings.fit import fits
from explainer.findings.grouping import causes, name_of
from explainer.findings.kinds import KINDS
from explainer.findings.kinds.base import Search
from explainer.findings.measuring import Proposal, hosts_outside, measure_causes
from explainer.findings.own_concepts import measure_own_concepts
from explainer.findings.screening import Screening
from explainer.findings.sides import sides_alone
from explainer.findings.stored import store_findings, stored_findings
from explainer.model.interface import Model, announce_calls
from explainer.runs.differences import Differences
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from explainer.texts.pairs import MARK

TURNS_OF_THE_TEXTS = 3  # causes from the texts that are measured for each other one, if the budget runs out


def find(results: Results, model: RunModel, asked: Measuring, report: Report) -> Findings | None:
    """The stored findings, sought first if there are none or if a larger budget or another judge is asked for."""
    findings = stored_findings(results)
    spent, judge = (findings.budget, findings.judge) if findings else (0, None)
    judge = judge if asked.judge is None else None if asked.judge == "none" else asked.judge
    budget = spent or default_budget(results) if asked.budget is None else asked.budget
    if 0 < budget < spent:
        log.warning(f"The run keeps its findings from {spent:,} model calls, which a smaller budget cannot better.")
    if budget > spent:
        if not results.task.capabilities.can_be_fingerprinted:
            model.load()  # which checks the stored answers, before the search uses them again
        earlier, (findings, differences) = findings, search(results, model, budget, report)
        store_findings(results, findings := suspected(findings, None), differences)  # kept even if the judge fails
        if earlier:
            carry_annotations(earlier, results)
        measure_own_concepts(results, model, again=True)
    if findings and judge != findings.judge:
        judged = fits(results.head, findings, judge, model.device, report) if judge else None
        store_findings(results, suspected(findings, judged), {})
    return stored_findings(results)


def conclude(results: Results, model: RunModel, asked: Measuring, report: Report) -> None:
    """`find`, for a run that was just made. If that fails, the error says that the run is kept."""
    try:
        find(results, model, asked, report)
    except ExplainerError as error:
        raise error.after(f"The run {results.folder.name!r} is stored, but its findings are not complete.") from error


def search(
    results: Results, model: Model, calls: int, report: Report, *, first_look: bool = False
) -> tuple[Findings, dict[int, Differences | None]]:
    """The findings that so many model calls give, not yet suspected; and by class, what `measured` ranks concepts by.

    A first look leaves out words and phrases, and leaves close calls open.
    """
    announce_calls(results.task, calls, "for its findings")
    report("Looking for phrases and signs", 0, 1)
    if not (neutral := neutral_words(results)):
        return Findings([], calls, 0, 0, 0, 0, [], [Note("no_words")]), {}
    budget, candidates = Budget(results, model, calls, report), Candidates(results, worded=not first_look)
    class_ids = [class_id for class_id in range(len(results.classes)) if len(hosts_outside(results, class_id)) > 1]
    unmeasurable = [name for class_id, name in enumerate(results.classes) if class_id not in class_ids]
    notes = [Note("too_few_held_out", {"classes": unmeasurable})] if unmeasurable else []

    alone = sides_alone(results, budget) if results.task.pairs else {}
    screening = Screening(results, candidates, neutral, budget)
    leads, searching = screening.leads(class_ids), Search(results, budget, screening, class_ids, notes)
    from_texts = in_turns(
        [_proposal(searching, candidate, class_id) for candidate in causes(screening, leads[class_id], class_id)]
        for class_id in class_ids
    )
    from_kinds = in_turns(map(Proposal, kind.candidates(searching)) for kind in KINDS.values())
    proposals = in_turns([*(from_texts[turn::TURNS_OF_THE_TEXTS] for turn in range(TURNS_OF_THE_TEXTS)), from_kinds])
    measured = measure_causes(results, budget, proposals, settle=not first_look)

    if skipped := len(proposals) - len(measured):
        notes.append(Note("budget_spent", {"leaders": skipped}))
    counts = budget.spent, len(candidates.all), screening.screened, len(measured)
    kept = [_with_warnings(finding, model) for finding in _worth_listing(measured)]
    return Findings(kept, calls, *counts, screening.neutral, notes, alone=alone), screening.differences()


def suspected(findings: Findings, judge_fits: Fits | None) -> Findings:
    """The findings, each confirmed one with its kind's reasons to suspect it. `judge_fits` is None without a judge."""

    def reasons(finding: Finding) -> list[Note]:
        return list(KINDS[finding.kind].reasons(finding, judge_fits)) if finding.verdict == "confirmed" else []

    judge, judged = (judge_fits.judge, sorted(judge_fits.usual)) if judge_fits else (None, [])
    with_reasons = [replace(finding, reasons=reasons(finding)) for finding in findings.all]
    return replace(findings, all=with_reasons, judge=judge, judged=judged)


def _proposal(searching: Search, candidate: Candidate, class_id: int) -> Proposal:
    key = (candidate.shape or candidate.first) + (f"{MARK}{candidate.side}" if candidate.side else "")
    cause = replace(
        searching.cause(KINDS[candidate.kind], class_id, name_of(candidate), key),
        words=dict(candidate.words),
        concepts=list(candidate.concepts),
        texts=len(candidate.places.texts),
        place=candidate.place,
        side=candidate.side,
        shape=candidate.shape,
    )
    return Proposal(cause, candidate.places)


def _worth_listing(findings: list[Finding]) -> list[Finding]:
    """Those that are confirmed or clearly push, class by class in rank order. Of two with one id, the better stays."""
    pushing = [
        finding
        for finding in findings
        if finding.verdict == "confirmed" or (finding.verdict == "unclear" and finding.low > 0)
    ]
    by_id = {finding.id: finding for finding in sorted(pushing, key=rank_key, reverse=True)}
    return sorted(by_id.values(), key=lambda finding: (finding.class_id, rank_key(finding)))


def _with_warnings(finding: Finding, model: Model) -> Finding:
    """The finding, with those of its words noted that the model reads as its unknown token."""
    with suppress(ExplainerError):  # stored answers may have served for all, though the model is gone
        doubts = doubts_about(model, list(finding.words))
        return replace(finding, warnings={word: kind for word, kind in doubts.items() if kind == "unknown_token"})
    return finding
