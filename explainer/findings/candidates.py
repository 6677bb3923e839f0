"""What a model might rely on: concepts, words and phrases that go with a class, and signs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from explainer.causal.carriers import INSERTED_WORDS, Place
from explainer.findings.index import FEWEST_HOLDERS, LONGEST_PHRASE, Index, Places
from explainer.findings.signs import SHAPES, signs_in
from explainer.runs.results import Results

Kind = Literal["concept", "phrase", "sign", "form", "identity"]

WORDS, PHRASES = 30, 8  # a class; phrases of each length
ASSOCIATED = 2.0  # standard deviations, from which they go with the class
SIGNS = 40
EXAMPLES = 20  # of a shape
NEUTRAL_WORDS = 16
OWN_SHARE = 0.15  # of a word's occurrences, from which it belongs to a concept rather than straying into it
USUAL = 0.6  # of a sign's or phrase's occurrences, from which the start or the end is its place


@dataclass(frozen=True, eq=False)
class Candidate:
    kind: Kind
    words: Mapping[str, int]  # what goes in, each as likely as its count
    places: Places  # where the run's texts hold it
    concepts: tuple[str, ...] = ()
    inserted: int = 1  # of the words, into each text
    place: Place = "anywhere"
    shape: str | None = None  # one of SHAPES, of which the words are examples

    @property
    def first(self) -> str:
        return next(iter(self.words))


class Candidates:
    def __init__(self, results: Results) -> None:
        self._results, self._texts = results, results.texts.read
        self.index = Index(self._texts, results.texts.predicted, results.texts.held_out)
        self._overall = Counter(results.words.pool)
        self.concepts = [self.of_concept(concept_id) for concept_id in results.concepts.discovered.index]
        self._homes: dict[str, list[str]] = {}
        for concept in self.concepts:
            for word in self.own_words(concept.words):
                self._homes.setdefault(word, []).extend(concept.concepts)
        self._single: dict[str, Candidate] = {}
        self.words = [self.of_word(word) for word, _ in self.index.associated(1, WORDS, ASSOCIATED)]
        self.phrases = self._phrases()
        self.signs = self._signs()
        self.all = [*self.concepts, *self.words, *self.phrases, *self.signs]

    def own_words(self, words: Mapping[str, int]) -> dict[str, int]:
        """A concept's commonest word, and the others that did not stray into it."""
        return {
            word: count
            for place, (word, count) in enumerate(words.items())
            if not place or count >= OWN_SHARE * self._overall[word]
        }

    def of_concept(self, concept_id: str) -> Candidate:
        words = self._results.concepts.table["words"][concept_id]
        return Candidate("concept", words, self.index.places(self.own_words(words)), (concept_id,), INSERTED_WORDS)

    def of_word(self, word: str) -> Candidate:
        """A part of the concepts that hold it, or else a phrase of one word."""
        if word not in self._single:
            places, homes = self.index.places([word]), tuple(self._homes.get(word, ()))
            found = Candidate("concept" if homes else "phrase", {word: max(len(places.rows), 1)}, places, homes)
            self._single[word] = self._placed(found)
        return self._single[word]

    def neutral_words(self) -> list[str]:
        """Common words that go with no class."""
        common = [word for word, _ in self._overall.most_common(25 * NEUTRAL_WORDS) if word.isalpha()]
        leaning = {word: np.abs(self.index.association(self.index.places([word]))).max() for word in common}
        return sorted(common, key=leaning.__getitem__)[: min(NEUTRAL_WORDS, len(common) // 2 + 1)]

    def _phrases(self) -> list[Candidate]:
        """One that hardly occurs outside a longer one is left to that."""
        found: list[Candidate] = []
        for length in range(LONGEST_PHRASE, 1, -1):
            found += [
                self._placed(Candidate("phrase", {phrase: len(places.rows)}, places))
                for phrase, places in self.index.associated(length, PHRASES, ASSOCIATED)
                if not any(phrase in one.first and places.share_inside(one.places) > 0.8 for one in found)
            ]
        return self._by_association(found)

    def _signs(self) -> list[Candidate]:
        rows: dict[str, list[tuple[int, int, int]]] = {}
        for text_id, text in enumerate(self._texts):
            for shape, start, end in signs_in(text):
                rows.setdefault(shape or text[start:end], []).append((text_id, start, end))
        return self._by_association(self._as_signs(rows))[:SIGNS]

    def _as_signs(self, rows: Mapping[str, list[tuple[int, int, int]]]) -> Iterator[Candidate]:
        for name, own in rows.items():
            if len({text_id for text_id, _, _ in own}) >= FEWEST_HOLDERS:
                typed = Counter(self._texts[text_id][start:end] for text_id, start, end in own)
                shape = name if name in SHAPES else None
                yield self._placed(Candidate("sign", dict(typed.most_common(EXAMPLES)), Places.of([own]), shape=shape))

    def _by_association(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda one: -self.index.association(one.places).max())

    def _placed(self, candidate: Candidate) -> Candidate:
        """At the start or the end, if that is where the texts have it."""
        rows = candidate.places.rows[:: len(candidate.places.rows) // 200 + 1].tolist()
        at_start = sum(not self._texts[text_id][:start].strip() for text_id, start, _ in rows)
        at_end = sum(not self._texts[text_id][end:].strip() for text_id, _, end in rows)
        if max(at_start, at_end) <= USUAL * len(rows):
            return candidate
        return replace(candidate, place="start" if at_start > at_end else "end")
