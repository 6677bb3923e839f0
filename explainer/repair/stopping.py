"""When a repair is done, or cannot be: what fresh texts show after each round of training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explainer.causal.measuring import NEAR
from explainer.causal.oracles import Oracle
from explainer.core.intervals import FEW_TEXTS
from explainer.findings.kinds import KINDS
from explainer.model.interface import Model
from explainer.repair.families import Family
from explainer.repair.proof import FLIP_TEXTS, flipping, own_interventions, turnable_texts
from explainer.repair.training_texts import TrainingTexts, spliced
from explainer.runs.results import Results

MOST_ROUNDS = 10
PATIENCE = 3  # rounds without progress, after which more would not help
DONE = NEAR / 3  # of the flips beyond the control's, so that the proof's own sample stays within NEAR
ENOUGH_HOSTS = 100
PROGRESS = 0.01  # in either share


class Score(NamedTuple):
    """A model's figures on the fresh texts."""

    left: float  # the largest share that a finding's edit turns, beyond its control
    accuracy: float  # without the findings; 0 unless a class is learnt anew


class Validation:
    """Scores a model on texts that neither its training nor the proof's flips use."""

    def __init__(self, results: Results, training: TrainingTexts, families: Sequence[Family]) -> None:
        """The best hosts are held-out texts that the proof can spare, since the original may know the others by heart.

        Failing those, half of the hosts are spliced from two texts, which brings them nearer to the decision boundary.
        """
        self._training, self._seed = training, results.settings.seed
        set_aside, findings = training.fresh[0], [family.finding for family in families]
        mixed = [spliced(text, set_aside[number - 1]) if number % 2 else text for number, text in enumerate(set_aside)]
        spare = (turnable_texts(results, finding, findings)[FLIP_TEXTS:] for finding in findings)
        self._hosts = [
            (finding, texts if len(texts) >= ENOUGH_HOSTS else texts + mixed)
            for finding, texts in zip(findings, spare, strict=True)
        ]

    def score(self, model: Model) -> Score:
        left = 0.0
        for finding, hosts in self._hosts:
            oracle = Oracle(model, model.head, hosts, self._seed)
            for intervention in own_interventions(finding):
                effect = flipping(oracle, finding, intervention, range(len(hosts)))
                # An evasion's control is no harmless edit. One flip is forgiven, since some host lies on the boundary.
                control = 0 if KINDS[finding.kind].turns_away else effect.control_flipped
                left = max(left, float(np.nan_to_num(effect.flipped - control - 1 / max(effect.outside, FEW_TEXTS))))
        if not self._training.learns_labels:
            return Score(left, 0.0)
        texts, labels = self._training.fresh
        return Score(left, float((model.head.decide(model.log_odds(texts)) == labels).all(axis=1).mean()))


def is_over(scores: Sequence[Sequence[float]]) -> bool:
    """Whether to stop after rounds with these scores: it is done, it makes no progress, or the budget is spent."""
    left, accuracy = np.array(scores).reshape(-1, 2).T

    def has_stalled(gains: np.ndarray, rounds: int) -> bool:
        return len(gains) > rounds and gains[-rounds:].max() < gains[:-rounds].max() + PROGRESS

    if not len(left):
        return False
    is_learnt = not accuracy.any() or has_stalled(accuracy, PATIENCE)
    return len(left) >= MOST_ROUNDS or (is_learnt and (left[-1] <= DONE or has_stalled(-left, PATIENCE)))
