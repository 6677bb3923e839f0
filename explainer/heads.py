"""From a model's logits to its classes' log-odds and decisions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from explainer.errors import ExplainerError

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Head:
    kind: Literal["softmax", "single", "multi-label"]
    classes: tuple[str, ...]
    cutoffs: Mapping[str, float] = field(default_factory=dict)  # by class: the probability from which it is given

    def __post_init__(self) -> None:
        if self.cutoffs and self.kind != "multi-label" and (not self.binary or len(self.cutoffs) > 1):
            raise ExplainerError(
                "This model gives each text one class, so it takes a cutoff only if it has two classes, and only for "
                "one of them. Leave out --cutoff, or give just one."
            )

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
        cutoffs = np.array([self.cutoffs.get(name, 0.5) for name in self.classes])
        if self.kind == "multi-label":
            return probability(log_odds) > cutoffs
        margins = log_odds - np.log(cutoffs / (1 - cutoffs)) * 2 if self.cutoffs else log_odds  # z − 2c > −z if z > c
        best = np.arange(len(self.classes)) == margins.argmax(axis=1)[:, None]
        return best & ~np.isnan(log_odds)


def head_of(config: Any) -> Head:
    """From a transformers configuration. Classes that share a name, or lack one, are called by their number."""
    names = tuple(str(config.id2label.get(index, "")) for index in range(config.num_labels))
    if len(set(names)) < len(names) or not all(names):
        names = tuple(f"LABEL_{index}" for index in range(len(names)))
    if len(names) == 1:
        return Head("single", ("LABEL_0", "LABEL_1") if names[0] == "LABEL_0" else (f"not {names[0]}", names[0]))
    return Head("multi-label" if config.problem_type == "multi_label_classification" else "softmax", names)


def probability(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=np.float64)))
