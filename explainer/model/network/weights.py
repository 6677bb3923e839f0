"""A network's weights as its owner keeps them: in half precision, quantised, or spread over devices by accelerate."""

from collections.abc import Iterator
from typing import Any

import torch

from explainer.core.settings import FLOAT32, HALF_PRECISIONS

_TORCH_QUANTISED = ("torch.ao.nn.quantized", "torch.ao.nn.intrinsic.quantized")


def precision_of(dtype: torch.dtype | None) -> str:
    """The name of a half-precision type, and "float32" for any other."""
    name = str(dtype).removeprefix("torch.")
    return name if name in HALF_PRECISIONS else FLOAT32


def is_dispatched(network: Any) -> bool:
    """Whether accelerate's hooks place the network's parts, as with a `device_map`. It must then never be moved."""
    return hasattr(network, "_hf_hook")


def input_device(network: Any) -> torch.device:
    """Where the network takes its tokens: the device on which its input embeddings are computed."""
    if not is_dispatched(network):
        return network.device
    table = network.get_input_embeddings()
    # An offloaded table lies on the "meta" device, and only its hook knows where it is brought for a pass.
    return torch.device(table._hf_hook.execution_device) if table.weight.is_meta else table.weight.device


def is_quantised(network: Any) -> bool:
    """Whether the network was quantised by transformers' loader, by torch, or by a tensor subclass, as torchao does."""
    return (
        bool(getattr(network, "is_quantized", False))
        or bool(packed_modules(network))
        or any(type(weight) is not torch.nn.Parameter for weight in network.parameters())
    )


def passes_gradients(network: Any) -> bool:
    """Whether gradients flow back through the network. Most quantised layers drop them without an error."""
    return not is_quantised(network) or bool(getattr(getattr(network, "hf_quantizer", None), "is_trainable", False))


def packed_modules(network: Any) -> list[Any]:
    """The layers that torch itself has quantised. Their weights are no parameters, and `weight` is a method."""
    quantised = (module for module in network.modules() if type(module).__module__.startswith(_TORCH_QUANTISED))
    return [module for module in quantised if callable(getattr(module, "weight", None))]


def read_weight(module: Any, name: str = "weight") -> torch.Tensor:
    """A module's weight as a plain tensor, even if it is offloaded or packed."""
    weight = getattr(module, name)
    if callable(weight):
        return weight().dequantize()
    if weight.is_meta:
        from accelerate.utils import align_module_device

        with align_module_device(module, "cpu"):
            return getattr(module, name).detach()
    return weight.dequantize() if hasattr(weight, "__tensor_flatten__") else weight.detach()


def read_weights(network: Any) -> Iterator[torch.Tensor]:
    """Yield each of the network's weights as a plain tensor."""
    for path in [path for path, _ in network.named_parameters()]:
        owner, _, name = path.rpartition(".")
        yield read_weight(network.get_submodule(owner), name)
    yield from map(read_weight, packed_modules(network))


def convert(network: Any, precision: str) -> Any:
    """Convert a network in place. Rotary frequencies stay as they are, as when transformers loads it in that type."""
    frequencies = {path: buffer for path, buffer in network.named_buffers() if path.endswith("inv_freq")}
    network.to(getattr(torch, precision))
    for path, buffer in frequencies.items():
        owner, _, name = path.rpartition(".")
        setattr(network.get_submodule(owner), name, buffer.float())
    return network
