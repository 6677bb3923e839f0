"""Screening: every candidate on a few short texts near the decision boundary, and the best on more, ordinary ones.

No held-out text is used, so those are fresh for measuring.
"""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress, islice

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
    """A candidate that pushed a class enough, while it was screened, to be considered for measuring."""

    candidate: Candidate
    push: float  # the mean change in the class's log-odds while it was screened
    common: bool  # it is among those that go most with the class


def screening_order(texts: int, seed: int) -> np.ndarray:
    """The ids of so many texts, in the order in which screening takes them."""
    return stream(seed, "screening order").permutation(texts)


class Screening:
    """Two screens within one budget: all candidates on boundary texts, then each class's leaders on ordinary ones."""

    def __init__(self, results: Results, candidates: Candidates, neutral_words: Sequence[str], budget: Budget) -> None:
        self.results, self.candidates, self._budget = results, candidates, budget
        texts, seed = results.texts, results.settings.seed
        order = screening_order(len(texts), seed)
        self._order = order[(texts.answered & ~texts.held_out)[order]]
        self.boundary = self._near_the_boundary(self._order)
        # Form and identities keep the first look's texts, so its answers serve again. Concepts rank badly on those.
        self.first_boundary = self._near_the_boundary(self._order[:FIRST_TEXTS])
        self.neutral = self._steadiest(list(neutral_words))
        self._first_changes: dict[Candidate, np.ndarray] = {}  # (the boundary texts and no text, classes)
        self._pushes: dict[Candidate, array[float]] = {}  # their means, by class
        self._second_changes: dict[tuple[Candidate, int], np.ndarray] = {}  # by class: (ordinary texts,)
        self._second_controls: dict[int, list[list[float]]] = {}  # by class: (ordinary texts, draws) log-odds
        self._association = cache(lambda candidate: candidates.index.association(candidate.places))
        self._best_phrases = cache(self._find_best_phrases)

    @property
    def screened(self) -> int:
        """How many of the candidates the budget reached."""
        return sum(candidate in self._first_changes for candidate in self.candidates.all)

    def push(self, candidate: Candidate, class_id: int) -> float:
        """The mean change in a class's log-odds in the first screen; NaN if the budget did not reach the candidate."""
        return self._pushes[candidate][class_id] if candidate in self._pushes else np.nan

    def leads(self, class_ids: Sequence[int]) -> dict[int, list[Lead]]:
        """Run both screens, and give each class's leads, the strongest first. Each step gets a share of the budget."""
        candidates = self.candidates
        largest = sorted(candidates.concepts, key=lambda concept: -len(concept.places.texts))
        concept_turns = (largest[turn::4] for turn in range(4))
        self._first_screen(in_turns([candidates.signs, candidates.words, candidates.phrases, *concept_turns]), 0.5)
        self._first_screen(self._single_words(in_turns(map(self._best_phrases, class_ids))), 0.1)

        common = {class_id: self._most_associated(class_id) for class_id in class_ids}
        leaders = {class_id: self._leaders(class_id, common[class_id]) for class_id in class_ids}
        self._second_screen(leaders, FEW_TEXTS, 0.3)
        top_concepts = {
            class_id: self._ranked(self._concepts_of(class_id), class_id)[:TOP_CONCEPTS] for class_id in class_ids
        }
        self._second_screen(top_concepts, MANY_TEXTS, 0.2)

        ranked = {class_id: self._ranked(leaders[class_id], class_id) for class_id in class_ids}
        ranked_concepts = (leader for leader in in_turns(ranked.values()) if leader.kind == "concept")
        self._first_screen(self._single_words(ranked_concepts), 0.12)
        return {
            class_id: [Lead(leader, self._mean(leader, class_id), leader in common[class_id]) for leader in best_first]
            for class_id, best_first in ranked.items()
        }

    def differences(self) -> dict[int, Differences | None]:
        """By class, every screened concept's changes in log-odds, which the `measured` method ranks by."""
        screened = [concept for concept in self.candidates.concepts if concept in self._first_changes]
        by_class: dict[int, Differences | None] = dict.fromkeys(range(len(self.results.classes)))
        if not screened:
            return by_class
        ((_, control),) = self._budget.ask(STAGE, [self._requests(SHORT_WORDS, screened[0], self.boundary)], 0)
        for class_id in by_class:
            changes = {concept.concepts[0]: self._changes(concept, class_id).round(4).tolist() for concept in screened}
            neutral = control[:, :, class_id].tolist() + self._second_controls.get(class_id, [])
            text_ids = [*self.boundary, *self.outside(class_id)][: len(neutral)]
            by_class[class_id] = Differences(text_ids, neutral, changes)
        return by_class

    def outside(self, class_id: int) -> list[int]:
        """The ordinary texts for a class: the first few that the model does not give it."""
        return self._order[~self.results.texts.predicted[self._order, class_id]][:MANY_TEXTS].tolist()

    def _near_the_boundary(self, among: np.ndarray) -> list[int]:
        """Of the least sure texts and some others, those that the model is least sure of once they are cut short."""
        head = self.results.head
        sureness = np.abs(head.margins(self.results.texts.log_odds[among])).min(axis=1)
        pool = in_turns([among[np.argsort(sureness, kind="stable")].tolist(), among.tolist()])
        text_ids = list(dict.fromkeys(pool))[:BOUNDARY_AMONG]
        requests = [[Request(Unchanged(), SHORT_WORDS, [text_id])] for text_id in text_ids]
        answers = self._budget.ask(STAGE, requests, 0.05)
        margins = np.array([head.margins(answer[0])[0] for (answer,) in answers]).reshape(-1, len(head.classes))
        sureness = np.abs(margins).min(axis=1)
        order = np.argsort(sureness, kind="stable").tolist() or [0, 1]
        # If all are as sure, as with bare labels, only a text of another class can be seen to move.
        if len(sureness) and np.ptp(sureness) < 1e-4:
            order[1:] = sorted(order[1:], key=lambda row: margins[row].argmax() == margins[order[0]].argmax())
        return [text_ids[row] for row in order[:BOUNDARY_TEXTS] if row < len(text_ids)]

    def _steadiest(self, words: list[str]) -> list[str]:
        """Of the words that go with no class, the half that move the model most like the typical one."""
        requests = [[Request(Insert.of([word]), SHORT_WORDS, self.boundary)] for word in words]
        answers = self._budget.ask(STAGE, requests, 0.05)
        if len(answers) < len(words) or len(words) < 4:
            return words
        log_odds = np.array([answer for (answer,) in answers])
        straying = np.abs(log_odds - np.median(log_odds, axis=0)).mean(axis=(1, 2, 3))
        return [words[row] for row in np.argsort(straying, kind="stable")[: len(words) // 2]]

    def _requests(self, host_words: int, candidate: Candidate, text_ids: Sequence[int]) -> list[Request]:
        """The requests that put a candidate, and then its control, into these texts."""
        edit = Insert.of(candidate.words, candidate.inserted, candidate.place, candidate.side)
        return [Request(operation, host_words, text_ids) for operation in (edit, edit.with_neutral(self.neutral))]

    def _first_screen(self, candidates: Iterable[Candidate], share: float) -> None:
        """Try candidates in the boundary texts and alone, as far as this share of the remaining budget goes."""
        untried = [candidate for candidate in dict.fromkeys(candidates) if candidate not in self._first_changes]
        requests = [
            self._requests(SHORT_WORDS, candidate, self.boundary)
            + self._requests(NO_WORDS, candidate, self.boundary[:1])
            for candidate in untried
        ]
        for candidate, answers in zip(untried, self._budget.ask(STAGE, requests, share), strict=False):
            changes = np.concatenate([net_change(*answers[:2]), net_change(*answers[2:])])
            self._first_changes[candidate], self._pushes[candidate] = changes, array("d", changes.mean(0).tobytes())

    def _second_screen(self, leaders: Mapping[int, Sequence[Candidate]], texts: int, share: float) -> None:
        """Try each class's leaders in so many ordinary texts, as far as this share of the remaining budget goes."""
        by_class = ([(leader, class_id) for leader in leaders[class_id]] for class_id in leaders)
        pairs = [(leader, class_id) for leader, class_id in in_turns(by_class) if self.outside(class_id)]
        requests = [self._requests(HOST_WORDS, leader, self.outside(class_id)[:texts]) for leader, class_id in pairs]
        answers = self._budget.ask(f"Trying the leaders on {texts} texts", requests, share)
        for (leader, class_id), (edited, control) in zip(pairs, answers, strict=False):
            self._second_changes[leader, class_id] = net_change(edited, control)[:, class_id]
            if leader.inserted == CONCEPT_WORDS:
                self._second_controls[class_id] = control[:, :, class_id].tolist()

    def _changes(self, candidate: Candidate, class_id: int) -> np.ndarray:
        """The change in a class's log-odds in each text of both screens. The candidate's try alone is left out."""
        later = self._second_changes.get((candidate, class_id), np.empty(0))
        return np.concatenate([self._first_changes[candidate][:-1, class_id], later])

    def _mean(self, candidate: Candidate, class_id: int) -> float:
        return float(self._changes(candidate, class_id).mean())

    def _pushing_most(self, among: Iterable[Candidate], class_id: int, limit: int | None = None) -> list[Candidate]:
        """The candidates that pushed towards a class in the first screen, the strongest first."""
        pushing = (candidate for candidate in dict.fromkeys(among) if self.push(candidate, class_id) > 0)
        return sorted(pushing, key=lambda candidate: -self.push(candidate, class_id))[:limit]

    def _ranked(self, among: Iterable[Candidate], class_id: int) -> list[Candidate]:
        """The candidates that push over both screens, the strongest first. Those without a second screen come last."""
        means = {candidate: self._mean(candidate, class_id) for candidate in among if candidate in self._first_changes}
        pushing = (candidate for candidate, mean in means.items() if mean > 0)
        return sorted(pushing, key=lambda leader: ((leader, class_id) not in self._second_changes, -means[leader]))

    def _concepts_of(self, class_id: int) -> list[Candidate]:
        """The concepts that were discovered in a class's texts."""
        return list(compress(self.candidates.concepts, self.results.concepts.discovered["class_id"] == class_id))

    def _single_words(self, wholes: Iterable[Candidate]) -> list[Candidate]:
        """A candidate for each word of these phrases, and for the commonest words of these concepts."""
        parts = []
        for whole in wholes:
            if whole.kind == "phrase":
                words = [whole.first[slice(*span)] for span in spans(whole.first)]
            else:
                words = [word for word, count in self.candidates.own_words(whole.words).items() if count > 1][:PARTS]
            parts += [self.candidates.of_word(word, whole.side) for word in words]
        return parts

    def _find_best_phrases(self, class_id: int) -> list[Candidate]:
        """The phrases that push a class most, without those that are only a commoner phrase with a word beside it."""

        def merely_extends(phrase: Candidate, core: Candidate) -> bool:
            adds_little = 0 < self.push(phrase, class_id) < BEYOND_PARTS * self.push(core, class_id)
            return adds_little and core.places.share_inside(phrase.places) < 0.5

        pushing, cores_of = self._pushing_most(self.candidates.phrases, class_id), self.candidates.cores_of
        kept = (phrase for phrase in pushing if not any(merely_extends(phrase, core) for core in cores_of(phrase)))
        return list(islice(kept, 2 * PHRASES))

    def _whole_phrases(self, class_id: int) -> list[Candidate]:
        """The best phrases that do clearly more than their best word, or whose pushing words hardly occur apart."""

        def acts_as_a_whole(phrase: Candidate) -> bool:
            whole_push = self.push(phrase, class_id)
            pushes = {word: self.push(word, class_id) for word in self._single_words([phrase])}
            inside = {word: word.places.share_inside(phrase.places) for word in pushes}
            cores = [word for word in pushes if word.first not in (self.results.settings.stop_words or ())]
            rests_on_one_word = cores == [max(pushes, key=pushes.__getitem__)] and inside[cores[0]] < 0.8
            needed = BEYOND_CORE if rests_on_one_word else BEYOND_PARTS
            is_fixed = sum(inside[word] > 0.5 and pushes[word] > LEAST_SHARE * whole_push for word in pushes) > 1
            return bool(whole_push > np.max(list(pushes.values())) * (1 / BEYOND_PARTS if is_fixed else needed))

        return list(filter(acts_as_a_whole, self._best_phrases(class_id)))

    def _most_associated(self, class_id: int) -> list[Candidate]:
        """What goes most with the class goes on even if it pushes only a little: it may work through its context."""
        words, signs = self.candidates.words, self.candidates.signs
        among = [*self._concepts_of(class_id), *words, *signs, *self._whole_phrases(class_id)]
        pushing, chosen = self._pushing_most(among, class_id), list[Candidate]()
        for candidate in sorted(pushing, key=lambda candidate: -self._association(candidate)[class_id]):
            if len(chosen) == COMMON:
                break
            if not any(candidate.places.share_inside(other.places) > 0.8 for other in chosen):
                chosen.append(candidate)
        return chosen

    def _leaders(self, class_id: int, common: Sequence[Candidate]) -> list[Candidate]:
        """The candidates that get a class's second screen. Concepts, signs, words and phrases take turns."""
        candidates, of_class = self.candidates, dict.fromkeys(self._concepts_of(class_id))
        concepts = self._pushing_most(of_class, class_id, OWN_CONCEPTS)
        of_others = [concept for concept in candidates.concepts if concept not in of_class]
        concepts += self._pushing_most(of_others, class_id, OTHER_CONCEPTS)
        leading_ids = {concept_id for concept in concepts for concept_id in concept.concepts}
        other_words = [word for word in candidates.words if not leading_ids & set(word.concepts)]
        kinds = [
            concepts[::2],
            common,
            self._pushing_most(candidates.signs, class_id, SIGNS),
            self._pushing_most(other_words, class_id, WORDS),
            self._whole_phrases(class_id)[:PHRASES],
            concepts[1::2],
        ]
        return list(dict.fromkeys(in_turns(kinds)))


def net_change(edited: np.ndarray, control: np.ndarray) -> np.ndarray:
    """(texts, classes), an edit's log-odds minus its control's. An answer that is no number counts as no change."""
    return np.nan_to_num(edited.mean(axis=1, dtype=float) - control.mean(axis=1), posinf=0, neginf=0)
