"""What the run's texts offer as causes: their concepts, and the words, phrases and signs that go with a class."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from explainer.causal.interventions import CONCEPT_WORDS
from explainer.findings.finding import Cause
from explainer.findings.index import LONGEST_PHRASE, Index, Places
from explainer.findings.occurrence import as_it_occurs
from explainer.runs.results import Results
from explainer.texts.pairs import Side, side_at
from explainer.texts.signs import SHAPES
from explainer.texts.words import spelling

WORDS, PHRASES = 30, 8  # candidates per class; for phrases, per class and length
ASSOCIATED = 2.0  # the z-score from which a word or phrase counts as associated with a class
SIGNS = 40
EXAMPLES = 20  # spellings kept for each sign shape
OWN_SHARE = 0.15  # of a word's occurrences, from which it belongs to a concept rather than straying into it
MOSTLY = 0.8  # of something's occurrences, from which it is only a part of what they lie in


class Candidates:
    """Makes causes of what a run's texts hold. `common` has the fields that all of them share."""

    def __init__(self, results: Results, **common: object) -> None:
        self._results, self._texts, self._common = results, results.texts.read, common
        self.index = Index(self._texts, results.texts.predicted, results.texts.held_out | ~results.texts.answered)
        self._overall = results.words.counts
        self._single: dict[tuple[str, Side | None], Cause] = {}
        self._places: dict[Cause, Places] = {}

    def cause(self, kind: str, name: str, **facts: object) -> Cause:
        return Cause(kind=kind, name=name, **self._common | facts)  # type: ignore[arg-type]

    def places(self, cause: Cause) -> Places:
        """Where the run's texts hold a cause. Of a whole concept, only its own words count."""
        if cause not in self._places:
            words = self.own_words(cause.words) if self.is_whole_concept(cause) else cause.words
            self._places[cause] = self.index.places([cause.shape] if cause.shape in SHAPES else words, cause.side)
        return self._places[cause]

    def as_it_occurs(self, cause: Cause) -> Cause:
        return as_it_occurs(cause, self.places(cause), self._texts, self.index)

    @cached_property
    def concepts(self) -> list[Cause]:
        """Each discovered concept, as every test puts it into texts; the largest first."""
        concepts = map(self._of_concept, self._results.concepts.discovered.index)
        return sorted(concepts, key=lambda concept: -sum(concept.words.values()))

    @staticmethod
    def is_whole_concept(cause: Cause) -> bool:
        return cause.inserted == CONCEPT_WORDS

    @cached_property
    def words(self) -> list[Cause]:
        associated = self.index.associated(1, WORDS, ASSOCIATED)
        return [self.of_word(word, self._side(places.rows)) for word, places in associated]

    @cached_property
    def phrases(self) -> list[Cause]:
        """The phrases that are associated with a class, without those that mostly occur inside a longer one."""
        found: dict[str, Places] = {}
        for length in range(LONGEST_PHRASE, 1, -1):
            found |= {
                phrase: places
                for phrase, places in self.index.associated(length, PHRASES, ASSOCIATED)
                if not any(phrase in longer and places.share_inside(found[longer]) > MOSTLY for longer in found)
            }
        return self._by_association(
            self.cause("phrase", phrase, words={phrase: len(places.rows)}, side=self._side(places.rows))
            for phrase, places in found.items()
        )

    @cached_property
    def signs(self) -> list[Cause]:
        """The signs that go most with a class. A sign is a symbol, or a shape such as any link or long number."""

        def spellings(places: Places) -> dict[str, int]:
            counts = Counter(self._texts[text_id][start:end] for text_id, start, end in places.rows.tolist())
            return dict(counts.most_common(EXAMPLES))

        return self._by_association(
            self.cause("sign", name, words=spellings(places), shape=name if name in SHAPES else None, side=side)
            for (name, side), places in self.index.signs.items()
        )[:SIGNS]

    def own_words(self, words: Mapping[str, int]) -> dict[str, int]:
        """Keep a concept's commonest word, and each word with at least OWN_SHARE of its occurrences in the concept."""
        return {
            word: count
            for rank, (word, count) in enumerate(words.items())
            if not rank or count >= OWN_SHARE * self._overall[word]
        }

    def of_word(self, word: str, side: Side | None) -> Cause:
        """A word's candidate: a part of the concepts that contain the word, or else a one-word phrase."""
        if (key := (spelling(word), side)) not in self._single:
            homes, count = self._homes.get(key[0], []), max(len(self.index.places([word], side).rows), 1)
            cause = self.cause("concept" if homes else "phrase", word, words={key[0]: count}, concepts=homes, side=side)
            self._single[key] = self.as_it_occurs(cause)
        return self._single[key]

    @cached_property
    def _homes(self) -> dict[str, list[str]]:
        """By word, the ids of the concepts that it belongs to."""
        homes: dict[str, list[str]] = {}
        for concept in self.concepts:
            for word in self.own_words(concept.words):
                homes.setdefault(word, []).extend(concept.concepts)
        return homes

    def _of_concept(self, concept_id: str) -> Cause:
        concepts, run_words = self._results.concepts, self._results.words
        words, members = dict(concepts.table["words"][concept_id]), concepts.members(concept_id)
        side = self._side(np.column_stack([run_words.text_of[members], run_words.places[members]]))
        return self.cause("concept", concept_id, words=words, concepts=[concept_id], inserted=CONCEPT_WORDS, side=side)

    def _side(self, rows: np.ndarray) -> Side | None:
        """The side of a text pair on which most of these occurrences are; None if the texts are not pairs."""
        if not self._results.task.pairs:
            return None
        return Counter(side_at(self._texts[text_id], start) for text_id, start, _ in rows.tolist()).most_common(1)[0][0]

    def _by_association(self, causes: Iterable[Cause]) -> list[Cause]:
        """The causes as they occur, those that go most with a class first."""
        by_association = sorted(causes, key=lambda cause: -self.index.association(self.places(cause)).max())
        return [*map(self.as_it_occurs, by_association)]
