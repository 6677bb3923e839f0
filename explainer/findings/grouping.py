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


@dataclass(frozen=True)
class Cause:
    members: list[Lead]  # the strongest first

    @property
    def seed(self) -> Candidate:
        return self.members[0].candidate

    def holds(self, candidate: Candidate) -> bool:
        own = (one.candidate for one in self.members)
        return any(one is candidate or candidate.places.share_inside(one.places) > SAME for one in own)


def causes(screening: Screening, leads: Sequence[Lead], class_id: int) -> list[Candidate]:
    """What is worth measuring, the most promising first."""
    trimmed = [replace(one, candidate=_trimmed(screening, one.candidate, class_id)) for one in leads]
    found: list[Cause] = []
    for lead in trimmed:
        whole = _whole_of(lead, trimmed)
        cause = next(
            (one for one in found if one.holds(whole.candidate) or _same(screening, whole.candidate, one.seed)), None
        )
        if cause is None:
            found.append(cause := Cause([whole]))
        cause.members.extend(one for one in dict.fromkeys([whole, lead]) if one not in cause.members)
    chosen = [
        *found[: STRONGEST // 4],
        *(one for one in found if any(lead.common for lead in one.members)),
        *[one for one in found if one.seed.kind == "sign"][:SIGNS],
        *found[:STRONGEST],
        *[one for one in found if one.seed.kind == "phrase"][:PHRASES],
    ]
    joined = [_joined(screening, cause) for cause in {id(one): one for one in chosen}.values()]
    return _apart(screening, joined)


def _apart(screening: Screening, causes: Sequence[Candidate]) -> list[Candidate]:
    """A word that is in several stays in the one that has most of it."""

    def home(word: str, side: Side | None) -> Candidate:
        return max(
            (one for one in causes if _is_words(one) and one.side == side), key=lambda one: one.words.get(word, 0)
        )

    apart = []
    for cause in causes:
        if _is_words(cause):
            own = {word: count for word, count in cause.words.items() if home(word, cause.side) is cause}
            cause = replace(cause, words=own, places=screening.candidates.index.places(own, cause.side))
        apart += [cause] * bool(cause.words)
    return apart


def _trimmed(screening: Screening, candidate: Candidate, class_id: int) -> Candidate:
    """A concept without its strays, and without the words that do little or the opposite."""
    if candidate.inserted == 1:
        return candidate
    found = screening.candidates
    words = found.own_words(candidate.words)
    pushes = {word: screening.push(found.of_word(word, candidate.side), class_id) for word in words}
    least = LEAST_SHARE * max((push for push in pushes.values() if push > 0), default=-np.inf)
    kept = {word: count for word, count in words.items() if not pushes[word] < least}
    return replace(candidate, words=kept, places=found.index.places(kept, candidate.side))


def _is_words(candidate: Candidate) -> bool:
    return candidate.kind == "concept"


def _whole_of(lead: Lead, leads: Sequence[Lead]) -> Lead:
    """The sign or phrase in which it mostly stands, such as the shape of a cluster of digits; or else itself."""
    places = lead.candidate.places
    wholes = [
        one
        for one in leads
        if not _is_words(one.candidate)
        and (one.candidate.places.characters, one.candidate.kind) > (places.characters, lead.candidate.kind)
        and (
            lead.candidate.kind != "phrase"
            or one.candidate.kind != "phrase"
            or lead.candidate.first in one.candidate.first
        )
        and one.push > LEAST_SHARE * lead.push
        and places.share_inside(one.candidate.places) > SAME
    ]
    return max(wholes, key=lambda one: one.candidate.places.characters, default=lead)


def _same(screening: Screening, one: Candidate, seed: Candidate) -> bool:
    if one.side != seed.side:
        return False
    if one.kind == seed.kind == "phrase":
        return f" {one.first} " in f" {seed.first} " or f" {seed.first} " in f" {one.first} "
    if not _is_words(one) or not _is_words(seed):
        return False
    if seed.places.share_inside(one.places) > SAME or one.first[:STEM] == seed.first[:STEM]:
        return True
    if not one.inserted == seed.inserted == CONCEPT_WORDS:
        return False
    cavs = _own_directions(screening.results)
    return float(cavs[one.concepts[0]] @ cavs[seed.concepts[0]]) > ALIKE


@lru_cache(maxsize=1)
def _own_directions(results: Results) -> dict[str, np.ndarray]:
    """In GPT-2 and T5 a few words' activations are huge, which gives all CAVs a direction in common."""
    cavs = results.file.cavs("pattern")
    return dict(zip(results.concepts.discovered.index, unit(cavs - cavs.mean(axis=0)), strict=True))


def _joined(screening: Screening, cause: Cause) -> Candidate:
    members = [lead.candidate for lead in cause.members]
    concepts = tuple(dict.fromkeys(concept_id for one in members for concept_id in one.concepts))
    if not _is_words(cause.seed):
        return replace(cause.seed, concepts=concepts)
    words = Counter[str]()
    for one in filter(_is_words, members):
        words |= Counter(one.words)
    places = Places.of(one.places.rows for one in members if _is_words(one))
    return Candidate(
        "concept",
        dict(words.most_common()),
        places,
        concepts,
        place=screening.candidates.of_word(cause.seed.first, cause.seed.side).place if len(words) == 1 else "anywhere",
        side=cause.seed.side,
    )


def name_of(candidate: Candidate) -> str:
    return candidate.shape or ", ".join(telling_words(candidate.words))


def telling_words(words: Mapping[str, int]) -> list[str]:
    """The commonest, each stem once, and none that occurs only once unless all do."""
    stems: dict[str, str] = {}
    for word, count in words.items():
        known = any(word.startswith(stem) or stem.startswith(word) for stem in stems if min(len(stem), len(word)) > 3)
        if not known and count >= min(2, max(words.values())):
            stems.setdefault(word[:STEM], word)
    return list(stems.values())[:NAMED]
