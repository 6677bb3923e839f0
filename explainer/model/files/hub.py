"""Reaching a model's files, on disk or on the Hugging Face hub, and saying in one message why they are out of reach."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub as hub
import transformers

from explainer.core.errors import ExplainerError, first_line, listed
from explainer.core.settings import FLOAT32
from explainer.model.record import draft_folders, read_record
from explainer.model.source import NeedsOwnCode, NotFound, NoTokenizer

HUB_SECONDS = 20  # to wait for a first answer
_HUB_SERVICES_OFF = {"DISABLE_SAFETENSORS_CONVERSION": "1", "USE_HUB_KERNELS": "NO"}
_AS_FUNCTION = "Load it in a Python file, with a function from texts to probabilities, and give file.py:function."

T = TypeVar("T")


def locate_model(model: str | os.PathLike[str]) -> str:
    """Resolve a model's name to a folder's absolute path or a hub id, and refuse anything else."""
    folder, name = Path(model).expanduser(), os.fspath(model).strip()
    if name and folder.is_dir():
        if draft_folders(folder) and not read_record(folder):
            raise ExplainerError(f"The training of {name!r} is not finished. Wait for it, or repeat its command.")
        if holds(folder, "*.onnx", "onnx/*.onnx") and not holds(folder, "*.safetensors", "*_model*.bin"):
            raise NotFound(f"The model {name!r} is in ONNX's format, which we cannot look into. {_AS_FUNCTION}")
        if not any((folder / config).is_file() for config in ("config.json", "adapter_config.json")):
            raise NotFound(f"Cannot load the model {name!r}: {_why_no_model(folder)}.")
        return str(folder.resolve())
    if folder.suffix == ".py":
        raise NotFound(f"Cannot load the model {name!r}: name the function too, as in {name}:predict.")
    if folder.suffix in (".pkl", ".joblib", ".pickle", ".onnx") and folder.is_file():
        raise NotFound(f"Cannot load the model {name!r} by itself. {_AS_FUNCTION}")
    if not isinstance(model, str) or folder.exists() or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise NotFound(f"Cannot load the model {name!r}: it is neither a folder nor a hub id. Check the path.")
    return name


def holds(folder: Path, *patterns: str) -> bool:
    """Whether the folder has a file that matches any of these glob patterns."""
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _why_no_model(folder: Path) -> str:
    """The cause and cure for a folder without a configuration, naming any models in its subfolders."""
    model_folders = {path.parent for pattern in ("*", "snapshots/*") for path in folder.glob(f"{pattern}/config.json")}
    if not model_folders:
        return "it has no config.json. Give the folder that save_pretrained wrote"
    *_, last = ordered = sorted(
        model_folders, key=lambda path: (len(path.name), path.name)
    )  # checkpoint-1000 after -500
    names = listed((path.relative_to(folder) for path in ordered), 4)
    return f"it is no model, but holds {names}. Give the one that you want, such as {last}"


def fetch(source: str, read: Callable[..., T], **options: Any) -> T:
    """`read(source, **options)`, from disk if the model is there, so that it never waits for the network in vain."""
    with quiet(), without_hub_services():
        try:
            if not Path(source).is_dir():
                try:
                    return read(source, local_files_only=True, **options)
                except Exception as error:
                    if _is_final(error):
                        raise
                _check_reachable(source, options.get("revision"))
            return read(source, **options)
        except ExplainerError:
            raise
        except Exception as error:  # transformers, safetensors and the hub raise many kinds
            raise _loading_error(source, error) from error


def read_network(model_class: Any, source: str, precision: str = FLOAT32, **options: Any) -> Any:
    """Load a network in this precision, with `fetch`'s options."""
    # Where peft is installed, transformers would ask the hub for an adapter even so.
    offline = {"local_files_only": options.get("local_files_only", False)}
    return model_class.from_pretrained(source, dtype=precision, adapter_kwargs=offline, **options)


def commit_of(source: str, **options: Any) -> str | None:
    """The hub's commit that `fetch`'s options stand for; None for a folder."""
    if Path(source).is_dir():
        return None
    wanted = {name: options[name] for name in ("revision", "local_files_only") if name in options}
    return Path(hub.hf_hub_download(source, "config.json", **wanted)).parent.name


def _is_final(error: Exception) -> bool:
    """Whether more files from the hub would change nothing."""
    refused = isinstance(error, ExplainerError) and not isinstance(error, NoTokenizer)
    return refused or isinstance(error, ImportError) or "trust_remote_code" in str(error)


def _loading_error(source: str, error: BaseException) -> ExplainerError:
    """Turn a failure of transformers or the hub into an error that names the cause and the cure."""
    if "trust_remote_code" in str(error):
        return NeedsOwnCode.of(source)
    chain = [error]
    while cause := chain[-1].__cause__:
        chain.append(cause)
    for link in chain:
        if type(link).__module__.startswith("http") or isinstance(link, hub.errors.HfHubHTTPError):
            return _hub_error(source, link)
    if any(isinstance(link, ImportError) for link in chain) or "pip install" in str(error):
        message = " ".join(str(error).split())[:300].rstrip(".")
        return ExplainerError(f"The model {source!r} needs another package: {message}. Install it beside this program.")
    return ExplainerError(
        f"Cannot load the model {source!r}: {first_line(error)[:300]}. Give a text classifier that transformers can "
        "load, with all its files."
    )


def _check_reachable(source: str, revision: str | None) -> None:
    """Fail fast if the hub cannot serve the model: one request, where transformers would retry several files."""
    try:
        url = hub.hf_hub_url(source, "config.json", revision=revision)
        hub.get_hf_file_metadata(url, timeout=min(hub.constants.HF_HUB_ETAG_TIMEOUT, HUB_SECONDS))
    except Exception as error:
        raise _hub_error(source, error) from error


def _hub_error(source: str, error: BaseException) -> ExplainerError:
    """The error for a failed request to the hub, worded by its type or HTTP status."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    error_class: type[ExplainerError] = ExplainerError
    if isinstance(error, hub.errors.GatedRepoError):
        why = "it is gated. Ask for access on its page on the hub, then log in with `hf auth login`"
    elif isinstance(error, hub.errors.RevisionNotFoundError):
        error_class, why = NotFound, "the hub no longer has the revision that was used"
    elif isinstance(error, hub.errors.EntryNotFoundError):
        why = "it is on the hub, but not in transformers' format. For an adapter, give a folder from `hf download`"
    elif isinstance(error, hub.errors.OfflineModeIsEnabled):
        why = "it is no folder here and not downloaded, and HF_HUB_OFFLINE is set. Unset that, or give a folder"
    elif status == 429:
        why = "the hub has had too many requests from here. Wait a few minutes, or log in with `hf auth login`"
    elif status in (401, 403, 404):
        error_class = NotFound
        why = (
            "it is no folder here, and the hub has no such model, or it is private. Check the id, or log in with "
            "`hf auth login`"
        )
    else:
        cure = "Try again later" if status else "Check the network connection and any proxy"
        why = (
            f"it is no folder here and not downloaded, and the hub cannot be reached ({first_line(error)[:100]}). "
            f"{cure}, or give a folder"
        )
    return error_class(f"Cannot load the model {source!r}: {why}.")


@contextmanager
def without_hub_services() -> Iterator[None]:
    """Turn off what transformers does unasked as it loads a model, unless the user has set those variables.

    It would ask the hub to convert .bin weights, and on a GPU it would download compiled kernels and run them.
    """
    unset = _HUB_SERVICES_OFF.keys() - os.environ.keys()
    os.environ.update({name: _HUB_SERVICES_OFF[name] for name in unset})
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


@contextmanager
def quiet() -> Iterator[None]:
    """Hide transformers' loading report: what matters in it is raised as an error."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
