"""One batch through a network: its layers' activations, and their gradients."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from explainer.model.network.hooks import tapped


@dataclass(frozen=True)
class Sweep:
    """A batch's log-odds, activations and gradients. A turn is one backward pass, for one class of each text."""

    log_odds: np.ndarray  # (texts, classes)
    activations: list[np.ndarray]  # for each layer: (texts, tokens, width)
    gradients: np.ndarray  # (texts, turns, layers, width): averaged over the tokens that count
    reached: np.ndarray  # (texts, turns, layers, tokens): whether a token's gradient is other than 0


def sweep(
    network: Any,
    log_odds: Callable[[], torch.Tensor],
    counted: torch.Tensor,
    layers: Sequence[int],
    turns: Sequence[list[int]],
) -> Sweep:
    """Run one forward pass by `log_odds`, and a backward pass for each turn. The network must be frozen.

    `counted` has (texts, tokens) booleans: those that a gradient is averaged over. The pass may read each text several
    times, with different endings. Its activations are then the copies' mean, and its gradients their sum.
    """
    outputs: dict[torch.nn.Module | None, torch.Tensor] = {}

    def keep(module: torch.nn.Module | None, _inputs: object, output: torch.Tensor) -> None:
        outputs[module] = output

    def forward(_counted: torch.Tensor) -> torch.Tensor:
        outputs[None] = log_odds()
        return outputs[None]

    def by_copy(values: torch.Tensor) -> torch.Tensor:
        """Reshape to (texts, copies, tokens, width), without the tokens of the endings."""
        return values.detach().float().unflatten(0, (len(counted), -1))[:, :, : counted.shape[1]]

    gradients = []
    with ExitStack() as stack, torch.set_grad_enabled(bool(turns)):
        taps = [stack.enter_context(tapped(network, layer)) for layer in layers]
        for tap in taps:
            tap.register_forward_hook(keep)
        if turns:
            from captum.attr import LayerGradientXActivation

            captum = LayerGradientXActivation(forward, taps, multiply_by_inputs=False)
            options = {"retain_graph": len(turns) > 1}
            gradients.append(captum.attribute(counted.long(), target=turns[0], grad_kwargs=options))
        else:
            forward(counted)
        for classes in turns[1:]:  # Captum would run the forward pass again for each
            total = outputs[None][range(len(classes)), classes].sum()
            gradients.append(list(torch.autograd.grad(total, [outputs[tap] for tap in taps], retain_graph=True)))
    answers = outputs.pop(None).detach().float().cpu().numpy()
    hidden = [by_copy(outputs.pop(tap)).mean(dim=1).cpu().numpy() for tap in taps]
    means = np.empty((len(counted), len(turns), len(layers), hidden[0].shape[2]), dtype=np.float32)
    reached = np.empty((*means.shape[:3], counted.shape[1]), dtype=bool)
    for turn, index in np.ndindex(len(turns), len(layers)):
        by_token = by_copy(gradients[turn][index]).sum(dim=1).masked_fill(~counted[:, :, None], 0)
        means[:, turn, index] = (by_token.sum(dim=1) / counted.sum(dim=1).clamp(min=1)[:, None]).cpu().numpy()
        reached[:, turn, index] = by_token.any(dim=2).cpu().numpy()
    return Sweep(answers, hidden, means, reached)
