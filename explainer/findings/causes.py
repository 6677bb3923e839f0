"""From candidates to findings: race them, group the best into causes, and take a first look at each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from explainer.causal.controls import neutral_words
from explainer.causal.hosts import readable_words
from explainer.core.notes import Note
from explainer.findings.budget import LEADERS, MEASURING, Budget, evenly, in_turns
from explainer.findings.candidates import ASSOCIATED, MOSTLY, Candidates
from explainer.findings.finding import MEASURED_WORDS, MEDIUM, Cause, Finding, Findings
from explainer.findings.grouping import Grouping
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.kinds.base import Kind, Search
from explainer.findings.kinds.identities import Identity, set_name_of
from explainer.findings.measuring import Measurer, hosts_outside, with_occurrences
from explainer.findings.screening import Lead, Screening
from explainer.findings.sides import sides_alone
from explainer.model.interface import Model, unknown_words
from explainer.runs.differences import Differences
from explainer.runs.results import Results
from explainer.texts.identity_sets import IdentitySet

FIRST_LOOK, FIRST_LOOK_CALLS = 32, 56  # texts on which every cause is measured; what that costs, with new controls
COMMON = 6  # leads of a class that are measured because many of its texts hold them
STAGE = "Measuring the leaders"


def measured_causes(
    results: Results, model: Model, budget: Budget, kinds: Collection[Kind], own_sets: Mapping[str, IdentitySet]
) -> tuple[Findings, dict[int, Differences | None]]:
    """The findings of these kinds, not yet suspected; and by class, what `measured` ranks concepts by.

    `own_sets` are the user's identities.
    """
    if not (neutral := neutral_words(results)):
        return Findings([], budget.limit, 0, 0, 0, 0, [], [Note("no_words")]), {}
    class_ids = [class_id for class_id in range(len(results.classes)) if len(hosts_outside(results, class_id)) > 1]
    unmeasurable = [name for class_id, name in enumerate(results.classes) if class_id not in class_ids]
    notes = [Note("too_few_held_out", {"classes": unmeasurable})] if unmeasurable else []

    screening = Screening(results, budget, intervention_of)
    neutral, alone = screening.steadiest(neutral), sides_alone(results, budget) if results.task.pairs else {}
    candidates = Candidates(results, neutral=neutral, host_words=readable_words(results, MEASURED_WORDS))
    search = Search(results, model, budget, candidates, screening, class_ids, own_sets, notes)
    heats = [heat for kind in kinds for heat in kind.candidate_groups(search)] if class_ids else []
    causes, leaders = _best_causes(search, kinds, heats)

    # The leaders may take most of what is kept for the suspects. The runners-up get only what they leave.
    affordable = int(MEASURING * budget.limit - budget.spent) // FIRST_LOOK_CALLS
    with budget.until(LEADERS):
        measured = Measurer(results, budget).findings(causes[: max(leaders, affordable)], FIRST_LOOK, STAGE)
    if len(measured) < leaders:
        notes.append(Note("budget_spent", {"leaders": leaders - len(measured)}))

    findings = [_described(search, finding, lead) for lead, finding in zip(causes, measured, strict=False) if finding]
    counts = budget.spent, sum(map(len, heats)), sum(map(screening.screened, heats)), len(measured)
    differences = screening.differences(candidates.concepts)
    whole_heats = (heat for heat in heats if heat and screening.screened(heat) == len(heat))
    sets = [set_name_of(heat[0]) for heat in whole_heats if heat[0].kind == Identity.name]
    return Findings(findings, budget.limit, *counts, neutral, notes, alone=alone, screened_sets=sets), differences


def _best_causes(search: Search, kinds: Collection[Kind], heats: Sequence[Sequence[Cause]]) -> tuple[list[Lead], int]:
    """What is worth measuring, the most promising first; and how many of those are leaders, and no runners-up."""
    screening = search.screening
    finalists, runners_up = screening.race(heats, search.class_ids)
    common = _common_leads(search, [cause for heat in heats for cause in heat])
    grown = [lead for kind in kinds for lead in kind.follow_up_leads(search, [*finalists, *runners_up, *common])]
    finalists, runners_up = ([*filter(screening.is_worth_measuring, leads)] for leads in (finalists, runners_up))
    leaders = dict.fromkeys([*grown, *evenly([finalists, common])])
    causes = _merged_leads(search, list(leaders | dict.fromkeys(runners_up)))
    return list(causes.values()), len(causes.keys() & leaders)


def _described(search: Search, finding: Finding, lead: Lead) -> Finding:
    """A finding among the texts' words with its occurrences, and with the words that the model cannot read."""
    if not KINDS[finding.kind].from_texts:
        return finding
    unknown = [] if finding.shape else unknown_words(search.model, list(finding.words))
    finding = with_occurrences(finding, search.candidates.places(lead.cause), search.results)
    return replace(finding, warnings=dict.fromkeys(unknown, "unknown_token"))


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
            is_new = not any(places.share_inside(candidates.places(other)) > MOSTLY for other in chosen)
            chosen += [held[row]] if is_new and association[row, class_id] >= ASSOCIATED else []
        return [Lead(cause, class_id) for cause in chosen]

    return in_turns(map(of_class, search.class_ids))


def _merged_leads(search: Search, leads: Sequence[Lead]) -> dict[Lead, Lead]:
    """By lead, in their order: what is measured in its place. Words and signs are grouped across their kinds."""
    causes = Grouping(search).merged_leads([lead for lead in leads if KINDS[lead.cause.kind].grouped_with_words])
    for kind in KINDS.values():
        if not kind.grouped_with_words:
            causes |= kind.merged_leads(search, [lead for lead in leads if lead.cause.kind == kind.name])
    return {lead: causes[lead] for lead in leads if lead in causes}
