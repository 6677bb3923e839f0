"""Where runs live, and what they may be called."""

import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import regex
from filelock import FileLock, Timeout
from platformdirs import user_data_path

from explainer.core.errors import Cure, ExplainerError, listed
from store.database import changing, check_path
from store.results import FILE_NAME

_LETTERS = r"\p{L}\p{N}_"
_MARKS = r"\p{M}\u200c\u200d"  # they belong to the letter before them: Hindi and Thai vowels, Persian's non-joiner
_WORD = _LETTERS + _MARKS
_NAME = regex.compile(rf"[{_LETTERS}]([{_WORD} .+-]{{0,78}}[{_WORD}+-])?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def home() -> Path:
    """The workspace's folder: EXPLAINER_HOME, or else the user's data folder."""
    configured = os.environ.get("EXPLAINER_HOME")
    return (
        Path(configured).expanduser().absolute() if configured else user_data_path("concept-explainer", appauthor=False)
    )


@contextmanager
def live_lock() -> Iterator[None]:
    """Hold the lock for the dashboard's live work. Jobs wait for it, since two busy models slow each other badly."""
    with ExitStack() as stack:
        with suppress(OSError):  # only speed is at stake, so a read-only workspace does without
            (home() / "locks").mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(home() / "locks" / ".live", thread_local=False, is_singleton=True))
        yield


def is_name(name: str) -> bool:
    """Whether a run may have this name, on every platform."""
    return bool(_NAME.fullmatch(name)) and not _WINDOWS_DEVICE.fullmatch(name) and len(name.encode()) <= 200


def spelt_as_name(text: str, filler: str, kept: str) -> str:
    """Replace each stretch of characters other than letters, their marks, digits and `kept` with `filler`."""
    unwanted = rf"(?:^[{_MARKS}]+|[^{_WORD}{regex.escape(kept)}][{_MARKS}]*)+"
    return regex.sub(unwanted, filler, unicodedata.normalize("NFC", text))


def name_after(file_name: str) -> str:
    """A name for the run of this file, with room left for a number and a layer."""
    stem = spelt_as_name(file_name.split(".")[0], "-", kept="-").strip("-")[:40]
    return stem if is_name(stem) else "run"


def run_folder(name: str) -> Path:
    """The folder for a run's name, whether or not the run exists. An invalid name is refused."""
    if not is_name(name):
        raise ExplainerError(
            f"{name!r} cannot be a run's name. Use up to 80 letters, digits, spaces, dots, hyphens and underscores "
            "(200 bytes), beginning with a letter or digit, such as 'reviews-2'."
        )
    # An accent may be typed as part of its letter or after it, and the two look the same.
    spellings = [
        home() / "runs" / spelling
        for spelling in (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))
    ]
    return next(filter(os.path.lexists, spellings), spellings[0])


def is_finished(folder: Path) -> bool:
    """Whether the folder holds a finished run."""
    return os.path.isfile(folder / FILE_NAME)  # noqa: PTH113, since `Path.is_file` raises in a forbidden folder


def folders() -> list[Path]:
    """The folders of all runs, finished or not, by name."""
    return sorted(folder for folder in (home() / "runs").glob("*") if folder.is_dir() and is_name(folder.name))


def finished_runs() -> list[str]:
    """The names of the finished runs, newest first."""
    finished = [folder for folder in folders() if is_finished(folder)]
    return [folder.name for folder in sorted(finished, key=lambda folder: -(folder / FILE_NAME).stat().st_mtime)]


def locate(run: str | os.PathLike[str]) -> Path:
    """The folder of a finished run, given by its name or its folder."""
    named = run_folder(run) if isinstance(run, str) and is_name(run) else None
    for folder in (named, Path(run).expanduser().absolute()):
        if folder is not None and is_finished(folder):
            return folder
        if folder is not None and folder.is_dir() and not os.access(folder, os.X_OK):
            raise ExplainerError(f"You have no permission to read {folder}. Ask its owner for it.")
    if named is not None and named.is_dir():
        raise ExplainerError(f"The run {run!r} is not finished. Wait for it, or repeat its command to resume it.")
    raise _unknown(str(run))


def _unknown(name: str) -> ExplainerError:
    """The error for a run that does not exist, which lists the runs that do."""
    names = finished_runs()
    cure = f"Choose one of {listed(names)}." if names else "Make one with `explainer run` or `explainer demo`."
    return ExplainerError(f"There is no run {name!r} in {home()}.", Cure("run", cure))


@contextmanager
def claimed(name: str) -> Iterator[Path]:
    """Lock a run's name for writing, and yield its folder. No other process can make or delete the run meanwhile."""
    check_path(run_folder(name), write=True)  # now, rather than after the model's work
    with _sole_use(name) as folder:
        yield folder


def _lock_of(name: str) -> FileLock:
    return FileLock(home() / "locks" / f"{unicodedata.normalize('NFC', name)}.lock")


@contextmanager
def _sole_use(name: str) -> Iterator[Path]:
    """Lock a run's name, and yield its folder. It is an error if another process holds the lock."""
    folder, lock = run_folder(name), _lock_of(name)
    try:
        (home() / "locks").mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=1)
    except Timeout:
        message = f"Another process is making the run {name!r}. Wait for it to end, or choose another name."
        raise ExplainerError(message) from None
    except OSError as error:
        message = f"Cannot write to the workspace {home()}: {error.strerror}. Set EXPLAINER_HOME to another folder."
        raise ExplainerError(message) from error
    try:
        yield folder
    finally:
        lock.release()


def is_claimed(name: str) -> bool:
    """Whether some process is making this run now."""
    try:
        with _lock_of(name).acquire(timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False


def delete(name: str) -> None:
    """Delete a run of the workspace, finished or not."""
    with _sole_use(name) as folder, changing(folder, "delete"):
        if folder.is_symlink():
            folder.unlink()
        elif folder.is_dir():
            (folder / FILE_NAME).unlink(missing_ok=True)  # first, so that a half-deleted run never looks finished
            shutil.rmtree(folder)
        else:
            raise _unknown(name)
