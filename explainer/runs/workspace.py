"""Where runs live, and what they may be called."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from explainer.core.errors import Cure, ExplainerError, listed
from store.results import FILE_NAME

_NAME = re.compile(r"\w([\w .+-]{0,78}[\w+-])?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def home() -> Path:
    chosen = os.environ.get("EXPLAINER_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("concept-explainer", appauthor=False)


def live_lock() -> FileLock:
    """Held while the dashboard does live work. Jobs wait for it, since two busy models slow each other severalfold."""
    (home() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(home() / "locks" / ".live", thread_local=False, is_singleton=True)


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not _WINDOWS_DEVICE.fullmatch(name) and len(name.encode()) <= 200


def run_folder(name: str) -> Path:
    if not is_name(name):
        raise ExplainerError(
            f"{name!r} cannot be a run's name. Use up to 80 letters, digits, spaces, dots, hyphens and underscores, "
            "beginning with a letter or digit, such as 'reviews-2'."
        )
    return home() / "runs" / name


def is_finished(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file()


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
    if named is not None and named.is_dir():
        raise ExplainerError(f"The run {run!r} is not finished. Wait for it, or repeat its command to resume it.")
    raise _unknown(str(run))


def _unknown(name: str) -> ExplainerError:
    names = finished_runs()
    cure = f"Choose one of {listed(names)}." if names else "Make one with `explainer run` or `explainer demo`."
    return ExplainerError(f"There is no run {name!r} in {home()}.", Cure("run", cure))


@contextmanager
def claimed(name: str) -> Iterator[Path]:
    """A run's folder, which no other process makes or deletes meanwhile."""
    folder = run_folder(name)
    lock = FileLock(home() / "locks" / f"{name}.lock")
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
        with FileLock(home() / "locks" / f"{name}.lock", timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False


def delete(name: str) -> None:
    """Delete a run of the workspace, finished or not."""
    with claimed(name) as folder:
        if folder.is_symlink():
            folder.unlink()
        elif folder.is_dir():
            (folder / FILE_NAME).unlink(missing_ok=True)  # first, so that a half-deleted run never looks finished
            shutil.rmtree(folder)
        else:
            raise _unknown(name)
