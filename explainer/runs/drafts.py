"""An unfinished run: its name, and the folder that keeps its chunks until it is published."""

import json
import re
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from explainer.core.errors import ExplainerError
from explainer.runs import workspace
from store.results import ResultsFile

_PREFIX = "unfinished-"  # followed by the digest of the model, texts and settings
_COMMAND = "command.json"


def _is_free_for(folder: Path, key: str) -> bool:
    """Whether the folder holds nothing, or the run with this key, finished or not."""
    if workspace.is_finished(folder):
        with suppress(ExplainerError):
            return ResultsFile(folder).meta["key"] == key
        return False
    return (folder / f"{_PREFIX}{key}").is_dir() or not any(folder.glob("*"))


def free_name(source: str, key: str, taken: Collection[str] = (), suffix: str = "") -> str:
    """A name after the data's file that no other run has."""
    stem = re.sub(r"[^\w-]+", "-", source.split(".")[0]).strip("-")[:40]
    stem = stem if workspace.is_name(stem) else "run"
    names = (stem + f"-{number}" * (number > 1) + suffix for number in count(1))
    return next(name for name in names if name not in taken and _is_free_for(workspace.run_folder(name), key))


def resuming_arguments(folder: Path) -> list[str] | None:
    """The command that resumes the unfinished run in this folder. The folder may be anyone's, so it is checked."""
    for path in folder.glob(f"{_PREFIX}*/{_COMMAND}"):
        with suppress(OSError, ValueError, TypeError, LookupError):
            command, *options = json.loads(path.read_text(encoding="utf-8"))
            if command == "run" and not any("--trust-remote-code" in option for option in options):
                return ["run", *map(str, options)]
    return None


@contextmanager
def drafting(name: str, key: str, arguments: list[str] | None = None) -> Iterator[Path | None]:
    """Sole use of a run's name. Yields the folder for its chunks, or None if this very run is finished already.

    `arguments` are those of the command that resumes it, where one can.
    """
    with workspace.claimed(name) as folder:
        if not _is_free_for(folder, key):
            raise ExplainerError(
                f"The name {name!r} is taken by a run with another model, data or settings. Choose another name, "
                f'or first remove that run with: explainer delete "{name}"'
            )
        chunks = folder / f"{_PREFIX}{key}"
        try:
            if workspace.is_finished(folder):
                yield None
            else:
                chunks.mkdir(parents=True, exist_ok=True)
                if arguments:
                    (chunks / _COMMAND).write_text(json.dumps(arguments), encoding="utf-8")
                yield chunks
        except OSError as error:
            raise ExplainerError(
                f"Cannot write to {folder}: {error.strerror or error}. Make room on the disk, then repeat the "
                "command: the run resumes where it stopped."
            ) from error
        finally:
            if workspace.is_finished(folder):  # also if a later layer's run has failed
                shutil.rmtree(chunks, ignore_errors=True)
            elif {path.name for path in chunks.glob("*")} <= {_COMMAND} and sys.exception():
                shutil.rmtree(chunks, ignore_errors=True)  # nothing to resume, so the name stays free
                with suppress(OSError):
                    folder.rmdir()
