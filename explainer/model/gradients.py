"""One batch through a network: its layers' activations, and their gradients."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from explainer.model.hooks import tapped


@dataclass(frozen=True)
class Sweep:
    """A turn is one backward pass, for one class of each text."""

    log_odds: np.ndarray  # (texts, classes)
    activations: list[np.ndarray]  # for each layer: (texts, tokens, width)
    gradients: np.ndarray  # (texts, turns, layers, width): averaged over all tokens but padding
    reached: np.ndarray  # (texts, turns, layers, tokens): whether a token's gradient is other than 0


def sweep(
    network: Any,
    log_odds: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    ids: torch.Tensor,
    mask: torch.Tensor,
    layers: Sequence[int],
    turns: Sequence[list[int]],
) -> Sweep:
    """One forward pass by `log_odds(ids, mask)`, and a backward one for each turn. The network must be frozen."""
    outputs: dict[torch.nn.Module | None, torch.Tensor] = {}

    def keep(module: torch.nn.Module | None, _inputs: object, output: torch.Tensor) -> None:
        outputs[module] = output

    def forward(ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        outputs[None] = log_odds(ids, mask)
        return outputs[None]

    gradients = []
    with ExitStack() as stack, torch.inference_mode(False), torch.set_grad_enabled(bool(turns)):
        taps = [stack.enter_context(tapped(network, layer)) for layer in layers]
        for tap in taps:
            tap.register_forward_hook(keep)
        ids, mask = ids.clone(), mask.clone()  # ordinary tensors, even if the caller is in inference mode
        if turns:
            from captum.attr import LayerGradientXActivation

            captum = LayerGradientXActivation(forward, taps, multiply_by_inputs=False)
            more = {"retain_graph": len(turns) > 1}
            gradients.append(captum.attribute(ids, target=turns[0], additional_forward_args=(mask,), grad_kwargs=more))
        else:
            forward(ids, mask)
        for classes in turns[1:]:  # Captum would run the forward pass again for each
            total = outputs[None][range(len(classes)), classes].sum()
            gradients.append(list(torch.autograd.grad(total, [outputs[tap] for tap in taps], retain_graph=True)))
    answers, *hidden = (outputs.pop(module).detach().float().cpu().numpy() for module in (None, *taps))
    means = np.empty((len(ids), len(turns), len(layers), hidden[0].shape[2]), dtype=np.float32)
    reached = np.empty((*means.shape[:3], ids.shape[1]), dtype=bool)
    for turn, index in np.ndindex(len(turns), len(layers)):
        own = gradients[turn][index].detach().float().masked_fill(mask[:, :, None] == 0, 0)
        means[:, turn, index] = (own.sum(dim=1) / mask.sum(dim=1)[:, None]).cpu().numpy()
        reached[:, turn, index] = own.any(dim=2).cpu().numpy()
    return Sweep(answers, hidden, means, reached)
