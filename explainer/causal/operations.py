"""The ways to edit a host text. Each is a frozen value, which gives a host one edit for each of its random draws."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import regex

from explainer.causal.hosts import Host, Place
from explainer.core.seeds import stream
from explainer.texts.changes import Change
from explainer.texts.disguises import disguised
from explainer.texts.edits import Edit, removal, rewriting
from explainer.texts.pairs import SIDES, Side, side_at, sides
from explainer.texts.words import find_phrases, spans, spelling

CONTROL_DRAWS = 2  # of neutral words, for each host
RANDOM_DRAWS = 5  # of random words, which vary more
BLANK = "{}"  # in a frame, where the word goes
# What fills a slot: up to four words that end at a punctuation mark or with the text, and else one word.
_FILLER = regex.compile(r"\s+((?:[\w'’-]+ ){0,3}[\w'’-]+(?=[\p{P}]|\s*$)|[\w'’-]+)")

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
    """Put `count` words into the host. Each is drawn from `words`, as likely as its weight, and may be a phrase.

    With `frames`, such as "{}," or "My neighbour is {}.", each host draws one, and the word goes into its blank.
    With `after`, such as "I live in", the word takes the place of whatever follows those words in the host. A host
    that lacks them gets them too.
    """

    words: tuple[str, ...]
    weights: tuple[int, ...]
    count: int = 1
    place: Place = "anywhere"
    side: Side | None = None  # of a pair; None is either
    draws: int = 1
    frames: tuple[str, ...] = ()
    after: str = ""

    @classmethod
    def of(cls, words: Mapping[str, int] | Sequence[str], count: int = 1, **placing: Any) -> "Insert":
        """From words with their weights, or from words that are all as likely. `placing` sets the other fields."""
        weighted = words if isinstance(words, Mapping) and len(words) > 1 else dict.fromkeys(words, 1)
        return cls(tuple(weighted), tuple(weighted.values()), count, **placing)

    def with_neutral(self, neutral_words: Sequence[str]) -> "Insert":
        """This edit's control: neutral words in the same places and frames. Frames vary enough for a single draw."""
        draws = 1 if len(self.frames) > 1 else CONTROL_DRAWS
        return replace(self, words=tuple(neutral_words), weights=(1,) * len(neutral_words), draws=draws)

    @property
    def framed(self) -> list[str]:
        """Each word in each frame: all that may go into a host."""
        return [frame.replace(BLANK, word) for word in self.words for frame in self.frames or (BLANK,)]

    @cached_property
    def _shares(self) -> np.ndarray:
        return np.array(self.weights) / sum(self.weights)

    def edits(self, host: Host) -> list[Edit]:
        drawn = np.zeros((self.draws, self.count), dtype=int)
        if len(self.words) > 1:
            drawn = stream(host.seed, "finding", host.text_id).choice(len(self.words), drawn.shape, p=self._shares)
        draws = [[self.words[number] for number in draw] for draw in drawn]
        if slot := self.slot(host):
            return [Edit(deleted=host.cut.deleted, replaced=((*slot, " ".join(words)),)) for words in draws]
        frame = (
            self.frames[stream(host.seed, "frame", host.text_id).integers(len(self.frames))] if self.frames else BLANK
        )
        frame, positions = f"{self.after} {frame}".lstrip(), host.positions(self.count, self.place, self.side)
        return [host.inserting(positions, [frame.replace(BLANK, word) for word in words]) for words in draws]

    def slot(self, host: Host) -> tuple[int, int] | None:
        """The start and end of what follows `after`, in the part of the host that is kept."""
        for _, end in find_phrases(host.text, [self.after]) if self.after else ():
            filler = _FILLER.match(host.text, end)
            if filler and self.side in (None, side_at(host.text, end)):
                is_cut = any(first < filler.end(1) and end < last for first, last in host.cut.deleted)
                return None if is_cut else filler.span(1)
        return None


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
class Disguise:
    """Write some words of the host in one of `DISGUISES`. `words` has their spellings, by the host's id."""

    kind: str
    words: Mapping[int, Collection[str]]

    def edits(self, host: Host) -> list[Edit]:
        kept = host.cut.apply(host.text)
        changed = disguised(kept, self.kind, self.words[host.text_id])
        return [host.cut if changed == kept else rewriting(host.text, changed)]


@dataclass(frozen=True)
class Without:
    """Delete one word, given by its spelling, wherever the host has it."""

    word: str

    def edits(self, host: Host) -> list[Edit]:
        kept = host.cut.apply(host.text)
        places = [(start, end) for start, end in spans(kept) if spelling(kept[start:end]) == self.word]
        return [rewriting(host.text, removal(places, "delete").apply(kept))]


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
class Delete:
    """Take some places out of the whole host."""

    places_in: PlacesIn

    def edits(self, host: Host) -> list[Edit]:
        return [removal(self.places_in(host.text_id), "delete")]


@dataclass(frozen=True, eq=False)
class Undone:
    """Take the whole host as it is after `undo`, which takes something out of a text."""

    undo: Callable[[str], str]

    def edits(self, host: Host) -> list[Edit]:
        return [rewriting(host.text, self.undo(host.text))]


@dataclass(frozen=True)
class DeleteOthers:
    """The control of a deletion: delete as many other words of the whole host, at random, and at least one."""

    deletion: Operation

    def edits(self, host: Host) -> list[Edit]:
        text, rest = host.text, self.deletion.edits(host)[0].apply(host.text)
        words = {span: spelling(text[slice(*span)]) for span in spans(text)}
        deleted = Counter(words.values()) - Counter(spelling(rest[start:end]) for start, end in spans(rest))
        others = [span for span, word in words.items() if word not in deleted]
        chosen = stream(host.seed, "other words", host.text_id).permutation(len(others))[: max(deleted.total(), 1)]
        return [removal([others[number] for number in chosen], "delete")]


@dataclass(frozen=True, eq=False)
class Swap:
    """Keep the words around the first of some places in the host, with `word` in that place unless it is None."""

    places_in: PlacesIn
    word: str | None

    def edits(self, host: Host) -> list[Edit]:
        start, end = self.places_in(host.text_id)[0]
        first, last = host.around(start, end)
        if self.word is None:
            return [Edit(deleted=_not_empty([(0, first), (last, len(host.text))]))]
        word = self.word[0].upper() + self.word[1:] if start == 0 and host.text[0].isupper() else self.word
        return [Edit(deleted=_not_empty([(0, first), (start, end), (last, len(host.text))]), inserted=((start, word),))]


def _not_empty(spans: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    return tuple((start, end) for start, end in spans if start < end)
