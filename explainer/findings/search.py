"""The search for a run's findings: screen the candidates, group them into causes, measure those, and suspect some."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from explainer.causal.controls import neutral_words
from explainer.core.errors import ExplainerError
from explainer.core.notes import Note
from explainer.core.progress import Report, log
from explainer.core.settings import Measuring, default_judge
from explainer.findings.baseline import carry_annotations
from explainer.findings.budget import LEADERS, MEASURING, Budget, default_budget, evenly, in_turns
from explainer.findings.candidates import ASSOCIATED, Candidates
from explainer.findings.finding import MEASURED_WORDS, MEDIUM, Cause, Findings
from explainer.findings.fit import ask_the_judge
from explainer.findings.grouping import Grouping
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.kinds.base import Kind, Search
from explainer.findings.measuring import Measurer, hosts_outside, with_occurrences
from explainer.findings.own_concepts import measure_own_concepts
from explainer.findings.screening import SHORT_WORDS, Lead, Screening
from explainer.findings.sides import sides_alone
from explainer.findings.stored import store_findings, stored_findings
from explainer.findings.suspects import LOOKS, suspected
from explainer.model.interface import Model, announce_calls, unknown_words
from explainer.runs.differences import Differences
from explainer.runs.model import RunModel
from explainer.runs.results import Results

FIRST_LOOK, FIRST_LOOK_CALLS = 32, 56  # texts on which every cause is measured; what that costs, with new controls
COMMON = 6  # leads of a class that are measured because many of its texts hold them
TOKENS_PER_WORD, SPARE_TOKENS = 2, 16  # that are allowed for a host's words, and for what is put into it


def find(results: Results, model: RunModel, asked: Measuring, report: Report) -> Findings | None:
    """The stored findings, sought first if there are none or if a larger budget or another judge is asked for."""
    earlier = stored_findings(results)
    spent, judge = (earlier.budget, earlier.judge) if earlier else (0, default_judge())
    judge = judge if asked.judge is None else None if asked.judge == "none" else asked.judge
    calls = spent or default_budget(results) if asked.budget is None else asked.budget
    if 0 < calls < spent:
        log.warning(f"The run keeps its findings from {spent:,} model calls, which a smaller budget cannot better.")
    if calls > spent:
        _seek(results, model, calls, judge, report)
    elif earlier and (judge != earlier.judge or (asked.judge == "none" and _wanted_a_judge(earlier))):
        _judge_again(results, model, earlier, judge, report)
    else:
        return earlier
    if earlier:
        carry_annotations(earlier, results)
    return stored_findings(results)


def _wanted_a_judge(findings: Findings) -> bool:
    return any(note.kind == "judge_unavailable" for note in findings.notes)


def _seek(results: Results, model: RunModel, calls: int, judge: str | None, report: Report) -> None:
    if not results.task.capabilities.can_be_fingerprinted:
        model.load()  # which checks the stored answers, before the search uses them again
    announce_calls(results.task, calls, "for its findings")
    budget = Budget(results, model, calls, report)
    findings, differences = search(results, model, budget, KINDS.values())
    fits, failure = ask_the_judge(results, findings, judge, model.device, report)
    unavailable = [Note("judge_unavailable", {"judge": judge})] if judge and not fits else []
    findings = suspected(findings, fits, Measurer(results, budget), model, LOOKS)
    store_findings(results, replace(findings, calls=budget.spent, notes=findings.notes + unavailable), differences)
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


def search(
    results: Results, model: Model, budget: Budget, kinds: Collection[Kind]
) -> tuple[Findings, dict[int, Differences | None]]:
    """The findings of these kinds, not yet suspected; and by class, what `measured` ranks concepts by."""
    if not (neutral := neutral_words(results)):
        return Findings([], budget.limit, 0, 0, 0, 0, [], [Note("no_words")]), {}
    class_ids = [class_id for class_id in range(len(results.classes)) if len(hosts_outside(results, class_id)) > 1]
    unmeasurable = [name for class_id, name in enumerate(results.classes) if class_id not in class_ids]
    notes = [Note("too_few_held_out", {"classes": unmeasurable})] if unmeasurable else []

    screening = Screening(results, budget, intervention_of)
    neutral, alone = screening.steadiest(neutral), sides_alone(results, budget) if results.task.pairs else {}
    candidates = Candidates(results, neutral=neutral, host_words=_host_words(results))
    searching = Search(results, model, budget, candidates, screening, class_ids, notes)
    heats = [heat for kind in kinds for heat in kind.heats(searching)] if class_ids else []
    entrants = [cause for heat in heats for cause in heat]
    finalists, runners_up = screening.race(heats, class_ids)
    common = _common_leads(searching, entrants)
    grown = [lead for kind in kinds for lead in kind.grown(searching, [*finalists, *runners_up, *common])]
    finalists, runners_up = ([*filter(screening.is_worth_measuring, leads)] for leads in (finalists, runners_up))
    leaders = dict.fromkeys([*grown, *evenly([finalists, common])])
    causes = _regrouped(searching, list(leaders | dict.fromkeys(runners_up)))

    # The leaders may take most of what is kept for the suspects. The runners-up get only what they leave.
    needed, affordable = len(causes.keys() & leaders), int(MEASURING * budget.limit - budget.spent) // FIRST_LOOK_CALLS
    with budget.until(LEADERS):
        chosen = [*causes.values()][: max(needed, affordable)]
        measured = Measurer(results, budget).findings(chosen, FIRST_LOOK, "Measuring the leaders")
    if len(measured) < needed:
        notes.append(Note("budget_spent", {"leaders": needed - len(measured)}))
    findings = []
    for lead, finding in zip(causes.values(), measured, strict=False):
        if finding and KINDS[finding.kind].from_texts:
            finding = with_occurrences(finding, candidates.places(lead.cause), results)
            unknown = [] if finding.shape else unknown_words(model, list(finding.words))
            finding = replace(finding, warnings=dict.fromkeys(unknown, "unknown_token"))
        findings += [finding] if finding else []
    counts = budget.spent, len(entrants), screening.screened(entrants), len(measured)
    return Findings(findings, budget.limit, *counts, neutral, notes, alone=alone), screening.differences(
        candidates.concepts
    )


def _host_words(results: Results) -> int:
    """How many words of a host are kept, so that the model also reads what is put in at its end."""
    task, max_tokens = results.task, results.meta.model.max_tokens
    if max_tokens is None or not task.capabilities.has_gradients:  # a function's limit is not known
        return MEASURED_WORDS
    fitting = (max_tokens - SPARE_TOKENS) // TOKENS_PER_WORD // (2 if task.pairs else 1)
    return min(max(fitting, SHORT_WORDS), MEASURED_WORDS)


def _common_leads(search: Search, entrants: Sequence[Cause]) -> list[Lead]:
    """What many more texts of a class hold than other texts. Its answers may hang on that, though it turns no text."""
    candidates = search.candidates
    held = [cause for cause in entrants if KINDS[cause.kind].from_texts and len(candidates.places(cause).rows)]
    shape = (len(held), len(search.results.classes))
    excess = np.array([candidates.index.excess(candidates.places(cause)) for cause in held]).reshape(shape)
    association = np.array([candidates.index.association(candidates.places(cause)) for cause in held]).reshape(shape)

    def of_class(class_id: int) -> list[Lead]:
        chosen: list[Cause] = []
        for row in np.argsort(-excess[:, class_id], kind="stable"):
            if len(chosen) == COMMON or excess[row, class_id] < MEDIUM / 2:
                break
            places = candidates.places(held[row])
            is_new = not any(places.share_inside(candidates.places(other)) > 0.8 for other in chosen)
            chosen += [held[row]] if is_new and association[row, class_id] >= ASSOCIATED else []
        return [Lead(cause, class_id) for cause in chosen]

    return in_turns(map(of_class, search.class_ids))


def _regrouped(search: Search, leads: Sequence[Lead]) -> dict[Lead, Lead]:
    """By lead, in their order: what is measured in its place. Words and signs are grouped across their kinds."""
    causes = Grouping(search).regrouped([lead for lead in leads if KINDS[lead.cause.kind].grouped_with_words])
    for kind in KINDS.values():
        if not kind.grouped_with_words:
            causes |= kind.regrouped(search, [lead for lead in leads if lead.cause.kind == kind.name])
    return {lead: causes[lead] for lead in leads if lead in causes}
