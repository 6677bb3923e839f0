"""Reaching a model's files, on disk or on the Hugging Face hub, and saying in one message why they are out of reach."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import transformers

from explainer.core.errors import ExplainerError, first_line
from explainer.model.record import draft_folders, read_record
from explainer.model.source import NeedsOwnCode

HUB_SECONDS = 20  # to wait for a first answer

T = TypeVar("T")


def locate_model(model: str | os.PathLike[str]) -> str:
    """A folder's absolute path, or a hub id."""
    folder, name = Path(model).expanduser(), os.fspath(model).strip()
    if name and folder.is_dir():
        if draft_folders(folder) and not read_record(folder):
            raise ExplainerError(f"The training of {name!r} is not finished. Wait for it, or repeat its command.")
        if not (folder / "config.json").is_file():
            raise ExplainerError(
                f"Cannot load the model {name!r}: it has no config.json. Give the folder that save_pretrained wrote."
            )
        return str(folder.resolve())
    if not isinstance(model, str) or folder.exists() or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise ExplainerError(f"Cannot load the model {name!r}: it is neither a folder nor a hub id. Check the path.")
    return name


def fetch(source: str, read: Callable[..., T], **options: Any) -> T:
    """`read(source, **options)`, from disk if the model is there, so that it never waits for the network in vain."""
    with quiet():
        if not Path(source).is_dir():
            with suppress(Exception):
                return read(source, local_files_only=True, **options)
            _check_reachable(source, options.get("revision"))
        try:
            return read(source, **options)
        except ExplainerError:
            raise
        except Exception as error:  # transformers, safetensors and the hub raise many kinds
            if "trust_remote_code" in str(error):
                raise NeedsOwnCode(
                    f"The model {source!r} needs code of its own. If you trust its authors, run it from the command "
                    "line with --trust-remote-code. The dashboard never runs a model's code."
                ) from error
            raise ExplainerError(
                f"Cannot load the model {source!r}: {first_line(error)[:300]}. Give a text classifier that "
                "transformers can load, with all its files."
            ) from error


def _check_reachable(source: str, revision: str | None) -> None:
    """One request, where transformers would retry each of several files."""
    import huggingface_hub as hub

    try:
        url = hub.hf_hub_url(source, "config.json", revision=revision)
        hub.get_hf_file_metadata(url, timeout=min(hub.constants.HF_HUB_ETAG_TIMEOUT, HUB_SECONDS))
    except Exception as error:
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
            why = "the hub has no such model, or it is private. Check the id, or log in with `hf auth login`"
        else:
            why = f"the hub cannot be reached ({first_line(error)[:100]}). Check the connection, or give a folder"
        raise ExplainerError(f"Cannot load the model {source!r}: it is no folder here, and {why}.") from error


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
