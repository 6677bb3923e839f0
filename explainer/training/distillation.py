"""Distillation: a copy of a model learns to give texts the target log-odds. It needs no labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from explainer.core.errors import Cure, ExplainerError
from explainer.core.outputs import check_space
from explainer.core.progress import Report
from explainer.model.interface import LoadedModel
from explainer.model.network.classifier import Classifier, log_odds_of
from explainer.model.network.devices import needing_room, own_random_state
from explainer.training.epochs import checkpoint_bytes, fit
from explainer.training.learners import FineTune
from explainer.training.recipe import BODY_WIDTH

RATE = 1.5e-5  # at a width of BODY_WIDTH
BATCH = 16  # texts


def tunable(model: LoadedModel) -> Classifier:
    """The model as a `Classifier`. One that cannot be tuned into a plain checkpoint is refused."""
    if not (isinstance(model, Classifier) and model.source.task.capabilities.can_be_tuned):
        cure = Cure("data_out", "Give --data-out instead of --out, and train on that file.")
        raise ExplainerError("Only a transformers checkpoint can be tuned here, and this model is none.", cure)
    if hasattr(model.network.config, "erasures"):
        raise ExplainerError(
            "This model has concepts erased, so no plain checkpoint can hold it. Repair a run of the model that it was "
            "made from."
        )
    return model


class Distillation(FineTune):
    """Fine-tuning towards target log-odds. Dropout is off, so a text that already has its target changes nothing."""

    def __init__(self, student: Classifier, texts: Sequence[str], log_odds: np.ndarray) -> None:
        rate = RATE * min(BODY_WIDTH / student.width, 2)
        super().__init__(student, texts, log_odds, BATCH, (rate, rate))

    def loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Smooth L1 loss on the log-odds, summed over texts. Classes likely in the answer or the target weigh most."""
        log_odds = log_odds_of(self.classifier.head, logits)
        weights = torch.maximum(log_odds.detach(), targets).sigmoid() + 1 / targets.shape[1]
        errors = functional.smooth_l1_loss(log_odds, targets, reduction="none")
        return ((errors * weights).sum(dim=1) / weights.sum(dim=1)).sum()


def distil(
    model: Classifier, texts: Sequence[str], log_odds: np.ndarray, seed: int, draft: Path, report: Report
) -> None:
    """Tune a copy of the model for one epoch towards (texts, classes) `log_odds`, and save it in `draft`.

    An interrupted call resumes from the checkpoints that it left in `draft`.
    """
    with own_random_state(), torch.inference_mode(False), needing_room(model.device, "tuning this model"):
        student = model.for_tuning()
        learner = Distillation(student, texts, log_odds)
        needed = checkpoint_bytes(learner.optimiser) + sum(weight.nbytes for weight in student.network.parameters())
        check_space(draft.parent, needed, "Make room, or choose a folder on another disk.")
        with torch.enable_grad():
            fit(learner, 1, seed, draft, report)
    report("Saving the model", 0, 1)
    student.save(draft)
    student.copy_serving_files(draft)
    for checkpoint in draft.glob("checkpoint.*"):
        checkpoint.unlink()
