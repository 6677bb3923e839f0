"""The texts that a test edits, and the arms that put words into them or take a concept out.

A *carrier* is a text's first words, with the places where others go.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from explainer.causal.trials import RANDOM_DRAWS, Arm
from explainer.core.errors import ExplainerError, whole_number
from explainer.core.seeds import stream
from explainer.runs.results import Results
from explainer.texts.edits import Edit, gaps, insertion, removal
from explainer.texts.pairs import MARK, SIDES, Side, sides

Place = Literal["anywhere", "start", "end"]

INSERTED_WORDS = 2
MOST_CARRIERS = 128
CARRIER_WORDS = 20  # two words vanish in a long text, and the cost grows with its length
RANDOM_SETS = 200
REMOVAL_TEXTS = (8, 32)  # at least, at most
REMOVAL_CHARACTERS = 4000  # between those, as many texts as fit


def held_out_texts(results: Results, wanted: np.ndarray, most: int | None, what: str) -> list[int]:
    """Held-out texts in a seeded order, so that the first few are a fair sample."""
    order = stream(results.settings.seed, "held-out order").permutation(len(wanted))
    text_ids = order[(wanted & results.texts.held_out)[order]].tolist()
    if not text_ids:
        raise ExplainerError(
            f"This run holds out no texts {what}, so this test cannot run. Make a run with more texts."
        )
    return text_ids if most is None else text_ids[: whole_number("The number of texts", most)]


@dataclass(frozen=True)
class Carrier:
    positions: np.ndarray
    tail: tuple[tuple[int, int], ...]  # what is cut off

    @classmethod
    def of(
        cls,
        text: str,
        rng: np.random.Generator,
        places: int,
        words: int,
        place: Place = "anywhere",
        side: Side | None = None,
    ) -> "Carrier":
        """Each side of a pair keeps so many words. Without a `side`, the places are on either."""
        every, bounds = gaps(text), sides(text)
        kept = [[at for at in every if start <= at <= end][: words + 1] for start, end in bounds]
        free = [at for own in kept for at in own] if side is None else kept[SIDES.index(side)]
        allowed = {"anywhere": free, "start": free[:1], "end": free[-1:]}[place]
        cuts = ((own[-1], end) for own, (_, end) in zip(kept, bounds, strict=True) if own[-1] < end)
        return cls(rng.choice(allowed, places), tuple(cuts))

    def edit(self, words: Sequence[str]) -> Edit:
        return Edit(deleted=self.tail, inserted=insertion(self.positions[: len(words)], words).inserted)


def carrier_texts(results: Results, purpose: str) -> list[int]:
    """The held-out texts that words are inserted into. An interval needs two of them."""
    text_ids = held_out_texts(results, results.texts.answered, MOST_CARRIERS, "at all")
    if len(text_ids) < 2:
        raise ExplainerError(f"{purpose} needs at least 2 held-out texts. Make a run with more texts.")
    return text_ids


class Insertions:
    """Arms that put words into texts. Whatever the words, they meet the same places."""

    def __init__(self, texts: Sequence[str], seed: int) -> None:
        self._seed = seed
        self._for_sets = cache(
            lambda one: Carrier.of(texts[one], stream(seed, "effect positions", one), INSERTED_WORDS, CARRIER_WORDS)
        )
        self._for_words = cache(
            lambda one: Carrier.of(texts[one], stream(seed, "word position", one), 1, CARRIER_WORDS)
        )
        self.nothing = self._arm({"test": "effect", "words": None}, lambda one: [self._for_words(one).edit([])])

    @staticmethod
    def _arm(definition: dict[str, Any], edits: Callable[[int], Sequence[Edit]]) -> Arm:
        return Arm(definition | {"carrier_words": CARRIER_WORDS}, edits)

    def of_set(self, counts: Mapping[str, int]) -> Arm:
        """INSERTED_WORDS words of this set, each as likely as its count."""
        words, shares = list(counts), np.array(list(counts.values())) / sum(counts.values())

        def edits(text_id: int) -> list[Edit]:
            drawn = stream(self._seed, "effect", text_id).choice(len(words), INSERTED_WORDS, p=shares)
            return [self._for_sets(text_id).edit([words[index] for index in drawn])]

        return self._arm({"test": "effect", "words": list(counts.items()), "inserted_words": INSERTED_WORDS}, edits)

    def of_word(self, word: str) -> Arm:
        return self._arm({"test": "word", "word": word}, lambda text_id: [self._for_words(text_id).edit([word])])

    def of_random_word(self, pool: np.ndarray) -> Arm:
        """The control of `of_word`. `pool` holds the occurrences to draw from: in a run, always `words.pool`."""

        def edits(text_id: int) -> list[Edit]:
            drawn = stream(self._seed, "random words", text_id).choice(pool, RANDOM_DRAWS)
            return [self._for_words(text_id).edit([word]) for word in drawn]

        return self._arm({"test": "word", "word": None, "draws": RANDOM_DRAWS}, edits)


def random_sets(results: Results, count: int = RANDOM_SETS, purpose: str = "reference") -> list[dict[str, int]]:
    """Sets of the run's words, each with the word counts of some concept. Frequent words are the likelier."""
    overall = Counter(results.words.pool)
    words, shares = list(overall), np.array(list(overall.values())) / overall.total()
    rng = stream(results.settings.seed, "random word sets", purpose)
    sets = []
    for number in rng.integers(len(results.concepts.discovered), size=count):
        profile = list(results.concepts.discovered["words"].iloc[number].values())
        drawn = rng.permutation(rng.choice(len(words), len(profile), replace=False, p=shares))
        sets.append({words[index]: times for index, times in zip(drawn, profile, strict=True)})
    return sets


def removal_test(results: Results, concept_id: str) -> tuple[Arm, list[int]]:
    """Delete a concept from the texts that hold it: the arm, and a seeded sample of those texts."""
    holdings = results.concepts.holdings(concept_id)

    def edits(text_id: int) -> list[Edit]:
        return [removal(holdings[text_id], "delete")]

    holders = stream(results.settings.seed, "removal", concept_id).permutation(np.array(sorted(holdings), dtype=int))
    fitting = np.count_nonzero(np.cumsum([len(results.texts.read[text]) for text in holders]) <= REMOVAL_CHARACTERS)
    return Arm({"test": "removal", "concept": concept_id}, edits), holders[: np.clip(fitting, *REMOVAL_TEXTS)].tolist()


def surroundings(text: str, start: int, end: int, words: int) -> tuple[int, int]:
    """The start and end of about so many words around a place. A pair stays whole."""
    if MARK in text:
        return 0, len(text)
    free = gaps(text)
    before, after = [at for at in free if at <= start], [at for at in free if at >= end]
    return before[-words // 2 :][0], after[: words // 2][-1]


def swap_arm(results: Results, concept_id: str, word: str) -> Arm:
    """In a text that holds the concept: the words around its first place, with this word in it."""
    holdings = results.concepts.holdings(concept_id)

    def edits(text_id: int) -> list[Edit]:
        text, (start, end) = results.texts.read[text_id], holdings[text_id][0]
        first, last = surroundings(text, start, end, CARRIER_WORDS)
        cuts = [(0, first), (start, end), (last, len(text))]
        inserted = ((start, word[0].upper() + word[1:] if start == 0 and text[0].isupper() else word),)
        return [Edit(deleted=tuple(cut for cut in cuts if cut[0] < cut[1]), inserted=inserted)]

    return Arm({"test": "swap", "concept": concept_id, "word": word, "carrier_words": CARRIER_WORDS}, edits)
