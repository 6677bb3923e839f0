"""From a model's logits to its classes' log-odds and decisions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Head:
    kind: Literal["softmax", "single", "multi-label"]
    classes: tuple[str, ...]

    @property
    def binary(self) -> bool:
        """Whether one class's log-odds are minus the other's, so that one gradient serves both."""
        return self.kind != "multi-label" and len(self.classes) == 2

    def log_odds(self, logits: "torch.Tensor") -> "torch.Tensor":
        """(texts, classes): z_k − logsumexp(the others) for softmax, ±z for a single logit, z_k for multi-label."""
        import torch

        if self.kind == "multi-label":
            return logits
        if self.kind == "single":
            return torch.cat([-logits, logits], dim=1)
        own = torch.eye(logits.shape[1], dtype=torch.bool, device=logits.device)
        return logits - logits[:, None, :].masked_fill(own, -torch.inf).logsumexp(dim=2)

    def decide(self, log_odds: np.ndarray) -> np.ndarray:
        """(texts, classes) booleans: the classes that the model gives each text."""
        if self.kind == "multi-label":
            return log_odds > 0
        return np.arange(len(self.classes)) == log_odds.argmax(axis=1)[:, None]


def probability(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=np.float64)))
