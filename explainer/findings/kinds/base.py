"""What a kind of finding must say of itself. docs/contributing.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from explainer.causal.interventions import Intervention
from explainer.core.intervals import share_interval
from explainer.core.notes import Note
from explainer.findings.budget import Budget
from explainer.findings.candidates import Candidates
from explainer.findings.finding import Cause, Finding
from explainer.findings.screening import Lead, Screening
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.texts.identity_sets import IdentitySet
from explainer.texts.words import spelling

RELATIVES = 48  # that a repair tries


@dataclass(frozen=True)
class Search:
    """What a kind may use to propose its candidates."""

    results: Results
    model: Model
    budget: Budget
    candidates: Candidates  # those of the texts; its `cause` makes any other
    screening: Screening
    class_ids: Sequence[int]  # the classes that can be measured
    own_sets: Mapping[str, IdentitySet]  # the user's identities
    notes: list[Note] = field(default_factory=list)  # where a kind says what it could not try


class Kind(ABC):
    """One kind of thing that a model may rely on: how it is found, put into texts, suspected and repaired."""

    name: ClassVar[str]
    suspicion: ClassVar[str] = ""  # in a sentence, the reason that `Note(name)` stands for
    from_texts: ClassVar[bool] = False  # its words may come from the user's texts, and so may be private
    grouped_with_words: ClassVar[bool] = False  # its leads are merged with those of other kinds, not by `merged_leads`
    judged: ClassVar[bool] = False  # the judge says whether its words have to do with their class
    suspect_by_nature: ClassVar[bool] = True  # it is a suspect if it matters, unless the judge clears it
    listed_if_fair: ClassVar[bool] = True  # it is worth reading even if the judge clears it
    relatives_all_belong: ClassVar[bool] = False  # a repair covers its relatives even if they hardly push
    acts_together: ClassVar[bool] = False  # its words do little alone, so many go into each text
    turns_away: ClassVar[bool] = False  # it takes its class away from texts, and does not give it

    @abstractmethod
    def candidate_groups(self, search: Search) -> list[list[Cause]]:
        """Its candidates in groups, the most promising first. Screening compares each only with its own group."""

    @abstractmethod
    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        """How the cause is measured; with `words`, the same for those in place of its own."""

    def follow_up_leads(self, search: Search, leads: Sequence[Lead]) -> list[Lead]:
        """New (cause, class) pairs, such as longer triggers, built from `leads`: the screening's best of all kinds."""
        return []

    def merged_leads(self, search: Search, leads: Sequence[Lead]) -> Mapping[Lead, Lead]:
        """Map the best of each group of like leads to the lead that is measured for the group. Others are dropped."""
        return {lead: lead for lead in leads}

    def key(self, cause: Cause) -> str:
        """What a finding's id is made of, beside its class."""
        return cause.name

    def reasons(self, finding: Finding, fits: bool | None) -> Iterator[Note]:
        """Why the finding is suspected, if it matters. `fits` is the judge's answer, or None without one."""
        if fits is None and self.suspect_by_nature:
            yield Note(self.name)
        elif fits is False:
            yield Note("misfit")
        else:
            return
        if self.from_texts and _misleads(finding):
            yield Note("misleads")

    def relatives(self, finding: Finding, results: Results, model: Model, evidence: Collection[str]) -> list[str]:
        """Other words that may act as the finding's own do. `evidence` has those that the model fairly relies on."""
        return []

    def is_all_capitals(self, cause: Cause) -> bool:
        """Whether its edit writes the whole text in capitals."""
        return False

    def new_members(self, before: Finding, after: Finding) -> list[str]:
        """The words that the same finding of a later model is about, and the earlier model's was not."""
        known = {*map(spelling, [*before.words, *before.also])}
        return [word for word in after.also if spelling(word) not in known]


def _misleads(finding: Finding) -> bool:
    """Whether the model is clearly mostly wrong where the finding disagrees with the label, and else mostly right."""
    counts = finding.holders
    if not (counts and counts.countering and counts.agreeing_right > counts.agreeing / 2):
        return False
    return share_interval(counts.countering_right / counts.countering, counts.countering)[1] < 0.5
