"""The device that runs the model: choosing it, telling when its memory has run out, and its arithmetic."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from explainer.core.errors import ExplainerError, first_line


def choose_device(name: str) -> torch.device:
    """The name "auto" means CUDA if there is one, else Apple's MPS, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.ones(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ExplainerError(
            f"Cannot use the device {name!r}: {first_line(error)[:120]}. Give --device cpu."
        ) from error


def move(network: Any, device: torch.device) -> Any:
    """The same model, on the device and in float32."""
    with needing_room(device, "this model"):
        return network.to(device, torch.float32)


@contextmanager
def needing_room(device: object, work: str) -> Iterator[None]:
    """For work that cannot be made smaller."""
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise no_room(device, work) from error
        raise


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has an error type for it."""
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED", "Invalid buffer size")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def no_room(device: object, work: str) -> ExplainerError:
    cure = "Close other programs" if str(device) == "cpu" else "Free its memory or give --device cpu"
    return ExplainerError(
        f"The device {str(device)!r} has too little memory for {work}. {cure}, and repeat the command."
    )


_PRODUCTS = (torch.ops.aten.mm.default, torch.ops.aten.addmm.default, torch.ops.aten.bmm.default)


class _Widened(TorchDispatchMode):
    """Multiplies bfloat16 matrices in float32 and rounds the result, which is what such instructions do."""

    def __torch_dispatch__(self, operation: Any, _types: Any, arguments: Any = (), options: Any = None) -> Any:
        if operation in _PRODUCTS and arguments[0].dtype == torch.bfloat16:
            return operation(*(matrix.float() for matrix in arguments), **options or {}).bfloat16()
        return operation(*arguments, **options or {})


def quick_products(device: torch.device, precision: str) -> AbstractContextManager[Any]:
    """On a CPU without instructions for bfloat16, torch's own products are tens of times slower."""
    if precision != "bfloat16" or device.type != "cpu":
        return nullcontext()
    native = torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return nullcontext() if native else _Widened()
