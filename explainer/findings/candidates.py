"""What a model might rely on: concepts, words and phrases that go with a class, and signs."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from explainer.causal.hosts import Place
from explainer.causal.interventions import CONCEPT_WORDS
from explainer.findings.index import FEWEST_HOLDERS, LONGEST_PHRASE, Index, Places
from explainer.runs.results import Results
from explainer.texts.pairs import SIDES, Side, side_at, sides
from explainer.texts.signs import SHAPES, signs_in

WORDS, PHRASES = 30, 8  # candidates per class; for phrases, per class and length
ASSOCIATED = 2.0  # the z-score from which a word or phrase counts as associated with a class
SIGNS = 40
EXAMPLES = 20  # spellings kept for each sign shape
OWN_SHARE = 0.15  # of a word's occurrences, from which it belongs to a concept rather than straying into it
USUAL = 0.6  # of a sign's or phrase's occurrences, from which the start or the end is its place


@dataclass(frozen=True, eq=False)
class Candidate:
    kind: Literal["concept", "phrase", "sign"]
    words: Mapping[str, int]  # what goes in, each as likely as its count
    places: Places  # where the run's texts hold it
    concepts: tuple[str, ...] = ()
    inserted: int = 1  # of the words, into each text
    place: Place = "anywhere"
    shape: str | None = None  # one of SHAPES, of which the words are examples
    side: Side | None = None  # of a pair, where the texts hold it and where it goes

    @cached_property
    def first(self) -> str:
        return next(iter(self.words))


class Candidates:
    def __init__(self, results: Results, *, worded: bool = True) -> None:
        """Collect the run's candidates. Single words and phrases are left out unless `worded`."""
        self._results, self._texts = results, results.texts.read
        self.index = Index(self._texts, results.texts.predicted, results.texts.held_out | ~results.texts.answered)
        self._overall = Counter(results.words.pool)
        self.concepts = [self.of_concept(concept_id) for concept_id in results.concepts.discovered.index]
        self._homes: dict[str, list[str]] = {}
        for concept in self.concepts:
            for word in self.own_words(concept.words):
                self._homes.setdefault(word, []).extend(concept.concepts)
        self._single: dict[tuple[str, Side | None], Candidate] = {}
        associated = self.index.associated(1, WORDS, ASSOCIATED) if worded else ()
        self.words = [self.of_word(word, self._side(places.rows)) for word, places in associated]
        self.phrases = self._phrases() if worded else []
        self._phrases_by_text = {(phrase.first, phrase.side): phrase for phrase in self.phrases}
        self.signs = self._signs()
        self.all = [*self.concepts, *self.words, *self.phrases, *self.signs]

    def cores_of(self, phrase: Candidate) -> list[Candidate]:
        """Return the shorter candidate phrases that this phrase contains."""
        words = phrase.first.split()
        inner = (" ".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2))
        cores = (self._phrases_by_text.get((text, phrase.side)) for text in inner)
        return [core for core in cores if core and core is not phrase]

    def own_words(self, words: Mapping[str, int]) -> dict[str, int]:
        """Keep a concept's commonest word, and each word with at least OWN_SHARE of its occurrences in the concept."""
        return {
            word: count
            for rank, (word, count) in enumerate(words.items())
            if not rank or count >= OWN_SHARE * self._overall[word]
        }

    def of_concept(self, concept_id: str) -> Candidate:
        concepts, run_words = self._results.concepts, self._results.words
        words, members = concepts.table["words"][concept_id], concepts.members(concept_id)
        side = self._side(np.column_stack([run_words.text_of[members], run_words.places[members]]))
        places = self.index.places(self.own_words(words), side)
        return Candidate("concept", words, places, (concept_id,), CONCEPT_WORDS, side=side)

    def _side(self, rows: np.ndarray) -> Side | None:
        """Return the side of a text pair on which most of these occurrences are; None if the texts are not pairs."""
        if not self._results.task.pairs:
            return None
        return Counter(side_at(self._texts[text_id], start) for text_id, start, _ in rows.tolist()).most_common(1)[0][0]

    def of_word(self, word: str, side: Side | None) -> Candidate:
        """Return a word's candidate: a part of the concepts that contain the word, or else a one-word phrase."""
        if (word, side) not in self._single:
            places, homes = self.index.places([word], side), tuple(self._homes.get(word, ()))
            candidate = Candidate("concept" if homes else "phrase", {word: max(len(places.rows), 1)}, places, homes)
            self._single[word, side] = self._placed(replace(candidate, side=side))
        return self._single[word, side]

    def _phrases(self) -> list[Candidate]:
        """Find the phrases associated with a class. Skip a phrase that mostly occurs inside a longer phrase."""
        phrases: list[Candidate] = []
        for length in range(LONGEST_PHRASE, 1, -1):
            phrases += [
                self._placed(Candidate("phrase", {phrase: len(places.rows)}, places, side=self._side(places.rows)))
                for phrase, places in self.index.associated(length, PHRASES, ASSOCIATED)
                if not any(phrase in longer.first and places.share_inside(longer.places) > 0.8 for longer in phrases)
            ]
        return self._by_association(phrases)

    def _signs(self) -> list[Candidate]:
        """The signs that go most with a class. A sign is a symbol, or a shape such as any link or long number."""
        rows: dict[tuple[str, Side | None], array[int]] = {}
        for text_id, text in enumerate(self._texts):
            for shape, start, end in signs_in(text):
                known_by = shape or text[start:end], side_at(text, start)
                rows.setdefault(known_by, array("i")).extend((text_id, start, end))
        return self._by_association(self._as_signs(rows))[:SIGNS]

    def _as_signs(self, rows: Mapping[tuple[str, Side | None], Sequence[int]]) -> Iterator[Candidate]:
        """A candidate for each sign that enough texts hold. `rows` has each one's text, start, end, text, start, …"""
        for (name, side), flat_rows in rows.items():
            if len(set(flat_rows[::3])) >= FEWEST_HOLDERS:
                places = zip(flat_rows[::3], flat_rows[1::3], flat_rows[2::3], strict=True)
                spellings = dict(
                    Counter(self._texts[text_id][start:end] for text_id, start, end in places).most_common(EXAMPLES)
                )
                shape = name if name in SHAPES else None
                yield self._placed(
                    Candidate("sign", spellings, Places.of([np.array(flat_rows)]), shape=shape, side=side)
                )

    def _by_association(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda candidate: -self.index.association(candidate.places).max())

    def _placed(self, candidate: Candidate) -> Candidate:
        """Set the candidate's place to the start or the end of a text, if that is where it usually occurs."""
        rows = candidate.places.rows[:: len(candidate.places.rows) // 200 + 1].tolist()
        at_start = at_end = 0
        for text_id, start, end in rows:
            first, last = sides(text := self._texts[text_id])[SIDES.index(candidate.side or SIDES[0])]
            at_start, at_end = at_start + (not text[first:start].strip()), at_end + (not text[end:last].strip())
        if max(at_start, at_end) <= USUAL * len(rows):
            return candidate
        return replace(candidate, place="start" if at_start > at_end else "end")
