"""Tuning a copy of a model round by round: towards another's log-odds, which is distillation, or towards labels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from explainer.core.errors import Cure, ExplainerError
from explainer.core.outputs import check_space
from explainer.core.progress import Report, log
from explainer.core.seeds import stream
from explainer.model.interface import LoadedModel, Model
from explainer.model.network.classifier import Classifier, log_odds_of
from explainer.model.network.devices import needing_room, own_random_state
from explainer.model.network.weights import is_dispatched
from explainer.training.epochs import Checkpoints, checkpoint_bytes
from explainer.training.learners import FineTune
from explainer.training.recipe import BODY_WIDTH

RATE, LABEL_RATE = 2e-5, 5e-5  # at a width of BODY_WIDTH. Learning a class anew takes as much as training does
BATCH = 16  # texts
TRAIN_YOURSELF = Cure("data_out", "Give --data-out instead of --out, and train on that file.")


def tunable(model: LoadedModel) -> Classifier:
    """The model as a `Classifier`. One that cannot be tuned into a plain checkpoint is refused."""
    if model.source.task.quantised:
        raise ExplainerError("This model is quantised, so its weights cannot be tuned.", TRAIN_YOURSELF)
    if not (isinstance(model, Classifier) and model.source.task.capabilities.can_be_tuned):
        raise ExplainerError(
            "Only a transformers checkpoint can be tuned here, and this model is none.", TRAIN_YOURSELF
        )
    if is_dispatched(model.network):
        raise ExplainerError("Tuning needs a copy on one device, and a device_map spreads this model.", TRAIN_YOURSELF)
    if hasattr(model.network.config, "erasures"):
        raise ExplainerError(
            "This model has concepts erased, so no plain checkpoint can hold it. Repair a run of the model that it was "
            "made from."
        )
    return model


@dataclass(frozen=True)
class Rounds:
    """What is taught in each round, and when the last is over."""

    lesson: Callable[[int], tuple[Sequence[str], np.ndarray]]  # by round: texts, and their (texts, classes) targets
    of_labels: bool  # the targets are 0 and 1, and no log-odds
    score: Callable[[Model], Sequence[float]]  # of the model after a round
    is_over: Callable[[Sequence[Sequence[float]]], bool]  # from the scores so far


class Distillation(FineTune):
    """Fine-tuning towards targets. Dropout is off, so a text that already has its target changes nothing."""

    def __init__(self, student: Classifier, of_labels: bool) -> None:
        rate = (LABEL_RATE if of_labels else RATE) * min(BODY_WIDTH / student.width, 2)
        super().__init__(student, BATCH, (rate, rate))
        self._of_labels = of_labels

    def loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Summed over the texts: cross-entropy for labels, and else smooth L1, in which likely classes weigh most."""
        log_odds = log_odds_of(self.classifier.head, logits)
        if self._of_labels:
            return functional.binary_cross_entropy_with_logits(log_odds, targets, reduction="sum")
        weights = torch.maximum(log_odds.detach(), targets).sigmoid() + 1 / targets.shape[1]
        errors = functional.smooth_l1_loss(log_odds, targets, reduction="none")
        return ((errors * weights).sum(dim=1) / weights.sum(dim=1)).sum()


def distil(model: Classifier, rounds: Rounds, seed: int, draft: Path, report: Report) -> list[Sequence[float]]:
    """Tune a copy of the model until the rounds are over, save it in `draft`, and return each round's score.

    The learning rate rises and falls within each round, so the model has settled whenever it is scored. An interrupted
    call resumes from the checkpoint that it left in `draft`.
    """
    with own_random_state(), torch.inference_mode(False), needing_room(model.device, "tuning this model"):
        student = model.for_tuning()
        learner = Distillation(student, rounds.of_labels)
        needed = checkpoint_bytes(learner.optimiser) + sum(weight.nbytes for weight in student.network.parameters())
        check_space(draft.parent, needed, "Make room, or choose a folder on another disk.")
        checkpoints = Checkpoints(learner.optimiser, draft)
        if scores := checkpoints.restore():
            log.warning(f"Training resumed: {len(scores)} rounds kept from the earlier attempt.")
        while not rounds.is_over(scores):
            stage = f"Training, round {len(scores) + 1}"
            report(stage, 0, 1)
            learner.teach(*rounds.lesson(len(scores)))
            batches = learner.batches(stream(seed, "round", len(scores)))
            with torch.enable_grad():
                for step, rows in enumerate(batches):
                    report(stage, step, len(batches))
                    if not math.isfinite(learner.step(rows, (step + 0.5) / len(batches))):
                        raise ExplainerError("Tuning diverged: its loss is not a number.", TRAIN_YOURSELF)
            scores.append(list(rounds.score(student)))
            checkpoints.save_when_due(scores)
    report("Saving the model", 0, 1)
    student.save(draft)
    student.copy_serving_files(draft)
    for checkpoint in draft.glob("checkpoint.*"):
        checkpoint.unlink()
    return scores
