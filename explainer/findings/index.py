"""An index of the words, n-grams and signs in a run's texts, and of how strongly each is associated with a class."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from explainer.texts.pairs import SIDES, Side, side_at
from explainer.texts.signs import signs_in
from explainer.texts.words import spans, spelling

LONGEST_PHRASE = 4  # words
FEWEST_HOLDERS = 4
COUNTED_WORDS = 600_000  # above this many words, n-grams are chosen on a sample of the texts


@dataclass(frozen=True)
class Places:
    """Sorted occurrences in texts. Those of words refer to rows of the index's table, which saves copying them."""

    table: np.ndarray  # (rows, 3): text, start, end
    chosen: np.ndarray | None = None  # the numbers of the table's rows that belong here; None for all

    @classmethod
    def of(cls, parts: Iterable[np.ndarray | Sequence[Sequence[int]]]) -> "Places":
        arrays = [np.asarray(part, dtype=np.int32).reshape(-1, 3) for part in (*parts, [])]
        rows = np.concatenate(arrays)
        rows = rows[np.lexsort(rows.T[::-1])]
        return cls(rows[np.diff(rows, axis=0, prepend=-1).any(axis=1)])

    @property
    def rows(self) -> np.ndarray:
        return self.table if self.chosen is None else self.table[self.chosen]

    @property
    def texts(self) -> np.ndarray:
        holders = self.table[:, 0] if self.chosen is None else self.table[self.chosen, 0]
        return holders[np.diff(holders, prepend=-1) > 0]

    @cached_property
    def characters(self) -> int:
        return int(np.diff(self.rows[:, 1:]).sum())

    @cached_property
    def _numbered(self) -> tuple[np.ndarray, np.ndarray]:
        """Pack (text, start) and (text, end) into one sortable integer each."""
        texts, starts, ends = self.rows.T.astype(np.int64)
        return texts << 32 | starts, texts << 32 | ends

    def share_inside(self, other: "Places") -> float:
        """Return the share of these occurrences that begin inside an occurrence of `other`."""
        (positions, _), (starts, ends) = self._numbered, other._numbered
        if not len(positions) or not len(starts):
            return 0.0
        before = np.searchsorted(starts, positions, side="right") - 1
        return np.count_nonzero((before >= 0) & (positions < ends[before])) / len(positions)


class Index:
    """An inverted index of all words, stop words included. Held-out texts do not count towards an association.

    In pairs, a word on one side is another word than on the other.
    """

    def __init__(self, texts: Sequence[str], given: np.ndarray, held_out: np.ndarray) -> None:
        """`given` has (texts, classes) booleans: the model's predictions."""
        self._texts, self._given, self._held_out = texts, given, held_out
        self._numbers: dict[tuple[str, Side | None], int] = {}
        flat_rows = array("i")  # for each word: text, start, end, its number, and whether the next follows at once
        for text_id, text in enumerate(texts):
            for (start, end), (after, _) in pairwise([*spans(text), (-1, -1)]):
                number = self._numbers.setdefault((spelling(text[start:end]), side_at(text, start)), len(self._numbers))
                flat_rows.extend((text_id, start, end, number, after >= 0 and not text[end:after].strip()))
        table = np.frombuffer(flat_rows, dtype=np.intc).reshape(-1, 5)
        self._rows, self._words, self._joined = table[:, :3], table[:, 3], table[:, 4]
        self._order = np.argsort(self._words, kind="stable").astype(np.int32)
        self._firsts = np.append(0, np.bincount(self._words, minlength=len(self._numbers)).cumsum())
        self._usual = (given[~held_out].sum(axis=0) + 0.5) / (np.count_nonzero(~held_out) + 1)

    @cached_property
    def signs(self) -> dict[tuple[str, Side | None], Places]:
        """By its shape or else its spelling, and by its side: each sign that enough texts hold."""
        rows: dict[tuple[str, Side | None], array[int]] = {}
        for text_id, text in enumerate(self._texts):
            for shape, start, end in signs_in(text):
                known_by = shape or text[start:end], side_at(text, start)
                rows.setdefault(known_by, array("i")).extend((text_id, start, end))
        return {key: Places.of([np.array(flat)]) for key, flat in rows.items() if len(set(flat[::3])) >= FEWEST_HOLDERS}

    def places(self, words: Iterable[str], side: Side | None = None) -> Places:
        """Where these words, phrases, signs or shapes occur: on one side of pairs or, without a `side`, anywhere."""
        word_rows, longer = [self._order[:0]], []
        for word, on_side in product(words, [side] if side else [None, *SIDES]):
            if (number := self._numbers.get((spelling(word), on_side))) is not None:
                word_rows.append(self._rows_of(number))
            elif (word, on_side) in self.signs:
                longer.append(self.signs[word, on_side].rows)
            elif len(parts := [(spelling(word[slice(*span)]), on_side) for span in spans(word)]) > 1:
                known = all(part in self._numbers for part in parts)
                longer += [self._phrase_rows([self._numbers[part] for part in parts])] if known else []
        of_words = Places(self._rows, np.unique(np.concatenate(word_rows)))
        return Places.of([of_words.rows, *longer]) if longer else of_words

    def excess(self, places: Places) -> np.ndarray:
        """(classes,): the share of each class's texts that have these places, minus that of the other texts."""
        holders = places.texts[~self._held_out[places.texts]]
        texts, hits = np.count_nonzero(~self._held_out), self._given[holders].sum(axis=0)
        return hits / (self._usual * (texts + 1)) - (len(holders) - hits) / ((1 - self._usual) * (texts + 1))

    def association(self, places: Places) -> np.ndarray:
        """Return (classes,) z-scores: how much more often than chance the texts with these places get each class."""
        holders = places.texts
        holders = holders[~self._held_out[holders]]
        return self._deviations(self._given[holders].sum(axis=0), np.array(len(holders)))

    def _deviations(self, hits: np.ndarray, holders: np.ndarray) -> np.ndarray:
        usual = self._usual
        return (hits - holders * usual) / np.sqrt((holders + 1) * usual * (1 - usual))

    def associated(self, length: int, limit: int, min_z: float) -> Iterator[tuple[str, Places]]:
        """Yield each class's `limit` most associated n-grams of `length` words, if their z-score reaches `min_z`."""
        from scipy.sparse import csr_array

        starts, grams = self._grams(length)
        shape = (grams.max(initial=0) + 1, len(self._texts))
        holds = csr_array((np.ones(len(starts), bool), (grams, self._rows[starts, 0])), shape)
        common = np.flatnonzero(holds.sum(axis=1) >= FEWEST_HOLDERS)
        hits = holds[common].astype(np.float32) @ self._given.astype(np.float32)
        scores = self._deviations(hits, holds[common].sum(axis=1)[:, None]) * (hits >= FEWEST_HOLDERS)
        best = np.argsort(-scores, axis=0, kind="stable")[:limit]
        for gram in dict.fromkeys(common[best[np.take_along_axis(scores, best, axis=0) >= min_z]].tolist()):
            first = starts[np.argmax(grams == gram)]
            rows = self._phrase_rows(self._words[first : first + length].tolist())
            text_id, start, end = rows[0]
            yield " ".join(spelling(self._texts[text_id][start:end]).split()), Places(rows)

    def _rows_of(self, number: int) -> np.ndarray:
        """The table's rows that hold the word with this number."""
        return self._order[self._firsts[number] : self._firsts[number + 1]]

    def _phrase_rows(self, numbers: Sequence[int]) -> np.ndarray:
        """(occurrences, 3): text, start and end of the phrase whose words have these numbers."""
        first_words = self._rows_of(numbers[0])
        for step, number in enumerate(numbers[1:], 1):
            first_words = first_words[self._joined[first_words + step - 1] > 0]
            first_words = first_words[self._words[first_words + step] == number]
        return np.column_stack([self._rows[first_words, :2], self._rows[first_words + len(numbers) - 1, 2]])

    def _grams(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the first row of each n-gram in the counted texts, and an id that equal n-grams share."""
        counted = ~self._held_out & (np.arange(len(self._texts)) % (len(self._words) // COUNTED_WORDS + 1) == 0)
        starts = np.flatnonzero(counted[self._rows[:, 0]])
        grams = self._words[starts].astype(np.int64)
        for step in range(1, length):
            goes_on = self._joined[starts + step - 1] > 0
            starts, grams = starts[goes_on], grams[goes_on]
            grams = np.unique(grams * len(self._numbers) + self._words[starts + step], return_inverse=True)[1]
        return starts, grams
