"""Hooks into a transformer: reaching its layers, and skipping work that its head never reads.

A layer is the output of a block, numbered from 1. Most heads read the first token alone. In the last block, the other
tokens then matter only as keys and values, which are a sixth of its arithmetic.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any

import torch
from torch.nn import Linear, Module

from explainer.model.network.weights import input_device
from explainer.model.source import Unreadable

EXACT_LOGITS = 64  # of a language model's, the highest; it would take gigabytes to compute them all in float32


def is_encoder_decoder(config: Any) -> bool:
    return bool(getattr(config, "is_encoder_decoder", False))


@contextmanager
def evaluating(network: Module) -> Iterator[None]:
    """Put the network in evaluation mode, and afterwards each module back in the mode that it had."""
    was_training = {module: module.training for module in network.modules()}
    network.eval()
    try:
        yield
    finally:
        for module, training in was_training.items():
            module.training = training


def block_of(network: Any, layer: int) -> tuple[Module, int]:
    """The module whose output is this layer, and at which of its calls: ALBERT runs one block many times.

    Where there is an encoder and a decoder, the encoder has the text's words.
    """
    network = network.get_encoder() if is_encoder_decoder(network.config) else network
    config = network.config.get_text_config()
    if config is not network.config:  # a multimodal model, whose other towers may have as many blocks
        network = next((part for part in network.modules() if getattr(part, "config", None) is config), network)
    depth = config.num_hidden_layers
    groups = getattr(config, "num_hidden_groups", None) or depth
    for module in network.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == groups:
            group_of = [int(index / (depth / groups)) for index in range(layer)]
            return module[group_of[-1]], group_of.count(group_of[-1]) - 1
    raise Unreadable(
        f"Cannot find the {depth} blocks of this {config.model_type} model. Use a BERT-style or GPT-style classifier."
    )


@contextmanager
def tapped(network: Any, layer: int) -> Iterator[Module]:
    """For one forward pass, a module through which the layer's (texts, tokens, width) output flows.

    Captum needs a module that returns a plain tensor, which not every block does. Since the weights are frozen, the
    graph starts here, and no backward pass runs below the layer. The output passes it on the input's device,
    wherever the block lies.
    """
    block, call_index = block_of(network, layer)
    tap, device = torch.nn.Identity(), input_device(network)
    calls = count()

    def reroute(_module: Module, _inputs: Any, output: Any) -> Any:
        if next(calls) != call_index:
            return output
        hidden = output if isinstance(output, torch.Tensor) else output[0]
        if torch.is_grad_enabled() and not hidden.requires_grad:
            hidden = hidden.detach().requires_grad_()
        hidden = tap(hidden.to(device)).to(hidden.device)
        return hidden if isinstance(output, torch.Tensor) else (hidden, *output[1:])

    with block.register_forward_hook(reroute):
        yield tap


@contextmanager
def first_token_only(modules: Sequence[Module]) -> Iterator[None]:
    """Make these position-wise modules compute only their first token, and repeat it for the others."""
    lengths: dict[Module, int] = {}

    def narrow(module: Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        lengths[module] = inputs[0].shape[1]
        return (inputs[0][:, :1].contiguous(),)

    def widen(module: Module, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
        return output.expand(-1, lengths[module], -1)

    with ExitStack() as stack:
        for module in modules:
            stack.enter_context(module.register_forward_pre_hook(narrow))
            stack.enter_context(module.register_forward_hook(widen))
        yield


@contextmanager
def float32_logits(head: Module | None) -> Iterator[None]:
    """Make a half-precision linear head give its highest logits in float32. Any other head is left as it is.

    bfloat16 would round a logit of 20 to a multiple of 1/8, which is more than many an edit's effect.
    """

    def recompute(linear: Any, inputs: tuple[torch.Tensor, ...], logits: torch.Tensor) -> torch.Tensor:
        highest = logits.topk(min(EXACT_LOGITS, logits.shape[-1])).indices
        weight = linear.weight
        rows, hidden = highest.to(weight.device), inputs[0].to(weight.device, torch.float32)
        exact = (weight[rows].float() @ hidden[..., None])[..., 0] + (0 if linear.bias is None else linear.bias[rows])
        return logits.float().scatter(-1, highest, exact.to(logits.device))

    with ExitStack() as stack:
        is_plain = type(head) is Linear and type(head.weight) is torch.nn.Parameter and not head.weight.is_meta
        if is_plain and isinstance(head, Linear) and head.weight.dtype in (torch.bfloat16, torch.float16):
            stack.enter_context(head.register_forward_hook(recompute))
        yield


def unread_modules(block: Module, logits: Callable[[], torch.Tensor], tolerance: float = 1e-3) -> list[Module]:
    """The block's linear maps whose output matters to `logits()` only at the first token.

    They are found by trial, so any architecture works: NaN in the other tokens shows in whatever depends on them.
    """

    def poison(_module: Module, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
        spoilt = output.clone()
        spoilt[:, 1:] = torch.nan
        return spoilt

    def is_unread(module: Module) -> bool:
        with module.register_forward_hook(poison):
            return torch.equal(logits(), plain)

    plain = logits()
    unread: list[Module] = [module for module in block.modules() if type(module) is Linear and is_unread(module)]
    try:
        with first_token_only(unread):
            return unread if torch.allclose(logits(), plain, atol=tolerance, rtol=tolerance) else []
    except (RuntimeError, IndexError):  # a block that cannot take the repeated token does all its work
        return []
