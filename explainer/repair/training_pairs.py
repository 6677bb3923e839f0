"""What a repair trains on: pairs of a text with the finding put in, and the text whose answer it should get."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from explainer.causal.hosts import Host
from explainer.causal.interventions import Intervention, without_all
from explainer.causal.operations import Insert
from explainer.core.errors import ExplainerError
from explainer.core.seeds import stream
from explainer.findings.kinds import intervention_of
from explainer.repair.families import Family
from explainer.runs.results import Results
from explainer.texts.edits import gaps
from explainer.texts.pairs import MARK, halves, joined

TEXTS, MORE_TEXTS = 800, 300  # each is shown with a finding and without; for every further finding, so many more
WORDS, FRAGMENT_WORDS = 32, 4  # of a text, and of a fragment
FRAGMENT_SHARE = 0.25  # of the texts, since a fragment is easily swayed
OWN_SHARE = 0.5  # of the edits, that use the finding's own words rather than relatives
ANYWHERE_SHARE = 0.4  # of the edits, that put the bare word in any place, as real texts have it


class TrainingPair(NamedTuple):
    shown: str  # to the model that is tuned
    answered_as: str  # the original's answer to this text is the target


def training_pairs(results: Results, families: Sequence[Family]) -> list[TrainingPair]:
    """Return two pairs per text: an edited one to unlearn the finding, and an unedited one to keep all else."""
    texts, seed = results.texts, results.settings.seed
    rng = stream(seed, "lessons")
    order = rng.permutation(np.flatnonzero(texts.answered & ~texts.held_out))
    repaired = [intervention_of(family.finding) for family in families]
    kept_back = [
        intervention_of(family.finding, dict.fromkeys(family.unseen, 1)) for family in families if family.unseen
    ]
    usable = (
        cleaned
        for text in (texts.read[text_id] for text_id in order)
        if not any(unseen.is_in(text) for unseen in kept_back) and (cleaned := without_all(text, repaired)).strip()
    )
    hosts = list(islice(cycle(usable), TEXTS + MORE_TEXTS * (len(families) - 1)))
    if not hosts:
        raise ExplainerError("No text is left to learn from once the findings are taken out. Repair fewer at once.")
    beginnings, pairs = [Host(text, number, seed, WORDS).cut.apply(text) for number, text in enumerate(hosts)], []
    for number, text in enumerate(hosts):
        host_words = FRAGMENT_WORDS if rng.random() < FRAGMENT_SHARE else WORDS
        unedited = _spliced(beginnings[number], beginnings[rng.integers(len(hosts))])
        intervention = replace(_drawn(families[number % len(families)], rng), host_words=host_words)
        edited, start = (
            intervention.applied(side, text, number, seed) for side in (intervention.edit, intervention.start)
        )
        pairs += [TrainingPair(edited, start), TrainingPair(unedited, unedited)]
    return pairs


def _spliced(first: str, second: str) -> str:
    """Join half of each text. The model is sure of its training texts, so those alone would not pin its boundary."""
    if MARK in first:
        return joined(halves(first)[0], halves(second)[1])
    return first[: gaps(first)[len(gaps(first)) // 2]] + second[gaps(second)[len(gaps(second)) // 2 - 1] :]


def _drawn(family: Family, rng: np.random.Generator) -> Intervention:
    """The finding's intervention with one word of its family, if it has words."""
    finding = family.finding
    pool = family.taught if family.taught and rng.random() > OWN_SHARE else list(finding.words)
    if not pool or finding.inserted > 1:
        return intervention_of(finding)
    word = pool[rng.integers(len(pool))]
    if rng.random() < ANYWHERE_SHARE:
        return Intervention(Insert.of([word], side=finding.side))
    return intervention_of(finding, {word: 1})
