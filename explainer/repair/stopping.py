"""When a repair is done, or cannot be: what fresh texts show after each round of training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explainer.causal.measuring import NEAR
from explainer.causal.oracles import Oracle
from explainer.findings.kinds import intervention_of
from explainer.model.interface import Model
from explainer.repair.families import Family
from explainer.repair.proof import flipping
from explainer.repair.training_texts import TrainingTexts, spliced

MOST_ROUNDS = 10
PATIENCE = 3  # rounds without progress, after which more would not help
DONE = NEAR / 3  # of the flips beyond the control's. The model knows these texts, so they turn less than new ones
PROGRESS = 0.01  # in either share


class Score(NamedTuple):
    """A model's figures on the fresh texts."""

    left: float  # the largest share that a finding's edit turns, beyond its control
    accuracy: float  # without the findings; 0 unless a class is learnt anew


def score(model: Model, training: TrainingTexts, families: Sequence[Family], seed: int) -> Score:
    """Half of the hosts are spliced from two texts, which brings them nearer to the decision boundary."""
    texts, labels = training.fresh
    hosts = [spliced(text, texts[number - 1]) if number % 2 else text for number, text in enumerate(texts)]
    oracle, left = Oracle(model, model.head, hosts, seed), [0.0]
    for family in families:
        effect = flipping(oracle, family.finding, intervention_of(family.finding), range(len(hosts)))
        left.append(float(np.nan_to_num(effect.flipped - effect.control_flipped)))
    if not training.learns_labels:
        return Score(max(left), 0.0)
    return Score(max(left), float((model.head.decide(model.log_odds(texts)) == labels).all(axis=1).mean()))


def is_over(scores: Sequence[Sequence[float]]) -> bool:
    """Whether to stop after rounds with these scores: it is done, it makes no progress, or the budget is spent."""
    left, accuracy = np.array(scores).reshape(-1, 2).T

    def has_stalled(gains: np.ndarray, rounds: int) -> bool:
        return len(gains) > rounds and gains[-rounds:].max() < gains[:-rounds].max() + PROGRESS

    if not len(left):
        return False
    is_learnt = not accuracy.any() or has_stalled(accuracy, PATIENCE)
    return len(left) >= MOST_ROUNDS or (is_learnt and (left[-1] <= DONE or has_stalled(-left, PATIENCE)))
