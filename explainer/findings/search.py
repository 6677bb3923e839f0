"""The search for a run's findings: measure causes, ask the judge, suspect some, and store it all."""

import math
from dataclasses import replace

from explainer.causal.evasion import USUAL_TEXTS, try_suite
from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.core.progress import Report, log
from explainer.core.settings import Measuring, default_judge
from explainer.findings.baseline import carry_annotations
from explainer.findings.budget import EVASION_SHARE, SEARCH_SHARE, Budget, default_budget
from explainer.findings.causes import measured_causes
from explainer.findings.finding import Findings
from explainer.findings.fit import ask_the_judge
from explainer.findings.kinds import KINDS
from explainer.findings.measuring import Measurer
from explainer.findings.members import with_members
from explainer.findings.own_concepts import measure_own_concepts
from explainer.findings.stored import store_findings, stored_findings
from explainer.findings.suspects import LOOKS, suspected
from explainer.model.interface import announce_calls
from explainer.runs.model import RunModel
from explainer.runs.results import Results
from explainer.texts.identity_sets import IdentitySet, read_identities


def find(results: Results, model: RunModel, asked: Measuring, report: Report) -> Findings | None:
    """The stored findings. They are sought first if there are none, or if `asked` goes beyond them."""
    earlier = stored_findings(results)
    spent, judge = (earlier.budget, earlier.judge) if earlier else (0, default_judge())
    judge = judge if asked.judge is None else None if asked.judge == "none" else asked.judge
    calls = spent or default_budget(results) if asked.budget is None else asked.budget
    if 0 < calls < spent:
        log.warning(f"The run keeps its findings from {spent:,} model calls, which a smaller budget cannot better.")
    earlier_sets = earlier.own_sets if earlier else {}
    own_sets = earlier_sets | ({} if asked.identities is None else read_identities(asked.identities))
    if calls > spent or (earlier and own_sets != earlier_sets):
        _seek(results, model, max(calls, spent), judge, own_sets, report)
    elif earlier and (judge != earlier.judge or (asked.judge == "none" and _wanted_a_judge(earlier))):
        _judge_again(results, model, earlier, judge, report)
    else:
        return earlier
    if earlier:
        carry_annotations(earlier, results)
    return stored_findings(results)


def _wanted_a_judge(findings: Findings) -> bool:
    return any(note.kind == "judge_unavailable" for note in findings.notes)


def _seek(
    results: Results, model: RunModel, calls: int, judge: str | None, own_sets: dict[str, IdentitySet], report: Report
) -> None:
    if not results.task.capabilities.can_be_fingerprinted:
        model.load()  # which checks the stored answers, before the search uses them again
    announce_calls(results.task, calls, "for its findings")
    budget = Budget(results, model, math.ceil(SEARCH_SHARE * calls), report)
    with budget.asking_often():
        findings, differences = measured_causes(results, model, budget, KINDS.values(), own_sets)
        fits, failure = ask_the_judge(results, findings, judge, model.device, report)
        unavailable = [Note("judge_unavailable", {"judge": judge})] if judge and not fits else []
        findings = suspected(findings, fits, Measurer(results, budget), model, LOOKS)
        # What the search has left is kept for a later judge's suspects.
        budget.limit = budget.spent + calls - budget.limit
        try_suite(results, budget, USUAL_TEXTS, int(EVASION_SHARE * calls))
        findings = replace(with_members(results, findings, budget), budget=calls, calls=budget.spent, own_sets=own_sets)
    store_findings(results, replace(findings, notes=findings.notes + unavailable), differences)
    measure_own_concepts(results, model, again=True)
    if failure:
        raise failure


def _judge_again(results: Results, model: RunModel, findings: Findings, judge: str | None, report: Report) -> None:
    """Suspect the stored findings anew. What is left of their budget goes to new suspects, if the model is there."""
    fits, failure = ask_the_judge(results, findings, judge, model.device, report)
    if failure:
        raise failure
    if judge and not fits:
        return
    budget = Budget(results, model, findings.budget - findings.calls, report)
    is_there = budget.limit > 0 and not results.task.capabilities.costs_money and model.can_be_loaded()
    findings = suspected(findings, fits, Measurer(results, budget), *((model, LOOKS) if is_there else (None, ())))
    notes = [note for note in findings.notes if note.kind != "judge_unavailable"]
    store_findings(results, replace(findings, calls=findings.calls + budget.spent, notes=notes), {})


def conclude(results: Results, model: RunModel, asked: Measuring, report: Report) -> None:
    """`find`, for a run that was just made. If that fails, the error says that the run is kept."""
    try:
        find(results, model, asked, report)
    except ExplainerError as error:
        raise error.after(f"The run {results.folder.name!r} is stored, but its findings are not complete.") from error
