"""Reaching a transformer's layers: the outputs of its blocks, numbered from 1."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import torch

from explainer.errors import ExplainerError


def block_of(model: Any, layer: int) -> tuple[torch.nn.Module, int]:
    """The module whose output is this layer, and at which of its calls: ALBERT runs one block many times."""
    config = model.config.get_text_config()
    depth = config.num_hidden_layers
    groups = getattr(config, "num_hidden_groups", None) or depth
    for module in model.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == groups:
            group_of = [int(index / (depth / groups)) for index in range(layer)]
            return module[group_of[-1]], group_of.count(group_of[-1]) - 1
    raise ExplainerError(
        f"Cannot find the {depth} blocks of this {config.model_type} model. Use a BERT-style or GPT-style classifier."
    )


@contextmanager
def tapped(model: Any, layer: int) -> Iterator[torch.nn.Module]:
    """For one forward pass, a module through which the layer's (texts, tokens, width) output flows.

    Captum needs a module that returns a plain tensor, which not every block does. Since the weights are frozen, the
    graph starts here, and no backward pass runs below the layer.
    """
    block, wanted = block_of(model, layer)
    tap = torch.nn.Identity()
    calls = count()

    def reroute(_module: torch.nn.Module, _inputs: Any, output: Any) -> Any:
        if next(calls) != wanted:
            return output
        hidden = output if isinstance(output, torch.Tensor) else output[0]
        if torch.is_grad_enabled() and not hidden.requires_grad:
            hidden = hidden.detach().requires_grad_()
        return tap(hidden) if isinstance(output, torch.Tensor) else (tap(hidden), *output[1:])

    with block.register_forward_hook(reroute):
        yield tap
