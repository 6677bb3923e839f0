"""An unfinished run: its name, and the folder that keeps its chunks until it is published."""

import json
import shlex
import shutil
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from explainer.core.errors import Cure, ExplainerError
from explainer.runs import workspace
from store.results import ResultsFile

_PREFIX = "unfinished-"  # followed by the digest of the model, texts and settings
_COMMAND = "command.json"
_TOKENIZER = "tokenizer.txt"

Fits = Callable[[Path], bool]  # whether a folder's run, which has the right key, is also right in all else


def draft_of(folder: Path, key: str) -> Path:
    return folder / f"{_PREFIX}{key}"


def draft_tokenizer(draft: Path) -> str | None:
    """The fingerprint of the tokenizer that made its chunks."""
    with suppress(OSError, ValueError):
        return (draft / _TOKENIZER).read_text(encoding="utf-8") or None
    return None


def note_tokenizer(draft: Path, fingerprint: str | None) -> None:
    if draft_tokenizer(draft) != fingerprint:
        (draft / _TOKENIZER).write_text(fingerprint or "", encoding="utf-8")


def _is_free_for(folder: Path, key: str, fits: Fits | None) -> bool:
    """Whether the folder holds nothing, or this very run, finished or not."""
    if workspace.is_finished(folder):
        try:
            same = ResultsFile(folder).meta["key"] == key
        except ExplainerError:
            return False
    elif not (same := draft_of(folder, key).is_dir()):
        return not any(folder.glob("*"))
    return same and (fits is None or fits(folder))


def free_name(source: str, key: str, taken: Collection[str] = (), suffix: str = "", fits: Fits | None = None) -> str:
    """A name after the data's file that no other run has."""
    stem = workspace.name_after(source)
    names = (stem + f"-{number}" * (number > 1) + suffix for number in count(1))
    return next(name for name in names if name not in taken and _is_free_for(workspace.run_folder(name), key, fits))


def resuming_arguments(folder: Path) -> list[str] | None:
    """The command that resumes the unfinished run in this folder. The folder may be anyone's, so it is checked."""
    for path in folder.glob(f"{_PREFIX}*/{_COMMAND}"):
        with suppress(OSError, ValueError, TypeError, LookupError):
            command, *options = json.loads(path.read_text(encoding="utf-8"))
            if command == "run" and not any("--trust-remote-code" in option for option in options):
                return ["run", *map(str, options)]
    return None


@contextmanager
def drafting(
    name: str, key: str, arguments: list[str] | None = None, fits: Fits | None = None
) -> Iterator[Path | None]:
    """Sole use of a run's name. Yields the folder for its chunks, or None if this very run is finished already.

    `arguments` are those of the command that resumes it, where one can.
    """
    with workspace.claimed(name) as folder:
        if not _is_free_for(folder, key, fits):
            raise ExplainerError(
                f"The name {name!r} is taken by a run with another model, tokenizer, data or settings.",
                Cure(
                    "name", f"Choose another name, or first remove that run with: explainer delete {shlex.quote(name)}"
                ),
            )
        chunks = draft_of(folder, key)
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
            elif {path.name for path in chunks.glob("*")} <= {_COMMAND, _TOKENIZER} and sys.exception():
                shutil.rmtree(chunks, ignore_errors=True)  # nothing to resume, so the name stays free
                with suppress(OSError):
                    folder.rmdir()
