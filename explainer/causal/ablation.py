"""Ablation (the paper's section 4.6.1): remove concepts from a class's held-out texts, and measure its recall."""

import re
from collections.abc import Iterable, Sequence, Set
from functools import cache

import numpy as np

from explainer.causal.experiments import Condition, Design, amounts, ranked_concepts
from explainer.causal.hosts import held_out_texts
from explainer.causal.operations import RANDOM_DRAWS
from explainer.causal.trials import Arm
from explainer.core.errors import one_of
from explainer.core.seeds import stream
from explainer.core.settings import ABLATION_TOP, MATCHES, REMOVALS
from explainer.runs.ranking import Ranking
from explainer.runs.results import Results
from explainer.texts.edits import Edit, removal

_WORD = re.compile(r"\S+")


def design_ablation(
    results: Results,
    ranking: Ranking,
    *,
    top: int | Sequence[int] = ABLATION_TOP,
    concepts: Sequence[str] | None = None,
    match: str | None = None,
    removal: str = "delete",
    max_texts: int | None = None,
) -> Design:
    """Plan to remove the top concepts, for each number in `top`, or else these `concepts`.

    Each removal has two controls: as many of the lowest concepts, and as many random words.
    """
    match = one_of("way to match words", match or results.settings.choices.match, MATCHES)
    one_of("way to remove words", removal, REMOVALS)
    if concepts is None:
        ranked = ranked_concepts(results, ranking)
        choices = [(count, ranked[:count]) for count in amounts("The number of concepts", top)]
    else:
        ranked = ranking.table.index.tolist()
        choices = [(len(concepts), list(concepts))]

    conditions = []
    for count, chosen in choices:
        lowest = [concept_id for concept_id in reversed(ranked) if concept_id not in chosen][:count]
        conditions += [
            Condition(count, "top", ablation_arm(results, chosen, match, removal)),
            Condition(count, "lowest", ablation_arm(results, lowest, match, removal)),
            Condition(count, "random", ablation_arm(results, chosen, match, removal, random=True)),
        ]
    of_class = f"of the class {results.classes[ranking.class_id]!r}"
    text_ids = held_out_texts(results, results.texts.labels[:, ranking.class_id], max_texts, of_class)
    return Design("ablation", ranking.class_id, text_ids, conditions)


def concept_words(results: Results, concepts: Sequence[str], match: str) -> np.ndarray:
    """Return a mask of the run's held-out words that belong to these discovered concepts, by sense or by spelling."""
    if match == "spelling":
        spellings = {word for concept_id in concepts for word in results.concepts.table["words"][concept_id]}
        return results.words.table["word"].isin(spellings).to_numpy()
    claimed = np.zeros(len(results.words), dtype=bool)
    for found_in in set(results.concepts.discovered["class_id"][list(concepts)]):
        claimed |= np.isin(results.concepts.of_held_out_words(found_in), concepts)
    return claimed


def single_words(text: str, places: Iterable[Sequence[int]]) -> set[tuple[int, int]]:
    """Return the (start, end) of each word within these spans of a text."""
    return {match.span() for start, end in places for match in _WORD.finditer(text, start, end)}


def random_removals(
    results: Results, text_id: int, hits: Set[tuple[int, int]], how: str, rng: np.random.Generator
) -> list[Edit]:
    """The control of a removal: RANDOM_DRAWS edits that each remove as many random words as `hits` has.

    They are drawn from the hits and the text's other words, so stop words go only if the concept has some.
    """
    words = results.words.places[results.words.of_text(text_id)].tolist()
    pool = sorted({*map(tuple, words), *hits})
    return [removal([pool[i] for i in rng.permutation(len(pool))[: len(hits)]], how) for _ in range(RANDOM_DRAWS)]


def ablation_arm(results: Results, concepts: Sequence[str], match: str, how: str, *, random: bool = False) -> Arm:
    """Remove the concepts' words from a text or, if `random`, as many of its words at random."""
    own_holdings = [
        results.concepts.holdings(concept_id) for concept_id in concepts if results.concepts.is_own(concept_id)
    ]
    discovered = [concept_id for concept_id in concepts if not results.concepts.is_own(concept_id)]
    claimed = cache(lambda: concept_words(results, discovered, match))

    def edits(text_id: int) -> list[Edit]:
        words = results.words.of_text(text_id)
        hits = {*map(tuple, results.words.places[words[claimed()[words]]].tolist())}
        hits |= single_words(
            results.texts.read[text_id], (span for holdings in own_holdings for span in holdings.get(text_id, ()))
        )
        if random:
            return random_removals(results, text_id, hits, how, stream(results.settings.seed, "ablation", text_id))
        return [removal(list(hits), how)]

    definition = {"test": "ablation", "concepts": sorted(concepts), "match": match, "removal": how, "random": random}
    return Arm(definition | ({"draws": RANDOM_DRAWS} if random else {}), edits)
