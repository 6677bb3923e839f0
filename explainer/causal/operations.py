"""The ways to edit a host text. Each is a frozen value, which gives a host one edit for each of its random draws."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from explainer.causal.hosts import Host, Place
from explainer.core.seeds import stream
from explainer.texts.changes import Change
from explainer.texts.edits import Edit, rewriting
from explainer.texts.pairs import SIDES, Side, sides

CONTROL_DRAWS = 2  # of neutral words, for each host
RANDOM_DRAWS = 5  # of random words, which vary more

PlacesIn = Callable[[int], Sequence[Sequence[int]]]  # from a text's id to the (start, end) of something in that text


class Operation(Hashable, Protocol):
    def edits(self, host: Host) -> list[Edit]: ...


@dataclass(frozen=True)
class Unchanged:
    """Leave the host as it is."""

    def edits(self, host: Host) -> list[Edit]:
        return [host.cut]


@dataclass(frozen=True)
class Insert:
    """Put `count` words into the host. Each is drawn from `words`, as likely as its weight, and may be a phrase."""

    words: tuple[str, ...]
    weights: tuple[int, ...]
    count: int = 1
    place: Place = "anywhere"
    side: Side | None = None  # of a pair; None is either
    draws: int = 1

    @classmethod
    def of(
        cls,
        words: Mapping[str, int] | Sequence[str],
        count: int = 1,
        place: Place = "anywhere",
        side: Side | None = None,
    ) -> "Insert":
        """From words with their weights, or from words that are all as likely."""
        weighted = words if isinstance(words, Mapping) and len(words) > 1 else dict.fromkeys(words, 1)
        return cls(tuple(weighted), tuple(weighted.values()), count, place, side)

    def with_neutral(self, neutral_words: Sequence[str]) -> "Insert":
        """This edit's control: neutral words in the same places."""
        return Insert(tuple(neutral_words), (1,) * len(neutral_words), self.count, self.place, self.side, CONTROL_DRAWS)

    @cached_property
    def _shares(self) -> np.ndarray:
        return np.array(self.weights) / sum(self.weights)

    def edits(self, host: Host) -> list[Edit]:
        drawn = np.zeros((self.draws, self.count), dtype=int)
        if len(self.words) > 1:
            drawn = stream(host.seed, "finding", host.text_id).choice(len(self.words), drawn.shape, p=self._shares)
        positions = host.positions(self.count, self.place, self.side)
        return [host.inserting(positions, [self.words[number] for number in draw]) for draw in drawn]


@dataclass(frozen=True, eq=False)
class InsertRandom:
    """Put in one word from a pool of real occurrences, where `Insert` would put one: the control of a single word."""

    pool: np.ndarray

    def edits(self, host: Host) -> list[Edit]:
        drawn, position = (
            stream(host.seed, "random words", host.text_id).choice(self.pool, RANDOM_DRAWS),
            host.positions(1),
        )
        return [host.inserting(position, [word]) for word in drawn]


@dataclass(frozen=True)
class Rewrite:
    """Change the host as a whole, such as into capitals."""

    change: Change

    def edits(self, host: Host) -> list[Edit]:
        kept = host.cut.apply(host.text)
        (changed,) = self.change.apply([kept])
        return [host.cut if changed == kept else rewriting(host.text, changed)]


@dataclass(frozen=True, eq=False)
class Substitute:
    """Take a text that was written beforehand in place of each host, by the host's id."""

    texts: Mapping[int, str]

    def edits(self, host: Host) -> list[Edit]:
        return [rewriting(host.text, self.texts[host.text_id])]


@dataclass(frozen=True)
class KeepSide:
    """Of a pair, delete all but one side."""

    side: Side

    def edits(self, host: Host) -> list[Edit]:
        return [Edit(deleted=(sides(host.text)[1 - SIDES.index(self.side)],))]


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Keep the words around the first of some places in the host. With `delete`, all those places are taken out."""

    places_in: PlacesIn
    delete: bool = False

    def edits(self, host: Host) -> list[Edit]:
        places = sorted((int(start), int(end)) for start, end in self.places_in(host.text_id))
        first, last = host.around(*places[0])
        deleted = [place for place in places if self.delete and place[0] < last]
        return [Edit(deleted=_not_empty([(0, first), *deleted, (last, len(host.text))]))]


@dataclass(frozen=True, eq=False)
class Swap:
    """Keep the words around the first of some places in the host, with `word` in that place."""

    places_in: PlacesIn
    word: str

    def edits(self, host: Host) -> list[Edit]:
        start, end = self.places_in(host.text_id)[0]
        first, last = host.around(start, end)
        word = self.word[0].upper() + self.word[1:] if start == 0 and host.text[0].isupper() else self.word
        return [Edit(deleted=_not_empty([(0, first), (start, end), (last, len(host.text))]), inserted=((start, word),))]


def _not_empty(spans: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    return tuple((start, end) for start, end in spans if start < end)
