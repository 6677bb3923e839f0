"""From a class's leads to its causes: twins and fragments are joined, and a cluster of opposites is split."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from explainer.causal.interventions import CONCEPT_WORDS
from explainer.core.vectors import unit
from explainer.findings.candidates import Candidate
from explainer.findings.index import Places
from explainer.findings.screening import LEAST_SHARE, Lead, Screening
from explainer.runs.results import Results
from explainer.texts.pairs import Side

STRONGEST, SIGNS, PHRASES = 12, 2, 2  # causes of a class that are measured, beside the common ones
SAME = 0.5  # the share of a lead's occurrences that lie within another's, from which they are one cause
ALIKE = 0.72  # the cosine of two concepts' CAVs, likewise
STEM = 5  # letters
NAMED = 3  # words


@dataclass(frozen=True, eq=False)
class Group:
    """Leads that are taken for one cause."""

    members: list[Lead]  # the strongest first

    @property
    def seed(self) -> Candidate:
        return self.members[0].candidate

    def holds(self, candidate: Candidate) -> bool:
        """Whether the candidate is a member, or mostly occurs inside one."""
        members = (lead.candidate for lead in self.members)
        return any(member is candidate or candidate.places.share_inside(member.places) > SAME for member in members)


def causes(screening: Screening, leads: Sequence[Lead], class_id: int) -> list[Candidate]:
    """Join a class's leads into the candidates that are worth measuring, the most promising first."""
    trimmed = [replace(lead, candidate=_trimmed(screening, lead.candidate, class_id)) for lead in leads]
    groups: list[Group] = []
    for lead in trimmed:
        whole = _whole_of(lead, trimmed)
        for group in groups:
            if group.holds(whole.candidate) or _are_twins(screening, whole.candidate, group.seed):
                break
        else:
            groups.append(group := Group([whole]))
        group.members.extend(member for member in dict.fromkeys([whole, lead]) if member not in group.members)
    chosen = [
        *groups[: STRONGEST // 4],
        *(group for group in groups if any(lead.common for lead in group.members)),
        *[group for group in groups if group.seed.kind == "sign"][:SIGNS],
        *groups[:STRONGEST],
        *[group for group in groups if group.seed.kind == "phrase"][:PHRASES],
    ]
    return _without_shared_words(screening, [_joined(screening, group) for group in dict.fromkeys(chosen)])


def _without_shared_words(screening: Screening, causes: Sequence[Candidate]) -> list[Candidate]:
    """A word that is in several causes stays only in the one that has most of its occurrences."""

    def owner(word: str, side: Side | None) -> Candidate:
        rivals = (rival for rival in causes if _is_words(rival) and rival.side == side)
        return max(rivals, key=lambda rival: rival.words.get(word, 0))

    separate = []
    for cause in causes:
        if _is_words(cause):
            kept = {word: count for word, count in cause.words.items() if owner(word, cause.side) is cause}
            cause = replace(cause, words=kept, places=screening.candidates.index.places(kept, cause.side))
        if cause.words:
            separate.append(cause)
    return separate


def _trimmed(screening: Screening, candidate: Candidate, class_id: int) -> Candidate:
    """A concept without its strays, and without the words that do little or the opposite."""
    if candidate.inserted == 1:
        return candidate
    candidates = screening.candidates
    words = candidates.own_words(candidate.words)
    pushes = {word: screening.push(candidates.of_word(word, candidate.side), class_id) for word in words}
    least = LEAST_SHARE * max((push for push in pushes.values() if push > 0), default=-np.inf)
    kept = {word: count for word, count in words.items() if not pushes[word] < least}
    return replace(candidate, words=kept, places=candidates.index.places(kept, candidate.side))


def _is_words(candidate: Candidate) -> bool:
    """Whether it is a concept or a single word, and no sign or phrase."""
    return candidate.kind == "concept"


def _whole_of(lead: Lead, leads: Sequence[Lead]) -> Lead:
    """The sign or phrase in which a lead mostly stands, such as the shape of a cluster of digits; or else itself."""
    part = lead.candidate

    def contains(whole: Candidate) -> bool:
        is_larger = (whole.places.characters, whole.kind) > (part.places.characters, part.kind)
        only_overlaps = part.kind == whole.kind == "phrase" and part.first not in whole.first
        return (
            not _is_words(whole) and is_larger and not only_overlaps and part.places.share_inside(whole.places) > SAME
        )

    wholes = [other for other in leads if other.push > LEAST_SHARE * lead.push and contains(other.candidate)]
    return max(wholes, key=lambda whole: whole.candidate.places.characters, default=lead)


def _are_twins(screening: Screening, candidate: Candidate, seed: Candidate) -> bool:
    """Whether one phrase holds the other; or two concepts share their occurrences, their stem or their direction."""
    if candidate.side != seed.side:
        return False
    if candidate.kind == seed.kind == "phrase":
        return f" {candidate.first} " in f" {seed.first} " or f" {seed.first} " in f" {candidate.first} "
    if not _is_words(candidate) or not _is_words(seed):
        return False
    if seed.places.share_inside(candidate.places) > SAME or candidate.first[:STEM] == seed.first[:STEM]:
        return True
    if not candidate.inserted == seed.inserted == CONCEPT_WORDS:
        return False
    cavs = _own_directions(screening.results)
    return float(cavs[candidate.concepts[0]] @ cavs[seed.concepts[0]]) > ALIKE


@lru_cache(maxsize=1)
def _own_directions(results: Results) -> dict[str, np.ndarray]:
    """Each concept's CAV minus their mean. In GPT-2 and T5 a few huge activations give all CAVs a common direction."""
    cavs = results.file.cavs("pattern")
    return dict(zip(results.concepts.discovered.index, unit(cavs - cavs.mean(axis=0)), strict=True))


def _joined(screening: Screening, group: Group) -> Candidate:
    """One candidate for a group: its seed if that is a sign or a phrase, and else all its members' words."""
    members, seed = [lead.candidate for lead in group.members], group.seed
    concepts = tuple(dict.fromkeys(concept_id for member in members for concept_id in member.concepts))
    if not _is_words(seed):
        return replace(seed, concepts=concepts)
    words = Counter[str]()
    for member in filter(_is_words, members):
        words |= Counter(member.words)
    places = Places.of(member.places.rows for member in members if _is_words(member))
    place = screening.candidates.of_word(seed.first, seed.side).place if len(words) == 1 else "anywhere"
    return Candidate("concept", dict(words.most_common()), places, concepts, place=place, side=seed.side)


def name_of(candidate: Candidate) -> str:
    return candidate.shape or ", ".join(telling_words(candidate.words))


def telling_words(words: Mapping[str, int]) -> list[str]:
    """The words that name a cause: the commonest, each stem once, and none that occurs only once unless all do."""
    stems: dict[str, str] = {}
    for word, count in words.items():
        known = any(word.startswith(stem) or stem.startswith(word) for stem in stems if min(len(stem), len(word)) > 3)
        if not known and count >= min(2, max(words.values())):
            stems.setdefault(word[:STEM], word)
    return list(stems.values())[:NAMED]
