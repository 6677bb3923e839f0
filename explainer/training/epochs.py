"""The training loop, and the checkpoints from which it resumes."""

import json
import math
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from explainer.core.errors import Cure, ExplainerError
from explainer.core.progress import Report, log
from explainer.core.seeds import stream
from explainer.training.bases import seed_torch
from explainer.training.learners import Learner

SAVE_SECONDS = 60
_CHECKPOINT = "checkpoint.safetensors"


def fit(learner: Learner, epochs: int, seed: int, folder: Path, report: Report) -> list[float]:
    """Train, and return each epoch's mean loss. Checkpoints go into `folder`.

    Every step is seeded by its number, so a resumed training ends as an unbroken one does.
    """
    checkpoints = Checkpoints(learner.optimiser, folder)
    losses = checkpoints.restore()  # one per step
    for epoch in range(epochs):
        batches = learner.batches(stream(seed, "epoch", epoch))
        steps = epochs * len(batches)
        if losses and not epoch:
            log.warning(f"Training resumed: {len(losses):,} of {steps:,} steps kept from the earlier attempt.")
        for rows in batches[len(losses) - epoch * len(batches) :]:
            report("Training", len(losses), steps)
            seed_torch(seed, "dropout", len(losses))
            losses.append(learner.step(rows, (len(losses) + 0.5) / steps))
            if not math.isfinite(losses[-1]):
                shutil.rmtree(folder)  # nothing here is worth resuming, and other settings may now use the place
                raise ExplainerError(
                    f"Training diverged at step {len(losses):,}: its loss is not a number.",
                    Cure(
                        "learning_rate", "Use the default preset with a lower --learning-rate, or another base model."
                    ),
                )
            checkpoints.save_when_due(losses)
    report("Training", len(losses), len(losses))
    return np.reshape(losses, (epochs, -1)).mean(axis=1).tolist()


class Checkpoints:
    """Keeps an optimiser's weights and state in a folder, with the training's history: a list that JSON can hold."""

    def __init__(self, optimiser: torch.optim.Optimizer, folder: Path) -> None:
        self._optimiser, self._path, self._saved_at = optimiser, folder / _CHECKPOINT, time.monotonic()

    def restore(self) -> list[Any]:
        """Load the checkpoint, and return its history: an empty one if it is missing or damaged."""
        return _restore(self._optimiser, self._path)

    def save_when_due(self, history: list[Any]) -> None:
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            _save(self._optimiser, history, self._path)
            self._saved_at = time.monotonic()


def _weights(optimiser: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [weight for group in optimiser.param_groups for weight in group["params"]]


def checkpoint_bytes(optimiser: torch.optim.Optimizer) -> int:
    """The most disk space that checkpoints take: the weights and two moments, in the old file and the new."""
    return 2 * 3 * sum(weight.nbytes for weight in _weights(optimiser))


def _save(optimiser: torch.optim.Optimizer, losses: list[Any], path: Path) -> None:
    """Replace the checkpoint atomically with the weights, the optimiser's state and the losses so far."""
    tensors: dict[str, torch.Tensor] = {}
    for number, weight in enumerate(_weights(optimiser)):
        parts = {"weight": weight, **optimiser.state.get(weight, {})}
        tensors |= {f"{number}.{name}": tensor.detach().cpu().contiguous() for name, tensor in parts.items()}
    draft = path.with_suffix(".draft")
    save_file(tensors, draft, metadata={"losses": json.dumps(losses)})
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)


def _restore(optimiser: torch.optim.Optimizer, path: Path) -> list[Any]:
    """Load a checkpoint into the optimiser and its weights, and return its losses: none if missing or damaged."""
    saved: dict[int, dict[str, torch.Tensor]] = {}
    losses = []
    with suppress(OSError, SafetensorError), safe_open(path, "pt") as file:
        for key in list(file.keys()):
            number, name = key.split(".")
            saved.setdefault(int(number), {})[name] = file.get_tensor(key).clone()
        losses = json.loads(file.metadata()["losses"])
    if losses:
        for number, weight in enumerate(_weights(optimiser)):
            weight.detach().copy_(saved[number].pop("weight"))
        state = {number: moments for number, moments in saved.items() if moments}
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return losses
