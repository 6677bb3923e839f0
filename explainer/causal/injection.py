"""Injection (the paper's section 4.6.2): insert concepts' words into other classes' texts, and measure specificity."""

from collections.abc import Sequence

import numpy as np

from explainer.causal.experiments import Condition, Design, amounts, ranked_concepts
from explainer.causal.hosts import held_out_texts
from explainer.causal.operations import RANDOM_DRAWS
from explainer.causal.trials import Arm
from explainer.core.errors import whole_number
from explainer.core.seeds import stream
from explainer.core.settings import INJECTION_TOP, INJECTION_WORDS
from explainer.runs.ranking import Ranking
from explainer.runs.results import Results
from explainer.texts.edits import Edit, gaps, insertion


def design_injection(
    results: Results,
    ranking: Ranking,
    *,
    top: int = INJECTION_TOP,
    concepts: Sequence[str] | None = None,
    words: int | Sequence[int] = INJECTION_WORDS,
    max_texts: int | None = None,
) -> Design:
    """For each number of `words`: insert that many from the `top` (or these) concepts, or from all the run's words."""
    if concepts is None:
        concepts = ranked_concepts(results, ranking)[: whole_number("The number of concepts", top)]
    conditions = []
    for count in amounts("The number of words", words):
        conditions += [
            Condition(count, "top", _arm(results, results.concepts.in_order(concepts), count)),
            Condition(count, "random", _arm(results, None, count)),
        ]
    outside = f"outside the class {results.classes[ranking.class_id]!r}"
    text_ids = held_out_texts(results, ~results.texts.labels[:, ranking.class_id], max_texts, outside)
    return Design("injection", ranking.class_id, text_ids, conditions)


def _arm(results: Results, concepts: list[str] | None, count: int) -> Arm:
    """Insert words drawn from these concepts' occurrences or, for None, from all. Both use the same positions."""
    pool = (
        results.words.pool
        if concepts is None
        else np.concatenate([results.concepts.spellings(concept_id) for concept_id in concepts])
    )
    seed = results.settings.seed

    def edits(text_id: int) -> list[Edit]:
        positions = stream(seed, "positions", text_id).choice(gaps(results.texts.read[text_id]), count)
        rng = stream(seed, "injection", text_id)
        draws = RANDOM_DRAWS if concepts is None else 1
        return [insertion(positions, rng.choice(pool, count)) for _ in range(draws)]

    definition = {"test": "injection", "concepts": concepts, "words": count}
    return Arm(definition | ({"draws": RANDOM_DRAWS} if concepts is None else {}), edits)
