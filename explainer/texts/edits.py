"""Changes to a text: words deleted, masked, inserted or replaced, or its form changed."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from explainer.texts.pairs import sides
from explainer.texts.words import UNSPACED, spans

Piece = tuple[str, Literal["kept", "removed", "replaced", "inserted"]]


@dataclass(frozen=True)
class Edit:
    deleted: tuple[tuple[int, int], ...] = ()  # (start, end), in order
    masked: tuple[tuple[int, int], ...] = ()  # the model reads its mask token here
    inserted: tuple[tuple[int, str], ...] = ()  # (position, word), in order; a space sets each apart
    replaced: tuple[tuple[int, int, str], ...] = ()  # (start, end, what takes its place), in order; to the letter

    def __post_init__(self) -> None:
        if self.masked and (self.deleted or self.inserted or self.replaced):
            raise TypeError("An edit that masks cannot change the text too: the masked places would move.")

    @property
    def words(self) -> int:
        """How many places it changes; 0 if it leaves the text as it is."""
        return len(self.deleted) + len(self.masked) + len(self.inserted) + len(self.replaced)

    def pieces(self, text: str) -> Iterator[Piece]:
        """The text in order, with what the edit takes and adds."""
        changes = [(start, end, "") for start, end in self.deleted + self.masked]
        changes += [
            (offset, offset, f"{word} " if offset < len(text) else f" {word}") for offset, word in self.inserted
        ]
        changes += self.replaced
        done = 0
        for start, end, new in sorted(changes, key=lambda change: change[:2]):
            yield text[done:start], "kept"
            if start < end:
                yield text[max(start, done) : end], "replaced" if new else "removed"
            if new:
                yield new, "inserted"
            done = max(done, end)
        yield text[done:], "kept"

    def apply(self, text: str) -> str:
        """The text for the model. Masked words stay in it: their tokens are replaced after tokenizing."""
        if self.masked:
            return text
        result, gap = "", False
        for piece, kind in self.pieces(text):
            if kind == "removed":
                gap = True
            elif piece and kind != "replaced":
                # A deleted word takes a space with it, since to some tokenizers a stray space is a token.
                if gap and (not result or result.endswith(" ")) and piece[0] in " .,;:!?)":
                    result, piece = (result, piece[1:]) if piece[0] == " " else (result[:-1], piece)
                result, gap = result + piece, gap and not piece
        return result.rstrip(" ") if gap else result

    def to_json(self) -> str:
        return json.dumps({kind: changes for kind, changes in vars(self).items() if changes})

    @classmethod
    def from_json(cls, stored: str) -> "Edit":
        return cls(**{kind: tuple(map(tuple, changes)) for kind, changes in json.loads(stored).items()})


def removal(places: Sequence[Sequence[int]], how: str) -> Edit:
    """The edit that deletes the (start, end) spans, or masks them if `how` is "mask"."""
    ordered = tuple(sorted((int(start), int(end)) for start, end in places))
    return Edit(masked=ordered) if how == "mask" else Edit(deleted=ordered)


@lru_cache(maxsize=512)
def gaps(text: str) -> Sequence[int]:
    """Where a word can go without breaking another: at a side's ends, or before a word that stands on its own."""
    starts = (start for start, _ in spans(text) if text[start - 1].isspace() or UNSPACED.match(text[start]))
    return sorted({*starts, *(end for side in sides(text) for end in side)})


def insertion(positions: np.ndarray | Sequence[int], words: np.ndarray | Sequence[str]) -> Edit:
    pairs = [(int(position), str(word)) for position, word in zip(positions, words, strict=True)]
    return Edit(inserted=tuple(sorted(pairs, key=lambda pair: pair[0])))


def rewriting(text: str, new: str) -> Edit:
    """The edit that turns a text into any other, such as itself in capitals. Their common ends stay as they are."""
    start = _shared_start(text, new)
    end = _shared_start(text[start:][::-1], new[start:][::-1])
    if start + end == len(new) < len(text):  # a mere deletion would take a space with it, so a character comes along
        start, end = (start - 1, end) if start else (start, max(end - 1, 0))
    return Edit() if new == text else Edit(replaced=((start, len(text) - end, new[start : len(new) - end]),))


def _shared_start(old: str, new: str) -> int:
    """How many characters two texts share at their start."""
    return next(
        (offset for offset, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
