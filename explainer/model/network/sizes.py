"""Whether a checkpoint fits a device, and in which precision, before any of its weights are downloaded."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import psutil
import torch
import transformers

from explainer.core.errors import Cure, ExplainerError
from explainer.core.settings import AUTO_PRECISION, FLOAT32
from explainer.model.files.hub import HUB_SECONDS
from explainer.model.network.weights import precision_of

WEIGHTS_SHARE = 0.8  # of the memory, that weights may take by our own choice; the rest is for the passes and the run
_WEIGHT_FILES = (r"model(-\d+-of-\d+)?\.safetensors", r"pytorch_model(-\d+-of-\d+)?\.bin")  # as transformers prefers
_CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def fitting_precision(source: str, *, asked: str, device: torch.device, **options: Any) -> str:
    """The precision to load a checkpoint in, with `fetch`'s options. Weights that cannot fit the device are refused.

    "auto" means the stored type on a GPU. On a CPU it means float32, unless only the stored type fits.
    """
    config = transformers.AutoConfig.from_pretrained(source, **options)
    stored, is_quantised = precision_of(config.dtype), hasattr(config, "quantization_config")
    size, memory = weight_bytes(source, **options), memory_of(device)

    def needed(precision: str) -> int:
        return size if is_quantised else size * getattr(torch, precision).itemsize // getattr(torch, stored).itemsize

    precision = asked
    if asked == AUTO_PRECISION:
        widens = device.type == "cpu" and not is_quantised and needed(FLOAT32) <= WEIGHTS_SHARE * memory
        precision = FLOAT32 if widens else stored
    if needed(precision) <= memory:
        return precision
    cause = (
        f"The weights of {source!r} take {needed(precision) / 1e9:.1f} GB{'' if is_quantised else f' in {precision}'}, "
        f"and the device {str(device)!r} has {memory / 1e9:.1f} GB of memory."
    )
    if needed(half := "bfloat16" if stored == FLOAT32 else stored) <= memory:
        raise ExplainerError(cause, Cure("precision", f"Make the run with --precision {half}, which halves that."))
    raise ExplainerError(
        f"{cause} Use a larger machine, or load it in Python, quantised or with a device_map, and hand over "
        "(model, tokenizer).",
        None if device.type == "cpu" else Cure("device", "Or give --device cpu."),
    )


def weight_bytes(source: str, *, revision: str | None = None, local_files_only: bool = False, **_: Any) -> int:
    """The size of a checkpoint's weight files, in a folder, in the hub's cache or on the hub. 0 if it is unknown."""
    sizes: dict[str, int] = {}
    with suppress(Exception):  # the hub fails in many ways, and loading says which
        if Path(source).is_dir() or local_files_only:
            config_file = transformers.utils.cached_file(
                source, "config.json", revision=revision, local_files_only=True
            )
            sizes = {path.name: path.stat().st_size for path in Path(str(config_file)).parent.iterdir()}
        else:
            files = hub.model_info(source, revision=revision, files_metadata=True, timeout=HUB_SECONDS).siblings
            sizes = {file.rfilename: file.size or 0 for file in files or ()}
    totals = (sum(size for name, size in sizes.items() if re.fullmatch(pattern, name)) for pattern in _WEIGHT_FILES)
    return next(filter(None, totals), 0)


def memory_of(device: torch.device) -> int:
    """A CUDA device's memory in bytes. For any other device the machine's, or its container's if that is less."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    limits = [psutil.virtual_memory().total]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # without a limit, it holds "max"
            limits.append(int(path.read_text(encoding="ascii")))
    return min(limits)
