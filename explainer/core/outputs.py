"""A folder that the user names for the result of long work. What is in it already is never overwritten."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from explainer.core.errors import Cure, ExplainerError, first_line

_LOCK = ".explainer.lock"
_LITTER = {_LOCK, ".DS_Store", "Thumbs.db", ".gitkeep", ".ipynb_checkpoints"}


def output_folder(out: str | os.PathLike[str]) -> Path:
    """The absolute path of an output folder. An empty path, or that of a file, is refused."""
    folder = Path(out).expanduser().absolute()
    if not os.fspath(out).strip() or (folder.exists() and not folder.is_dir()):
        raise ExplainerError(f"{os.fspath(out)!r} is not a folder.", Cure("out", "Give --out the path of a new one."))
    return folder


def is_empty(folder: Path) -> bool:
    """Whether a folder holds nothing but our lock and the files that other programs leave everywhere."""
    return all(path.name in _LITTER for path in folder.glob("*"))


def not_ours(folder: Path) -> ExplainerError:
    """The error for an output folder that holds other files."""
    return ExplainerError(
        f"The folder {folder} holds other files.", Cure("out", "Give --out the path of a new or empty one.")
    )


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Create and lock an output folder, and turn any failure to write within the block into an ExplainerError."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK, timeout=1):
            try:
                yield
            finally:
                with suppress(OSError):  # Windows removes it on release
                    (folder / _LOCK).unlink()
    except Timeout:
        raise ExplainerError(
            f"Another process is writing to {folder}.", Cure("out", "Wait for it, or choose another --out.")
        ) from None
    except Exception as error:
        if not isinstance(error, OSError) and "(os error" not in str(error):  # as safetensors and tokenizers say it
            raise
        raise ExplainerError(
            f"Cannot write to {folder}: {getattr(error, 'strerror', None) or first_line(error)}. Check that the disk "
            "has room and that the folder is writable, then repeat the command: it resumes where it stopped."
        ) from error


def check_space(folder: Path, needed: int, cure: str) -> None:
    """Refuse to start if the folder's disk has fewer than `needed` bytes free."""
    if needed > (free := shutil.disk_usage(folder).free):
        raise ExplainerError(
            f"This needs {needed / 1e9:.3g} GB in {folder}, and that disk has {free / 1e9:.3g} GB free.",
            Cure("out", cure),
        )


def write_json(path: Path, value: Any) -> None:
    """Write a JSON file atomically."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False), encoding="utf-8")
    draft.replace(path)


def write_file(path: Path, content: bytes, cure: Cure) -> None:
    """Write a file that the user has named, atomically. A failure is an ExplainerError with this cure."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ExplainerError(f"Cannot write {path}: {error.strerror}.", cure) from error
