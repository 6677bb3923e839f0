"""The device that runs the model: choosing it, and telling when its memory has run out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from explainer.core.errors import Cure, ExplainerError, first_line
from explainer.core.progress import log
from explainer.model.interface import LoadedModel, encoded

_USE_CPU = Cure("device", "Give --device cpu.")

M = TypeVar("M", bound=LoadedModel)


def _best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def choose_device(name: str) -> torch.device:
    """The torch device of this name, tried once. "auto" means CUDA if there is one, else MPS, else the CPU."""
    name = _best_device() if name == "auto" else name
    try:
        return torch.ones(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ExplainerError(f"Cannot use the device {name!r}: {first_line(error)[:120]}.", _USE_CPU) from error


def on_a_working_device(name: str, load: Callable[[str], M], *, gradients: bool = True) -> M:
    """Call `load(name)`. With "auto", a model that its device cannot hold or run is loaded again, on the CPU."""
    if name != "auto" or (best := _best_device()) == "cpu":
        return load(name)
    try:
        model = load(name)
        if model.source.device != "cpu":
            encoded(
                model,
                ["we saw a film", "we saw a film ."],
                1,
                0 if gradients and not model.source.task.no_gradients else None,
            )
        return model
    except ExplainerError as error:
        if not error.cure or error.cure.control != _USE_CPU.control:
            raise
        why = first_line(error.__cause__ or error)
    except Exception as error:  # a device lacks an operation or a type in many ways
        why = first_line(error)
    log.warning(f"The device {best!r} cannot run this model ({why[:200]}), so it runs on the CPU, which is slower.")
    return load("cpu")


@contextmanager
def own_random_state() -> Iterator[None]:
    """Restore torch's random generators afterwards."""
    # Unless it is told the type, torch before 2.13 takes every GPU for CUDA's.
    gpu = torch.accelerator.current_accelerator(check_available=True)
    devices = range(torch.accelerator.device_count() if gpu else 0)
    with torch.random.fork_rng(devices, device_type=gpu.type if gpu else "cpu"):
        yield


def move(network: Any, device: torch.device) -> Any:
    """Move a network to the device in place. A quantised one that was loaded there is left alone."""
    with needing_room(device, "this model"):
        return network if network.device == device else network.to(device)


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """Turn off cuDNN's attention, which plans anew for each shape of batch. The user's other backends stay as set."""
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        if was_enabled:  # never set back to off, which may only have been another thread's doing
            torch.backends.cuda.enable_cudnn_sdp(True)


@contextmanager
def needing_room(device: object, work: str) -> Iterator[None]:
    """Turn running out of memory into an error for the user, around work that cannot be made smaller."""
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise no_room(device, work) from error
        raise


def is_out_of_memory(error: RuntimeError) -> bool:
    """Whether the error says that memory ran out. Only CUDA has a type for that, so the message is read too."""
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED", "Invalid buffer size")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def no_room(device: object, work: str) -> ExplainerError:
    cause = f"The device {str(device)!r} has too little memory for {work}. Close other programs, and try again."
    return ExplainerError(cause, None if str(device) == "cpu" else Cure("device", "Or give --device cpu."))
