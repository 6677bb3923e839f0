"""From leads to causes: twins and fragments are joined, and a word that does it all stands alone."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from explainer.core.vectors import unit
from explainer.findings.budget import GROUPING
from explainer.findings.finding import Cause
from explainer.findings.kinds.base import Search
from explainer.findings.screening import ROUNDS, Lead
from explainer.texts.words import spans, spelling

PARTS = 5  # a concept's commonest words, which are tried singly
LEAST_SHARE = 0.4  # of the push of the best, below which a part does not belong
BEYOND_PARTS = 1.25  # times the push of its best word, from which a phrase counts
BEYOND_CORE = 2  # likewise, if the others are stop words, which mostly just give that word a grammatical place
SAME = 0.5  # the share of a lead's occurrences that lie within another's, from which they are one cause
ALIKE = 0.72  # the cosine of two concepts' CAVs, likewise
STEM = 5  # letters
NAMED = 3  # words

C = TypeVar("C", bound=Cause)


class Grouping:
    """Tries the parts of concepts and phrases singly, on the hosts of the race's second round, and compares them."""

    def __init__(self, search: Search) -> None:
        self._search, self._candidates, self._screening = search, search.candidates, search.screening

    def merged_leads(self, leads: Sequence[Lead]) -> dict[Lead, Lead]:
        """By the first of each cause's leads: the whole cause, as it occurs in the texts."""
        tried = (part for lead in leads for part in (lead, *self._cores(lead), *self._parts(lead)))
        self._screening.try_out(tried, ROUNDS[0], GROUPING)
        measured: dict[Lead, Lead] = {}
        for class_id in dict.fromkeys(lead.class_id for lead in leads):
            of_class = [lead for lead in leads if lead.class_id == class_id]
            trimmed = {lead: self._trimmed(lead) for lead in sorted(of_class, key=self._strongest_first)}
            groups: list[dict[Lead, list[Cause]]] = []
            for lead, cause in trimmed.items():
                whole = self._whole_of(lead, trimmed)
                if (group := next((group for group in groups if self._belongs(whole, _members(group))), None)) is None:
                    groups.append(group := {})
                group[lead] = [whole, cause]
            causes = self._without_shared_words([self._joined(_members(group)) for group in groups])
            for group, joined in zip(groups, causes, strict=True):
                measured |= {min(group, key=of_class.index): Lead(joined, class_id)} if joined else {}
        return measured

    def _strongest_first(self, lead: Lead) -> tuple[int, float]:
        return -len(self._screening.changes(lead)), -np.nan_to_num(self._screening.push(lead))

    def _cores(self, lead: Lead) -> list[Lead]:
        """The leads of the shorter and far commoner phrases that a phrase holds."""
        held, texts = f" {spelling(lead.cause.first)} ", lead.cause.texts
        phrases = self._candidates.phrases if lead.cause.kind == "phrase" else ()
        cores = (core for core in phrases if f" {spelling(core.first)} " in held and core.texts > 2 * texts)
        return [Lead(core, lead.class_id) for core in cores]

    def _parts(self, lead: Lead) -> list[Lead]:
        """A lead for each word of a phrase, or for each of a concept's commonest words."""
        cause, words = lead.cause, []
        if self._candidates.is_whole_concept(cause):
            words = [word for word, count in self._candidates.own_words(cause.words).items() if count > 1][:PARTS]
        elif cause.kind == "phrase" and len(inside := list(spans(cause.first))) > 1:
            words = [cause.first[start:end] for start, end in inside]
        return [Lead(self._candidates.of_word(word, cause.side), lead.class_id) for word in words]

    def _push(self, lead: Lead) -> float:
        return self._screening.push(lead, ROUNDS[0])

    def _trimmed(self, lead: Lead) -> Cause:
        """A concept without its strays and idle words; a phrase, or its core or best word if the others add nothing."""
        if cores := [core for core in self._cores(lead) if self._push(core) > self._push(lead) / BEYOND_CORE]:
            return self._trimmed(max(cores, key=self._push))
        cause, places = lead.cause, self._candidates.places
        pushes = {part.cause: push for part in self._parts(lead) if not math.isnan(push := self._push(part))}
        best = max(pushes, key=pushes.__getitem__, default=None)
        acting = [
            part for part, push in pushes.items() if best and push >= min(LEAST_SHARE * pushes[best], pushes[best])
        ]
        if self._candidates.is_whole_concept(cause):
            # Where few of the tried words act, the cluster is no family, and its rarer words are left out too.
            words = self._candidates.own_words(cause.words)
            kept, idle = ({spelling(part.first) for part in parts} for parts in (acting, pushes.keys() - acting))
            is_family = len(idle) <= 1.5 * len(kept)
            if best and pushes[best] < LEAST_SHARE * self._push(lead) / cause.inserted and len(words) > len(pushes):
                kept, idle, is_family = set(), kept | idle, True  # the push must come from the rarer words
            words = {word: count for word, count in words.items() if word in kept or (is_family and word not in idle)}
            return replace(cause, words=words, inserted=1)
        if best is None:
            return cause
        telling = [
            part for part in pushes if spelling(part.first) not in (self._search.results.settings.stop_words or ())
        ]
        is_fixed = places(best).share_inside(places(cause)) > SAME and len(acting) > 1
        needed = pushes[best] * (1 / BEYOND_PARTS if is_fixed else BEYOND_CORE if telling == [best] else BEYOND_PARTS)
        return cause if self._push(lead) > needed else best

    def _whole_of(self, lead: Lead, trimmed: Mapping[Lead, Cause]) -> Cause:
        """The sign or phrase in which a lead mostly stands, such as the shape of some digits; or else itself."""
        part, places = trimmed[lead], self._candidates.places

        def contains(whole: Cause) -> bool:
            is_larger = (places(whole).characters, whole.kind) > (places(part).characters, part.kind)
            only_overlaps = part.kind == whole.kind == "phrase" and spelling(part.first) not in spelling(whole.first)
            is_inside = places(part).share_inside(places(whole)) > SAME
            return whole.kind in ("phrase", "sign") and is_larger and is_inside and not only_overlaps

        least = LEAST_SHARE * self._push(lead) / lead.cause.inserted
        wholes = (whole for other, whole in trimmed.items() if self._push(other) > least and contains(whole))
        return max(wholes, key=lambda whole: places(whole).characters, default=part)

    def _belongs(self, cause: Cause, group: Sequence[Cause]) -> bool:
        """Whether a cause mostly occurs inside a member, or shares its words, stem or direction with the leader."""
        places, leader = self._candidates.places, group[0]
        if any(member is cause or places(cause).share_inside(places(member)) > SAME for member in group):
            return True
        first, leading = spelling(cause.first), spelling(leader.first)
        if "sign" in (cause.kind, leader.kind) or (cause.side or leader.side) != (leader.side or cause.side):
            return False
        if " " in first or " " in leading:
            return cause.kind == leader.kind and (f" {first} " in f" {leading} " or f" {leading} " in f" {first} ")
        if places(leader).share_inside(places(cause)) > SAME or first[:STEM] == leading[:STEM]:
            return True
        are_clusters = min(len(cause.words), len(leader.words)) > 1
        return are_clusters and self._directions[cause.concepts[0]] @ self._directions[leader.concepts[0]] > ALIKE

    @cached_property
    def _directions(self) -> dict[str, np.ndarray]:
        """Each concept's CAV minus their mean. In GPT-2 and T5 a few huge activations give all a common direction."""
        results = self._search.results
        cavs = results.file.cavs("pattern")
        return dict(zip(results.concepts.discovered.index, unit(cavs - cavs.mean(axis=0)), strict=True))

    def _joined(self, group: Sequence[Cause]) -> Cause:
        """One cause for a group: its leader if that is a sign or a phrase, and else all its concepts' words."""
        leader, concepts = group[0], list(dict.fromkeys(concept for member in group for concept in member.concepts))
        if leader.kind == "word":  # the texts say more of a word than the vocabulary does
            leader = next((member for member in group if member.kind == "concept"), leader)
        if leader.kind != "concept":
            return replace(leader, concepts=concepts)
        words = Counter[str]()
        for member in group:
            if member.kind == "concept":
                words |= Counter({spelling(word): count for word, count in member.words.items()})
        return self._candidates.cause(
            "concept", "", words=dict(words.most_common()), concepts=concepts, side=leader.side
        )

    def _without_shared_words(self, causes: Sequence[Cause]) -> Iterator[Cause | None]:
        """Each cause as it occurs. A word of several concepts stays in the one that has most of its occurrences."""
        for cause in causes:
            if cause.kind == "concept":
                rivals = [rival for rival in causes if rival.kind == "concept" and rival.side == cause.side]
                owned = {
                    word: count
                    for word, count in cause.words.items()
                    if max(rivals, key=lambda rival: rival.words.get(word, 0)) is cause
                }
                cause = self._candidates.as_it_occurs(replace(cause, words=owned))
            yield named(cause) if cause.words else None


def _members(group: Mapping[Lead, Sequence[Cause]]) -> list[Cause]:
    return [cause for causes in group.values() for cause in causes]


def named(cause: C) -> C:
    """The cause, under the name of its shape or of its telling words."""
    return replace(cause, name=cause.shape or ", ".join(telling_words(cause.words)))


def telling_words(words: Mapping[str, int]) -> list[str]:
    """The words that name a cause: the commonest, each stem once, and none that occurs only once unless all do."""
    stems: dict[str, str] = {}
    for written, count in words.items():
        word = spelling(written)
        known = any(word.startswith(stem) or stem.startswith(word) for stem in stems if min(len(stem), len(word)) > 3)
        if not known and count >= min(2, max(words.values())):
            stems.setdefault(word if " " in word else word[:STEM], written)
    return list(stems.values())[:NAMED]
