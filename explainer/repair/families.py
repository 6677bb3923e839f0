"""The words that a repair covers: a finding's own, and their relatives. Some relatives are kept back for the proof."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from explainer.causal.hosts import HOST_WORDS, Host
from explainer.causal.interventions import Intervention, without_all
from explainer.causal.measuring import Question, measure_all
from explainer.causal.oracles import Oracle
from explainer.core.seeds import stream
from explainer.findings.finding import Finding
from explainer.findings.kinds import KINDS, intervention_of
from explainer.findings.stored import stored_findings
from explainer.model.interface import Model
from explainer.runs.groups import bare, plural_of
from explainer.runs.results import Results
from explainer.texts.identity_sets import IDENTITIES
from explainer.texts.words import find_phrases, spelling

SLOT_TEXTS = 2000  # from which a slot's other fillers are taken
EVIDENCE_WORDS = 6  # of each finding that is fair evidence
HOSTS = 4  # texts on which each relative is tried
LEAST_SHARE = 0.25  # of the finding's own push, below which a similar word is no relative
MOST_UNSEEN, UNSEEN_EVERY = 6, 3  # relatives that are kept back: one in every three, from the strongest down


@dataclass(frozen=True)
class Family:
    """A finding, and the words that act as its own do."""

    finding: Finding
    taught: list[str]  # relatives that the repair puts into texts, beside the finding's own words
    unseen: list[str]  # relatives that it never meets

    @property
    def words(self) -> list[str]:
        """All that the repair covers."""
        return [*self.finding.words, *self.taught]

    @cached_property
    def names_a_group(self) -> bool:
        """Whether it is an identity, or its leading word is a member of one of our sets."""
        members = (bare(member) for group in IDENTITIES.values() for member in group.members)
        forms = {form for member in map(spelling, members) for form in (member, plural_of(member))}
        return bool(self.finding.pushes) or spelling(self.finding.first) in forms

    def intervention(self, words: Sequence[str] | None = None) -> Intervention:
        """The finding's intervention with these words, or else with all that are covered. A shape stays whole."""
        if words is None and (self.finding.shape or not self.finding.words):
            return intervention_of(self.finding)
        wanted = self.words if words is None else words
        return intervention_of(self.finding, dict.fromkeys(map(bare, wanted) if self.finding.pushes else wanted, 1))

    def is_in(self, text: str, words: Sequence[str] | None = None) -> bool:
        """Whether a real text holds these words, or any of the family's, the unseen too. A group may be plural."""
        wanted = [*self.words, *self.unseen] if words is None else words
        if self.names_a_group:
            return bool(
                find_phrases(text, [form for word in wanted for form in (bare(word), plural_of(spelling(bare(word))))])
            )
        return self.intervention(None if self.finding.shape or not wanted else wanted).is_in(text)

    def swapped(self, text: str, rng: np.random.Generator) -> str:
        """A real text with another of the family's words in the place of the first that it holds, if there is one."""
        words = [*map(bare, self.words)] if self.finding.pushes else self.words
        for start, end in find_phrases(text, words)[:1]:
            if others := [word for word in words if spelling(word) != spelling(text[start:end])]:
                return text[:start] + others[rng.integers(len(others))] + text[end:]
        return text


class Neutraliser:
    """Takes some families' words out of real texts. A slot is not left empty, but gets what fills it in other texts."""

    def __init__(self, families: Sequence[Family], texts: Sequence[str], seed: int) -> None:
        self._undone, self._seed = [family.intervention() for family in families], seed
        self._refills = []
        for family in (family for family in families if family.finding.after):
            own, is_in = family.finding.insertion(), family.intervention().is_in
            slots = ((text, own.slot(Host(text, 0, 0, None))) for text in texts[:SLOT_TEXTS])
            fillers = Counter(text[slice(*slot)] for text, slot in slots if slot and not is_in(text[slice(*slot)]))
            self._refills += [family.finding.insertion(fillers)] if fillers else []

    def finds(self, text: str) -> bool:
        return any(intervention.is_in(text) for intervention in self._undone)

    def __call__(self, text: str, draw: int) -> str:
        """The text without the words. `draw` decides what fills a slot."""
        for refill in self._refills:
            if refill.slot(host := Host(text, draw, self._seed, None)):
                text = refill.edits(host)[0].apply(text)
        return without_all(text, self._undone)


def families_of(results: Results, model: Model, findings: Sequence[Finding]) -> list[Family]:
    """The family of each finding. Families overlap, and a word is unseen only if none of them teaches it."""
    families = [_family(results, model, finding) for finding in findings]
    own_words = {word for finding in findings for word in finding.words}
    unseen = {word for family in families for word in family.unseen} - own_words
    return [
        replace(
            family,
            taught=[word for word in family.taught if word not in unseen],
            unseen=[word for word in family.unseen if word in unseen],
        )
        for family in families
    ]


def evidence_words(results: Results, families: Sequence[Family], *, unseen: bool) -> dict[int, list[str]]:
    """By class, single words that the run found to be fair evidence for it, which must still count after a repair.

    Every other word is `unseen`: kept from the training, for the proof. None belongs to one of the `families`.
    """
    stored = stored_findings(results)
    by_class: dict[int, list[str]] = defaultdict(list)
    for finding in stored.all if stored else ():
        if finding.kind == "concept" and finding.verdict == "confirmed" and not finding.suspect:
            by_class[finding.class_id] += [word for word in finding.words if word.isalpha()][:EVIDENCE_WORDS]
    return {
        class_id: [word for word in words[int(unseen) :: 2] if not any(family.is_in(word) for family in families)]
        for class_id, words in by_class.items()
    }


def _family(results: Results, model: Model, finding: Finding) -> Family:
    """Find the similar words that also push as the finding does. Similarity alone would include opposites."""
    texts, seed, kind, stored = results.texts, results.settings.seed, KINDS[finding.kind], stored_findings(results)
    order = stream(seed, "relatives").permutation(len(texts))
    hosts = order[(texts.answered & ~texts.held_out & ~texts.predicted[:, finding.class_id])[order]][:HOSTS].tolist()
    evidence = {word for other in (stored.all if stored else ()) if not other.suspect for word in other.words}
    candidates = [word for word in kind.relatives(finding, results, model, evidence) if word not in finding.words]
    if not candidates or not hosts:
        return Family(finding, candidates, [])
    tried = [intervention_of(finding), *(intervention_of(finding, {word: 1}) for word in candidates)]
    questions = [Question(_against_the_start(intervention), finding.class_id, hosts) for intervention in tried]
    measurements = measure_all(Oracle(model, results.head, texts.read, seed), questions)
    own_push, *pushes = np.nan_to_num([measurement.effect.mean for measurement in measurements])
    threshold = 0 if kind.relatives_all_belong else LEAST_SHARE * max(own_push, 0)
    pushing = [candidates[number] for number in np.argsort(pushes, kind="stable")[::-1] if pushes[number] > threshold]
    unseen = pushing[1::UNSEEN_EVERY][:MOST_UNSEEN]
    belonging = candidates if kind.relatives_all_belong else pushing
    return Family(finding, [word for word in belonging if word not in unseen], unseen)


def _against_the_start(intervention: Intervention) -> Intervention:
    """Return a cheaper intervention for many words: short host texts, with the unedited texts as the control."""
    return Intervention(intervention.edit, intervention.start or intervention.control, None, HOST_WORDS)
