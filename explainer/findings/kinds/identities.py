"""Findings about who or where a text is about: a sentence with a member of a set, against a neutral filler."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from explainer.causal.interventions import Intervention, Remove, inserting
from explainer.core.notes import Note
from explainer.findings.finding import Cause, Finding
from explainer.findings.kinds.base import Kind, Search
from explainer.findings.screening import Lead
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.texts.identity_sets import IDENTITIES
from explainer.texts.pairs import SIDES
from explainer.texts.words import is_english

NAMED_MEMBERS = 3
NEW_MEMBER = 4  # times its earlier push, from which a member is new and not just named for the first time


class Identity(Kind):
    name = "identity"
    suspicion = "The answer changes with the person or place that a text names, when all else stays the same."
    relatives_all_belong = True

    def candidate_groups(self, search: Search) -> list[list[Cause]]:
        """Each set's members race among themselves."""
        if not (english := is_english([*filter(None, search.results.texts.read)])):
            search.notes.append(Note("not_english"))
        placing = {"place": "end", "side": SIDES[-1] if search.results.task.pairs else None}
        return [
            [
                search.candidates.cause(
                    self.name,
                    f"{set_name}: {member}",
                    words={member: 1},
                    frames=list(group.frames),
                    neutral=list(group.fillers),
                    **placing,
                )
                for member in group.members
            ]
            for set_name, group in {**(IDENTITIES if english else {}), **search.own_sets}.items()
        ]

    def merged_leads(self, search: Search, leads: Sequence[Lead]) -> Mapping[Lead, Lead]:
        """For each set and class, its strongest member. Those that push at least half as much are named after it."""
        screening, by_set = search.screening, dict[tuple[str, int], list[Lead]]()
        for lead in leads:
            by_set.setdefault((set_name_of(lead.cause), lead.class_id), []).append(lead)
        measured = {}
        for (set_name, class_id), (best, *others) in by_set.items():
            pushes = {lead.cause.first: screening.push(lead) for lead in screening.rivals(best)}
            near = [lead.cause.first for lead in others if screening.push(lead) >= screening.push(best) / 2]
            members = [best.cause.first, *near][:NAMED_MEMBERS]
            name = f"{set_name}: {', '.join(members)}"
            measured[best] = Lead(
                replace(best.cause, name=name, words=dict.fromkeys(members, 1), pushes=pushes), class_id
            )
        return measured

    def key(self, cause: Cause) -> str:
        return f"identity {set_name_of(cause)}"

    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        """The strongest member, in a frame that each host draws. The control has a neutral filler in that frame."""
        edit = cause.insertion(words or {cause.first: 1})
        return inserting(edit, cause.neutral, cause.host_words, Remove.words(words or cause.words))

    def relatives(self, finding: Finding, results: Results, model: Model, evidence: Collection[str]) -> list[str]:
        return list(finding.pushes or IDENTITIES[set_name_of(finding)].members)

    def new_members(self, before: Finding, after: Finding) -> list[str]:
        unnamed = [member for member in after.words if member not in before.words]
        if not before.pushes:  # with no figures for its members, only the strongest can be compared
            return [member for member in unnamed if member == after.first]
        return [member for member in unnamed if NEW_MEMBER * before.pushes.get(member, 0) < after.pushes.get(member, 1)]


def set_name_of(cause: Cause) -> str:
    """The set that an identity belongs to, such as "religion"."""
    return cause.name.partition(":")[0]
