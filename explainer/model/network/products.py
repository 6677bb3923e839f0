"""Matrix products on a CPU, which are nearly all of a model's time. For some CPUs, torch's own choice is slow."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

NARROWEST = 256  # of a model's hidden states, below which rerouting each product costs more than it saves
_MM, _ADDMM, _BMM = torch.ops.aten.mm.default, torch.ops.aten.addmm.default, torch.ops.aten.bmm.default


def quick_products(device: torch.device, precision: str, width: int) -> AbstractContextManager[Any]:
    """A context in which a model of this width multiplies quickly. Its results differ only by rounding."""
    if device.type != "cpu":
        return nullcontext()
    has_onednn = torch.backends.mkldnn.is_available()
    if precision != "float32":
        is_supported = f"_is_mkldnn_{'bf16' if precision == 'bfloat16' else 'fp16'}_supported"
        return nullcontext() if has_onednn and getattr(torch.ops.mkldnn, is_supported)() else _Float32Products()
    cpu = torch.cpu.get_capabilities()
    is_wide_amd = "AMD" in cpu.get("cpu_name", "") and cpu.get("avx512_f")
    return OneDnnProducts() if has_onednn and is_wide_amd and width >= NARROWEST else nullcontext()


def has_quick_bfloat16(device: torch.device) -> bool:
    """Whether the device is a CPU with instructions for bfloat16, which are about three times as fast as float32's."""
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class _Float32Products(TorchDispatchMode):
    """Multiplies half-precision matrices in float32, for a CPU that lacks their type: torch is far slower there."""

    def __torch_dispatch__(self, operation: Any, _types: Any, arguments: Any = (), options: Any = None) -> Any:
        if operation in (_MM, _ADDMM, _BMM) and arguments[0].dtype in (torch.bfloat16, torch.float16):
            return operation(*(matrix.float() for matrix in arguments), **options or {}).to(arguments[0].dtype)
        return operation(*arguments, **options or {})


class OneDnnProducts(TorchDispatchMode):
    """Gives float32 products to oneDNN. torch's usual library, MKL, reaches half its speed on AMD's AVX-512."""

    def __torch_dispatch__(self, operation: Any, _types: Any, arguments: Any = (), options: Any = None) -> Any:
        if (operation is _MM or operation is _ADDMM) and not options:
            left, right = arguments[-2:]
            bias = arguments[0] if operation is _ADDMM else None
            is_plain = left.dtype == right.dtype == torch.float32 and left.numel() and right.numel()
            if is_plain and right.is_cpu and (bias is None or bias.shape == right.shape[1:]):
                weight = right.T if right.is_contiguous() or right.T.is_contiguous() else right.T.contiguous()
                return torch.ops.mkldnn._linear_pointwise(left, weight, bias, "none", [], "")
        return operation(*arguments, **options or {})
