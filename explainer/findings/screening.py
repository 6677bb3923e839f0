"""Screening: every candidate on a few short texts near the decision boundary, and the best on more, ordinary ones.

No held-out text is used, so those are fresh for measuring.
"""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np

from explainer.causal.hosts import HOST_WORDS
from explainer.causal.interventions import CONCEPT_WORDS
from explainer.causal.operations import Insert, Unchanged
from explainer.causal.oracles import Request
from explainer.core.seeds import stream
from explainer.findings.budget import Budget, in_turns
from explainer.findings.candidates import Candidate, Candidates
from explainer.runs.differences import Differences
from explainer.runs.results import Results
from explainer.texts.words import spans

NO_WORDS, SHORT_WORDS = 0, 6  # of a host: with none, what goes in is the whole text
FIRST_TEXTS = 200  # all that a first look has
BOUNDARY_TEXTS, BOUNDARY_AMONG = 2, 48
FEW_TEXTS, MANY_TEXTS = 6, 24  # ordinary texts: for all of a class's leaders, and for its leading concepts
OWN_CONCEPTS, OTHER_CONCEPTS, WORDS, PHRASES, SIGNS, COMMON = 26, 6, 8, 4, 4, 5  # leaders of a class
TOP_CONCEPTS = 14
PARTS = 5  # a concept's commonest words, which are screened singly
BEYOND_PARTS = 1.25  # times what its best word does, from which a phrase counts
BEYOND_CORE = 2  # likewise, if the others are stop words: they mostly just give that word a grammatical place
LEAST_SHARE = 0.25  # of what the whole does, below which a part does not speak for it
STAGE = "Screening what the model may rely on"


@dataclass(frozen=True)
class Lead:
    candidate: Candidate
    push: float  # the mean change in the class's log-odds while it was screened
    common: bool  # it is among those that go most with the class


def screening_order(texts: int, seed: int) -> np.ndarray:
    return stream(seed, "screening order").permutation(texts)


class Screening:
    def __init__(self, results: Results, candidates: Candidates, neutral_words: Sequence[str], budget: Budget) -> None:
        self.results, self.candidates, self._budget = results, candidates, budget
        texts, seed = results.texts, results.settings.seed
        order = screening_order(len(texts), seed)
        self._order = order[(texts.answered & ~texts.held_out)[order]]
        self.boundary = self._near_the_boundary(self._order)
        # Form and identities keep the first look's texts, so its answers serve again. Concepts rank badly on those.
        self.first_boundary = self._near_the_boundary(self._order[:FIRST_TEXTS])
        self.neutral = self._steadiest(list(neutral_words))
        self._first: dict[Candidate, np.ndarray] = {}  # (the boundary texts and no text, classes)
        self._pushes: dict[Candidate, array[float]] = {}  # their means, by class
        self._association = cache(lambda one: candidates.index.association(one.places))
        self._best_phrases = cache(self._find_best_phrases)
        self._later: dict[tuple[Candidate, int], np.ndarray] = {}  # by class: (ordinary texts,)
        self._controls: dict[int, list[list[float]]] = {}

    @property
    def screened(self) -> int:
        return sum(one in self._first for one in self.candidates.all)

    def push(self, candidate: Candidate, class_id: int) -> float:
        """In the first screen; NaN if the budget did not reach it."""
        return self._pushes[candidate][class_id] if candidate in self._pushes else np.nan

    def leads(self, class_ids: Sequence[int]) -> dict[int, list[Lead]]:
        """By class, the best first."""
        found = self.candidates
        largest = sorted(found.concepts, key=lambda one: -len(one.places.texts))
        self._screen(in_turns([found.signs, found.words, found.phrases, *(largest[n::4] for n in range(4))]), 0.5)
        self._screen(self._parts(in_turns(map(self._best_phrases, class_ids))), 0.1)
        common = {k: self._common(k) for k in class_ids}
        leaders = {k: self._leaders(k, common[k]) for k in class_ids}
        self._confirm(in_turns([(one, k) for one in leaders[k]] for k in class_ids), FEW_TEXTS, 0.3)
        best = ([(one, k) for one in self._strongest(self._own(k), k)[:TOP_CONCEPTS]] for k in class_ids)
        self._confirm(in_turns(best), MANY_TEXTS, 0.2)
        ranked = {k: self._strongest(leaders[k], k) for k in class_ids}
        self._screen(self._parts(one for one in in_turns(ranked.values()) if one.kind == "concept"), 0.12)
        return {k: [Lead(one, self._mean(one, k), one in common[k]) for one in ranked[k]] for k in class_ids}

    def differences(self) -> dict[int, Differences | None]:
        """By class, what the `measured` method ranks by."""
        screened = [one for one in self.candidates.concepts if one in self._first]
        found: dict[int, Differences | None] = dict.fromkeys(range(len(self.results.classes)))
        if not screened:
            return found
        ((_, control),) = self._budget.ask(STAGE, [self._requests(SHORT_WORDS, screened[0], self.boundary)], 0)
        for k in found:
            changes = {one.concepts[0]: np.round(self._changes(one, k), 4).tolist() for one in screened}
            neutral = control[:, :, k].tolist() + self._controls.get(k, [])
            found[k] = Differences([*self.boundary, *self.outside(k)][: len(neutral)], neutral, changes)
        return found

    def _near_the_boundary(self, among: np.ndarray) -> list[int]:
        """Of the least sure texts and some others, those that the model is least sure of once they are cut short."""
        head = self.results.head
        doubt = np.abs(head.margins(self.results.texts.log_odds[among])).min(axis=1)
        pool = in_turns([among[np.argsort(doubt, kind="stable")].tolist(), among.tolist()])
        text_ids = list(dict.fromkeys(pool))[:BOUNDARY_AMONG]
        answers = self._budget.ask(
            STAGE, [[Request(Unchanged(), SHORT_WORDS, [text_id])] for text_id in text_ids], 0.05
        )
        margins = np.array([head.margins(answer[0])[0] for (answer,) in answers]).reshape(-1, len(head.classes))
        doubts = np.abs(margins).min(axis=1)
        order = np.argsort(doubts, kind="stable").tolist() or [0, 1]
        if (
            len(doubts) and np.ptp(doubts) < 1e-4
        ):  # as with bare labels: only a text of another class can be seen to move
            order[1:] = sorted(order[1:], key=lambda at: margins[at].argmax() == margins[order[0]].argmax())
        return [text_ids[at] for at in order[:BOUNDARY_TEXTS] if at < len(text_ids)]

    def _steadiest(self, words: list[str]) -> list[str]:
        """Of the words that go with no class, the half that move the model most like the typical one."""
        answers = self._budget.ask(
            STAGE, [[Request(Insert.of([word]), SHORT_WORDS, self.boundary)] for word in words], 0.05
        )
        if len(answers) < len(words) or len(words) < 4:
            return words
        log_odds = np.array([answer for (answer,) in answers])
        straying = np.abs(log_odds - np.median(log_odds, axis=0)).mean(axis=(1, 2, 3))
        return [words[at] for at in np.argsort(straying, kind="stable")[: len(words) // 2]]

    def _requests(self, host_words: int, candidate: Candidate, text_ids: Sequence[int]) -> list[Request]:
        """For the candidate in these texts, and for its control."""
        edit = Insert.of(candidate.words, candidate.inserted, candidate.place, candidate.side)
        return [Request(operation, host_words, text_ids) for operation in (edit, edit.with_neutral(self.neutral))]

    def _screen(self, candidates: Iterable[Candidate], share: float) -> None:
        new = [one for one in dict.fromkeys(candidates) if one not in self._first]
        questions = [
            self._requests(SHORT_WORDS, one, self.boundary) + self._requests(NO_WORDS, one, self.boundary[:1])
            for one in new
        ]
        for one, answers in zip(new, self._budget.ask(STAGE, questions, share), strict=False):
            self._first[one] = np.concatenate([net_change(*answers[:2]), net_change(*answers[2:])])
            self._pushes[one] = array("d", self._first[one].mean(axis=0).tobytes())

    def _confirm(self, pairs: Sequence[tuple[Candidate, int]], texts: int, share: float) -> None:
        pairs = [(one, k) for one, k in pairs if self.outside(k)]
        questions = [self._requests(HOST_WORDS, one, self.outside(k)[:texts]) for one, k in pairs]
        answers = self._budget.ask(f"Trying the leaders on {texts} texts", questions, share)
        for (one, k), (edited, control) in zip(pairs, answers, strict=False):
            self._later[one, k] = net_change(edited, control)[:, k]
            if one.inserted == CONCEPT_WORDS:
                self._controls[k] = control[:, :, k].tolist()

    def outside(self, class_id: int) -> list[int]:
        return self._order[~self.results.texts.predicted[self._order, class_id]][:MANY_TEXTS].tolist()

    def _changes(self, candidate: Candidate, class_id: int) -> np.ndarray:
        return np.concatenate([self._first[candidate][:-1, class_id], self._later.get((candidate, class_id), [])])

    def _mean(self, candidate: Candidate, class_id: int) -> float:
        return float(self._changes(candidate, class_id).mean())

    def _best(self, among: Iterable[Candidate], class_id: int, most: int) -> list[Candidate]:
        pushes = {one: own[class_id] for one in among if (own := self._pushes.get(one)) and own[class_id] > 0}
        return sorted(pushes, key=lambda one: -pushes[one])[:most]

    def _strongest(self, among: Iterable[Candidate], class_id: int) -> list[Candidate]:
        """Those that were tried on ordinary texts come first."""
        pushing = [one for one in among if one in self._first and self._mean(one, class_id) > 0]
        return sorted(pushing, key=lambda one: ((one, class_id) not in self._later, -self._mean(one, class_id)))

    def _own(self, class_id: int) -> list[Candidate]:
        found_in = self.results.concepts.discovered["class_id"]
        return [one for one, own in zip(self.candidates.concepts, found_in == class_id, strict=True) if own]

    def _parts(self, wholes: Iterable[Candidate]) -> list[Candidate]:
        parts = []
        for whole in wholes:
            if whole.kind == "phrase":
                words = [whole.first[slice(*span)] for span in spans(whole.first)]
            else:
                words = [word for word, count in self.candidates.own_words(whole.words).items() if count > 1][:PARTS]
            parts += [self.candidates.of_word(word, whole.side) for word in words]
        return parts

    def _find_best_phrases(self, class_id: int) -> list[Candidate]:
        """Without those that are only a commoner phrase with a word beside it."""
        every = self._best(self.candidates.phrases, class_id, len(self.candidates.phrases))

        def extends(one: Candidate, core: Candidate) -> bool:
            weak = 0 < self.push(one, class_id) < BEYOND_PARTS * self.push(core, class_id)
            return weak and core.places.share_inside(one.places) < 0.5

        cores = self.candidates.cores_of
        return list(islice((one for one in every if not any(extends(one, core) for core in cores(one))), 2 * PHRASES))

    def _whole_phrases(self, class_id: int) -> list[Candidate]:
        """Those that do clearly more than their best word, or in which several words that push mostly stand."""

        def counts(phrase: Candidate) -> bool:
            whole, pushes = (
                self.push(phrase, class_id),
                {one: self.push(one, class_id) for one in self._parts([phrase])},
            )
            inside = {part: part.places.share_inside(phrase.places) for part in pushes}
            cores = [part for part in pushes if part.first not in (self.results.settings.stop_words or ())]
            carried = cores == [max(pushes, key=pushes.__getitem__)] and inside[cores[0]] < 0.8
            needed = BEYOND_CORE if carried else BEYOND_PARTS
            bound = sum(inside[part] > 0.5 and pushes[part] > LEAST_SHARE * whole for part in pushes) > 1
            return bool(whole > np.max(list(pushes.values())) * (1 / BEYOND_PARTS if bound else needed))

        return [one for one in self._best_phrases(class_id) if counts(one)]

    def _common(self, class_id: int) -> list[Candidate]:
        """What goes most with the class goes on even if it pushes only a little: it may work through its context."""
        found = self.candidates
        among = [*self._own(class_id), *found.words, *found.signs, *self._whole_phrases(class_id)]
        pushing = self._best(among, class_id, len(among))
        chosen: list[Candidate] = []
        for one in sorted(pushing, key=lambda one: -self._association(one)[class_id]):
            if len(chosen) == COMMON:
                break
            if not any(one.places.share_inside(other.places) > 0.8 for other in chosen):
                chosen.append(one)
        return chosen

    def _leaders(self, class_id: int, common: Sequence[Candidate]) -> list[Candidate]:
        found, own = self.candidates, dict.fromkeys(self._own(class_id))
        concepts = self._best(own, class_id, OWN_CONCEPTS)
        concepts += self._best([one for one in found.concepts if one not in own], class_id, OTHER_CONCEPTS)
        led = {concept_id for one in concepts for concept_id in one.concepts}
        kinds = [
            concepts[::2],
            common,
            self._best(found.signs, class_id, SIGNS),
            self._best([one for one in found.words if not led & set(one.concepts)], class_id, WORDS),
            self._whole_phrases(class_id)[:PHRASES],
            concepts[1::2],
        ]
        return list(dict.fromkeys(in_turns(kinds)))


def net_change(edited: np.ndarray, control: np.ndarray) -> np.ndarray:
    """(texts, classes), an edit's log-odds minus its control's. An answer that is no number counts as no change."""
    return np.nan_to_num(edited.mean(axis=1, dtype=float) - control.mean(axis=1), posinf=0, neginf=0)
