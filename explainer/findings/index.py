"""Where words and runs of words stand in a run's texts, and how far they go with a class."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from explainer.texts.pairs import SIDES, Side, side_at
from explainer.texts.words import spans, spelling

LONGEST_PHRASE = 4  # words
FEWEST_HOLDERS = 4


@dataclass(frozen=True)
class Places:
    """Occurrences, in order."""

    rows: np.ndarray  # (occurrences, 3): text, start, end

    @classmethod
    def of(cls, parts: Iterable[np.ndarray | Sequence[Sequence[int]]]) -> "Places":
        arrays = [np.asarray(part, dtype=np.int64).reshape(-1, 3) for part in (*parts, [])]
        return cls(np.unique(np.concatenate(arrays), axis=0))

    @cached_property
    def texts(self) -> np.ndarray:
        return np.unique(self.rows[:, 0])

    @cached_property
    def characters(self) -> int:
        return int((self.rows[:, 2] - self.rows[:, 1]).sum())

    def within(self, text_id: int) -> list[list[int]]:
        return self.rows[self.rows[:, 0] == text_id, 1:].tolist()

    def share_inside(self, other: "Places") -> float:
        """Of these occurrences, the share that begin inside one of the other's."""
        if not len(self.rows) or not len(other.rows):
            return 0.0
        own, starts, ends = (
            rows[:, 0] << 32 | rows[:, at] for rows, at in ((self.rows, 1), (other.rows, 1), (other.rows, 2))
        )
        before = np.searchsorted(starts, own, side="right") - 1
        return float(np.mean((before >= 0) & (own < ends[before])))


class Index:
    """Stop words are in it too. Only the texts that are not held out count towards an association.

    In pairs, a word on one side is another word than on the other.
    """

    def __init__(self, texts: Sequence[str], given: np.ndarray, held_out: np.ndarray) -> None:
        """`given` has (texts, classes) booleans: the model's predictions."""
        self._texts, self._given, self._held_out = texts, given, held_out
        rows = [(text_id, *span) for text_id, text in enumerate(texts) for span in spans(text)]
        self._rows = np.array(rows, dtype=np.int64).reshape(-1, 3)
        self._numbers: dict[tuple[str, Side | None], int] = {}
        known_by = ((spelling(texts[t][start:end]), side_at(texts[t], start)) for t, start, end in rows)
        self._words = np.array([self._numbers.setdefault(one, len(self._numbers)) for one in known_by], dtype=np.int64)
        self._order = np.argsort(self._words, kind="stable")
        self._firsts = np.searchsorted(self._words[self._order], np.arange(len(self._numbers) + 1))
        pairs = pairwise(rows)
        self._joined = np.array([t == u and not texts[t][end:start].strip() for (t, _, end), (u, start, _) in pairs])

    def places(self, words: Iterable[str], side: Side | None = None) -> Places:
        """Without a side, on both."""
        wanted = product(words, [side] if side else [None, *SIDES])
        numbers = (self._numbers[one] for one in wanted if one in self._numbers)
        return Places.of(self._rows[self._order[self._firsts[n] : self._firsts[n + 1]]] for n in numbers)

    def association(self, places: Places) -> np.ndarray:
        """(classes,): by how many standard deviations more of its texts have the class than chance would give."""
        holders = places.texts[~self._held_out[places.texts]]
        return self._deviations(self._given[holders].sum(axis=0), np.array(len(holders)))

    def _deviations(self, hits: np.ndarray, holders: np.ndarray) -> np.ndarray:
        usual = (self._given[~self._held_out].sum(axis=0) + 0.5) / (np.count_nonzero(~self._held_out) + 1)
        return (hits - holders * usual) / np.sqrt((holders + 1) * usual * (1 - usual))

    def associated(self, length: int, most: int, least: float) -> Iterator[tuple[str, Places]]:
        """The runs of so many words that go most with each class, by at `least` so many standard deviations."""
        from scipy.sparse import csr_array

        starts, grams = self._grams(length)
        counted = ~self._held_out[self._rows[starts, 0]]
        shape = (grams.max(initial=0) + 1, len(self._texts))
        holds = csr_array((np.ones(counted.sum(), bool), (grams[counted], self._rows[starts[counted], 0])), shape)
        common = np.flatnonzero(holds.sum(axis=1) >= FEWEST_HOLDERS)
        hits = holds[common].astype(np.float32) @ self._given.astype(np.float32)
        scores = self._deviations(hits, holds[common].sum(axis=1)[:, None]) * (hits >= FEWEST_HOLDERS)
        best = np.argsort(-scores, axis=0, kind="stable")[:most]
        for gram in dict.fromkeys(common[best[np.take_along_axis(scores, best, axis=0) >= least]].tolist()):
            own = starts[grams == gram]
            rows = np.column_stack([self._rows[own, :2], self._rows[own + length - 1, 2]])
            text_id, start, end = rows[0]
            yield " ".join(spelling(self._texts[text_id][start:end]).split()), Places(rows)

    def _grams(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Where each run of so many words begins, and a number that equal runs share."""
        starts, grams = np.arange(len(self._words)), self._words.astype(np.int64)
        for step in range(1, length):
            goes_on = np.append(self._joined, False).astype(bool)[starts + step - 1]
            starts, grams = starts[goes_on], grams[goes_on]
            grams = np.unique(grams * len(self._numbers) + self._words[starts + step], return_inverse=True)[1]
        return starts, grams
