"""Host texts: the real texts that an intervention edits, and the places in them where words go."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from explainer.core.errors import ExplainerError, whole_number
from explainer.core.seeds import stream
from explainer.runs.results import Results
from explainer.texts.edits import Edit, gaps, insertion
from explainer.texts.pairs import MARK, SIDES, Side, sides

# "inside" is anywhere but at the start, where a word has no space before it, and so to many models is another token.
Place = Literal["anywhere", "inside", "start", "end"]

HOST_WORDS = 20  # that a host usually keeps: an added word vanishes in a long text, and the cost grows with its length
SHORT_WORDS = 6  # that the shortest hosts keep
TOKENS_PER_WORD, SPARE_TOKENS = 2, 16  # that are allowed for a host's words, and for what is put into it
MOST_HOSTS = 128  # for a test of a concept or a word


@dataclass(frozen=True)
class Host:
    """A text that is cut to its first `words` words, or whole if that is None. Each side of a pair keeps so many.

    The seed and the text's id decide where words go, so an edit and its control meet the same places.
    """

    text: str
    text_id: int
    seed: int
    words: int | None

    @cached_property
    def _gaps_by_side(self) -> list[list[int]]:
        """The positions between the words that are kept, with both ends."""
        all_gaps, kept = gaps(self.text), slice(None if self.words is None else self.words + 1)
        return [[gap for gap in all_gaps if start <= gap <= end][kept] for start, end in sides(self.text)]

    @cached_property
    def cut(self) -> Edit:
        """The edit that only cuts the text short."""
        if self.words is None:
            return Edit()
        ends = zip(self._gaps_by_side, sides(self.text), strict=True)
        return Edit(deleted=tuple((kept[-1], end) for kept, (_, end) in ends if kept[-1] < end))

    def positions(self, count: int, place: Place = "anywhere", side: Side | None = None) -> np.ndarray:
        """Where so many words go. Without a `side`, they may go into either side of a pair."""
        chosen_sides = self._gaps_by_side if side is None else [self._gaps_by_side[SIDES.index(side)]]
        free = [gap for side_gaps in chosen_sides for gap in side_gaps]
        if place in ("start", "end"):
            return np.full(count, free[0] if place == "start" else free[-1])
        drawn = np.take(free, _drawn_gaps(self.seed, self.text_id, len(free), count))
        return np.maximum(drawn, free[:2][-1]) if place == "inside" else drawn

    def inserting(self, positions: np.ndarray, words: list[str]) -> Edit:
        """The edit that cuts the text short and puts a word at each position."""
        return Edit(deleted=self.cut.deleted, inserted=insertion(positions, words).inserted)

    def around(self, start: int, end: int) -> tuple[int, int]:
        """The start and end of about `words` words around a place, instead of the first ones. A pair stays whole."""
        if self.words is None or MARK in self.text:
            return 0, len(self.text)
        all_gaps = gaps(self.text)
        before, after = [gap for gap in all_gaps if gap <= start], [gap for gap in all_gaps if gap >= end]
        return before[-self.words // 2 :][0], after[: self.words // 2][-1]


@lru_cache(maxsize=4096)
def _drawn_gaps(seed: int, text_id: int, among: int, count: int) -> list[int]:
    """The numbers of `count` gaps of a host. They are cached, since a search puts hundreds of edits into each host."""
    return stream(seed, "word position", text_id).choice(among, count).tolist()


def readable_words(results: Results, most: int) -> int:
    """How many words of a host are kept, at `most`, so that the model also reads what is put in at its end."""
    task, max_tokens = results.task, results.meta.model.max_tokens
    if max_tokens is None or task.encoder:  # a function's limit is not known
        return most
    fitting = (max_tokens - SPARE_TOKENS) // TOKENS_PER_WORD // (2 if task.pairs else 1)
    return min(max(fitting, SHORT_WORDS), most)


def held_out_texts(results: Results, wanted: np.ndarray, limit: int | None, what: str) -> list[int]:
    """The ids of the held-out texts among the `wanted` ones, shuffled, so that the first few are a fair sample.

    `what` describes the wanted ones, for the error if there are none.
    """
    order = stream(results.settings.seed, "held-out order").permutation(len(wanted))
    text_ids = order[(wanted & results.texts.held_out)[order]].tolist()
    if not text_ids:
        raise ExplainerError(
            f"This run holds out no texts {what}, so this test cannot run. Make a run with more texts."
        )
    return text_ids if limit is None else text_ids[: whole_number("The number of texts", limit)]


def host_texts(results: Results, purpose: str) -> list[int]:
    """The ids of the held-out texts that concepts and words are put into. An interval needs two of them."""
    text_ids = held_out_texts(results, results.texts.answered, MOST_HOSTS, "at all")
    if len(text_ids) < 2:
        raise ExplainerError(f"{purpose} needs at least 2 held-out texts. Make a run with more texts.")
    return text_ids
