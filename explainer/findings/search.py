"""The search for a run's findings: screen, group, measure, suspect."""

from contextlib import suppress
from dataclasses import replace

from explainer.causal.word_warnings import doubts_about
from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.core.progress import Report, log
from explainer.core.settings import Measuring
from explainer.findings.arms import Arms
from explainer.findings.baseline import carry_annotations
from explainer.findings.budget import Budget, default_budget, in_turns
from explainer.findings.candidates import Candidate, Candidates
from explainer.findings.fit import fits
from explainer.findings.grouping import causes, name_of
from explainer.findings.measuring import Test, Tester, verdicts
from explainer.findings.own_concepts import measure_own_concepts
from explainer.findings.probes import form_tests, identity_tests, sides_alone
from explainer.findings.screening import Screening
from explainer.findings.stored import Finding, Findings, rank_key, store, stored_findings
from explainer.findings.suspects import suspected
from explainer.model.interface import Model, announce_calls
from explainer.runs.differences import Differences
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from explainer.texts.pairs import MARK
from explainer.texts.words import is_english


def find(results: Results, model: RunModel, asked: Measuring, report: Report) -> Findings | None:
    """The stored findings, sought first if there are none or if a larger budget or another judge is asked for."""
    found = stored_findings(results)
    kept_judge = found.judge if found else None
    judge = kept_judge if asked.judge is None else None if asked.judge == "none" else asked.judge
    budget = asked.budget if asked.budget is not None else found.budget if found else default_budget(results)
    if found and 0 < budget < found.budget:
        log.warning(
            f"The run keeps its findings from {found.budget:,} model calls, which a smaller budget cannot better."
        )
    if budget > (found.budget if found else 0):
        if not results.task.capabilities.can_be_fingerprinted:
            model.load()  # which checks the stored answers, before the search uses them again
        earlier, (found, differences) = found, search(results, model, budget, report)
        store(results, found := suspected(found, None), differences)  # kept even if the judge fails
        if earlier:
            carry_annotations(earlier, results)
        measure_own_concepts(results, model)
    if found and judge != found.judge:
        store(results, suspected(found, fits(results.head, found, judge, model.device, report) if judge else None), {})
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
    """A first look leaves out words and phrases, and leaves close calls open."""
    announce_calls(results.task, calls, "for its findings")
    report("Looking for phrases and signs", 0, 1)
    budget, candidates = Budget(results, model, calls, report), Candidates(results, worded=not first_look)
    tester, every = Tester(results, budget), range(len(results.classes))
    if not candidates.neutral_words():
        return Findings([], calls, 0, 0, 0, 0, [], [Note("no_words")]), {}
    class_ids = [k for k in every if len(tester.outside(k)) > 1]
    notes = [Note("too_few_held_out", {"classes": [results.classes[k] for k in every if k not in class_ids]})]
    notes = notes if len(class_ids) < len(every) else []

    alone = sides_alone(results, tester.arms, budget) if results.task.pairs else {}
    screening = Screening(results, candidates, budget)
    leads = screening.leads(class_ids)
    tests = [[_test(one, k, tester.arms, screening) for one in causes(screening, leads[k], k)] for k in class_ids]
    probes = form_tests(screening, tester.arms, budget, class_ids)
    if is_english([*filter(None, results.texts.read)]):
        probes += identity_tests(screening, tester.arms, budget, class_ids)
    else:
        notes.append(Note("not_english"))

    measured = tester.measure(in_turns(tests), 0.75) + tester.measure(in_turns(probes), 1)
    measured = measured if first_look else tester.settle(measured)
    found = [*map(tester.finding, measured, verdicts(measured))]
    kept = [one for one in found if one.verdict == "confirmed" or (one.verdict == "unclear" and one.low > 0)]
    kept = list({one.id: one for one in sorted(kept, key=rank_key, reverse=True)}.values())
    kept.sort(key=lambda one: (one.class_id, rank_key(one)))
    if skipped := sum(map(len, tests + probes)) - len(measured):
        notes.append(Note("budget_spent", {"leaders": skipped}))
    counts = budget.spent, len(candidates.all), screening.screened, len(measured)
    differences = screening.differences()
    kept = [_warned(one, model) for one in kept]
    return Findings(kept, calls, *counts, screening.neutral, notes, alone=alone), differences


def _test(cause: Candidate, class_id: int, arms: Arms, screening: Screening) -> Test:
    facts = {
        "words": dict(cause.words),
        "concepts": list(cause.concepts),
        "texts": len(cause.places.texts),
        "place": cause.place,
        "side": cause.side,
        "shape": cause.shape,
    }
    control = arms.control(screening.neutral, cause.inserted, cause.place, cause.side)
    key = (cause.shape or cause.first) + (f"{MARK}{cause.side}" if cause.side else "")
    return Test(class_id, cause.kind, name_of(cause), key, arms.of(cause), control, arms.nothing, facts, cause)


def _warned(finding: Finding, model: Model) -> Finding:
    with suppress(ExplainerError):  # stored answers may have served for all, though the model is gone
        doubts = doubts_about(model, list(finding.words))
        return replace(finding, warnings={word: kind for word, kind in doubts.items() if kind == "unknown_token"})
    return finding
