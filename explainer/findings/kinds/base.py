"""What a kind of finding must say of itself. docs/contributing.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from explainer.causal.interventions import Intervention
from explainer.causal.oracles import Request
from explainer.core.intervals import share_interval
from explainer.core.notes import Note
from explainer.findings.budget import Budget
from explainer.findings.finding import MEASURED_WORDS, Cause, Finding, Fits, cause_id
from explainer.findings.screening import SHORT_WORDS, STAGE, Screening
from explainer.model.interface import Model
from explainer.runs.results import Results

TOKENS_PER_WORD, SPARE_TOKENS = 2, 16  # that are allowed for a host's words, and for what is put into it
CLEAR_FLIPS = 0.02  # the lower bound of the net share flipped; above 0, since many candidates are tried
STRONG_EFFECT = 1.0  # in log-odds: an effect that is surely larger counts, even if too few texts flipped to tell
LEAST_PUSH = 0.1  # in log-odds, from which a candidate that is screened goes on to be measured
RELATIVES = 48  # that a repair tries


@dataclass(frozen=True)
class Search:
    """What a kind may use to propose its candidates."""

    results: Results
    budget: Budget
    screening: Screening
    class_ids: Sequence[int]  # the classes that can be measured
    notes: list[Note] = field(default_factory=list)  # where a kind says what it could not try

    @property
    def host_words(self) -> int:
        """How many words of a host are kept, so that the model also reads what is put in at its end."""
        task, max_tokens = self.results.task, self.results.meta.model.max_tokens
        if max_tokens is None or not task.capabilities.has_gradients:  # a function's limit is not known
            return MEASURED_WORDS
        fitting = (max_tokens - SPARE_TOKENS) // TOKENS_PER_WORD // (2 if task.pairs else 1)
        return min(max(fitting, SHORT_WORDS), MEASURED_WORDS)

    def ask(self, kind: "Kind", groups: Sequence[Sequence[Request]], share: float) -> list[list[np.ndarray]]:
        """Screen a kind's candidates with a share of the remaining budget, and note it if that does not reach all."""
        answers = self.budget.ask(STAGE, groups, share)
        if len(answers) < len(groups):
            self.notes.append(Note("kind_cut_short", {"of_kind": kind.name}))
        return answers

    def cause(self, kind: "Kind", class_id: int, name: str, key: str | None = None) -> Cause:
        """A cause with no more than a name. Its id is made of `key`, or else of that name."""
        identifier = cause_id(self.results.classes[class_id], key or name)
        return Cause(
            id=identifier,
            class_id=class_id,
            kind=kind.name,
            name=name,
            neutral=self.screening.neutral,
            host_words=self.host_words,
        )


class Kind(ABC):
    """One kind of thing that a model may rely on: how it is found, put into texts, suspected and repaired."""

    name: ClassVar[str]
    suspicion: ClassVar[str] = ""  # in a sentence, the reason that `Note(name)` stands for
    from_texts: ClassVar[bool] = False  # its words come from the user's texts, and so may be private
    judged: ClassVar[bool] = False  # the judge can say whether its words fit their class
    suspect_by_nature: ClassVar[bool] = True  # it has no business to matter, so clear flips make it a suspect
    relatives_all_belong: ClassVar[bool] = False  # a repair covers its relatives even if they hardly push

    def candidates(self, search: Search) -> list[Cause]:
        """The causes to measure, the most promising first. The joint screening of the texts proposes its own."""
        return []

    @abstractmethod
    def intervention(self, cause: Cause, words: Mapping[str, int] | None = None) -> Intervention:
        """How the cause is measured; with `words`, the same for those in place of its own."""

    def reasons(self, finding: Finding, fits: Fits | None) -> Iterator[Note]:
        """Why a confirmed finding is suspected, if it is. By default, it is whenever it matters."""
        if matters(finding):
            yield Note(self.name)

    def relatives(self, finding: Finding, results: Results, model: Model, evidence: Collection[str]) -> list[str]:
        """Other words that may act as the finding's own do. `evidence` has those that the model fairly relies on."""
        return []

    def has_new_members(self, before: Finding, after: Finding) -> bool:
        """Whether the same finding of a later model is about other words than the earlier model's."""
        return False


def matters(finding: Finding) -> bool:
    """Whether a finding clearly turns more texts than its control, or surely has a strong effect and turns more."""
    is_strong = finding.low > STRONG_EFFECT * finding.unit and finding.flipped > finding.random_flipped
    return finding.net_low > CLEAR_FLIPS or is_strong


def misleads(finding: Finding) -> bool:
    """Whether the model is clearly mostly wrong where the finding disagrees with the label, and else mostly right."""
    counts = finding.holders
    if not (counts and counts.countering and counts.agreeing_right > counts.agreeing / 2):
        return False
    return share_interval(counts.countering_right / counts.countering, counts.countering)[1] < 0.5
