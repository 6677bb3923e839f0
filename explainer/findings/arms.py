"""The edits that findings are made of. A candidate and its control meet the same places."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from explainer.causal.carriers import INSERTED_WORDS, Carrier, Place, surroundings
from explainer.causal.trials import Arm
from explainer.core.seeds import digest, stream
from explainer.findings.candidates import Candidate
from explainer.findings.index import Places
from explainer.texts.changes import Change
from explainer.texts.edits import Edit, rewriting
from explainer.texts.pairs import SIDES, Side, sides

TEST = "finding"
CONTROL_DRAWS = 2
FORMS = {
    "all capitals": Change("case", "upper"),
    "no capitals": Change("case", "lower"),
    "no final stop": Change("replace", r"(?<=[^.。])[.。]+\s*$="),
    "a final stop": Change("replace", r"(\w)$=\1."),
    "twice the length": Change("replace", r"(?s)^.+$=\0 \0"),
}


class Arms:
    """On each text's first `words` words. With none, what goes in is the whole text."""

    def __init__(self, texts: Sequence[str], seed: int, words: int) -> None:
        self._texts, self._seed, self._words = texts, seed, words
        self._carrier, self._putting = cache(self._make_carrier), cache(self._make_putting)
        self.nothing = self._arm({"words": None}, lambda text_id: [self._carrier(text_id, "anywhere", None).edit([])])

    def _make_carrier(self, text_id: int, place: Place, side: Side | None) -> Carrier:
        rng = stream(self._seed, "finding positions", text_id)
        return Carrier.of(self._texts[text_id], rng, INSERTED_WORDS, self._words, place, side)

    def _arm(self, definition: dict[str, Any], edits: Callable[[int], Sequence[Edit]]) -> Arm:
        return Arm({"test": TEST, "carrier_words": self._words, **definition}, cache(edits))

    def of(self, candidate: Candidate) -> Arm:
        return self.putting(candidate.words, candidate.inserted, candidate.place, side=candidate.side)

    def control(
        self, neutral: Sequence[str], inserted: int = 1, place: Place = "anywhere", side: Side | None = None
    ) -> Arm:
        return self.putting(dict.fromkeys(neutral, 1), inserted, place, CONTROL_DRAWS, side)

    def putting(
        self,
        counts: Mapping[str, int],
        inserted: int = 1,
        place: Place = "anywhere",
        draws: int = 1,
        side: Side | None = None,
    ) -> Arm:
        counts = counts if len(counts) > 1 else dict.fromkeys(counts, 1)
        return self._putting(tuple(counts.items()), inserted, place, draws, side)

    def _make_putting(
        self, items: tuple[tuple[str, int], ...], inserted: int, place: Place, draws: int, side: Side | None
    ) -> Arm:
        counts = dict(items)
        words, shares = list(counts), np.array(list(counts.values())) / sum(counts.values())

        def edits(text_id: int) -> list[Edit]:
            drawn = np.zeros((draws, inserted), dtype=int)
            if len(words) > 1:
                drawn = stream(self._seed, TEST, text_id).choice(len(words), drawn.shape, p=shares)
            return [self._carrier(text_id, place, side).edit([words[index] for index in draw]) for draw in drawn]

        definition = {"words": list(counts.items()), "inserted_words": inserted, "place": place, "draws": draws}
        return self._arm(definition | ({"side": side} if side else {}), edits)

    def keeping(self, side: Side) -> Arm:
        """Of a pair, one side alone."""
        other = 1 - SIDES.index(side)
        return self._arm({"form": "alone", "side": side}, lambda one: [Edit(deleted=(sides(self._texts[one])[other],))])

    def of_form(self, name: str) -> Arm:
        def edits(text_id: int) -> list[Edit]:
            text, (cut,) = self._texts[text_id], self.nothing.edits(text_id)
            (new,) = FORMS[name].apply([kept := cut.apply(text)])
            return [cut if new == kept else rewriting(text, new)]

        return self._arm({"form": name}, edits)

    def deleting(self, places: Places) -> tuple[Arm, Arm]:
        """The words around a text's first place: as they are, and without all the places."""

        def edits(text_id: int, delete: bool) -> list[Edit]:
            text, own = self._texts[text_id], places.within(text_id)
            first, last = surroundings(text, own[0][0], own[0][1], self._words)
            cuts = [(0, first), *((start, end) for start, end in own if delete and start < last), (last, len(text))]
            return [Edit(deleted=tuple(cut for cut in cuts if cut[0] < cut[1]))]

        known_by = digest(places.rows.tobytes().hex())
        return (
            self._arm({"words": known_by, "removal": None}, lambda text_id: edits(text_id, False)),
            self._arm({"words": known_by, "removal": "delete"}, lambda text_id: edits(text_id, True)),
        )
