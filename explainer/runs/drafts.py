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

Fits = Callable[[Path], bool]  # whether a folder's run, which has the right key, was also made by this model


def draft_of(folder: Path, key: str) -> Path:
    """The folder, inside a run's, that holds its chunks while it is unfinished."""
    return folder / f"{_PREFIX}{key}"


def draft_tokenizer(draft: Path) -> str | None:
    """The fingerprint of the tokenizer that made a draft's chunks, if one was noted."""
    with suppress(OSError, ValueError):
        return (draft / _TOKENIZER).read_text(encoding="utf-8") or None
    return None


def note_tokenizer(draft: Path, fingerprint: str | None) -> None:
    """Record in a draft which tokenizer makes its chunks."""
    if draft_tokenizer(draft) != fingerprint:
        (draft / _TOKENIZER).write_text(fingerprint or "", encoding="utf-8")


def _is_free_for(folder: Path, key: str, fits: Fits | None) -> bool:
    """Whether a run with this key may use the folder: it is empty, or holds that same run, finished or not."""
    if workspace.is_finished(folder):
        try:
            has_same_key = ResultsFile(folder).meta["key"] == key
        except ExplainerError:
            return False
    elif not (has_same_key := draft_of(folder, key).is_dir()):
        return not any(folder.glob("*"))
    return has_same_key and (fits is None or fits(folder))


def free_name(source: str, key: str, taken: Collection[str] = (), suffix: str = "", fits: Fits | None = None) -> str:
    """Choose a name after the data's file that no other run has: `reviews`, then `reviews-2`, and so on."""
    stem = workspace.name_after(source)
    names = (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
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
    """Lock a run's name, and yield the folder for its chunks, or None if the same run is finished already.

    `arguments` is the command line that resumes the run, if one can.
    """
    with workspace.claimed(name) as folder:
        if not _is_free_for(folder, key, fits):
            raise ExplainerError(
                f"The name {name!r} is taken by a run with another model, tokenizer, data or settings.",
                Cure(
                    "name", f"Choose another name, or first remove that run with: explainer delete {shlex.quote(name)}"
                ),
            )
        draft = draft_of(folder, key)
        try:
            if workspace.is_finished(folder):
                yield None
            else:
                draft.mkdir(parents=True, exist_ok=True)
                if arguments:
                    (draft / _COMMAND).write_text(json.dumps(arguments), encoding="utf-8")
                yield draft
        except OSError as error:
            raise ExplainerError(
                f"Cannot write to {folder}: {error.strerror or error}. Make room on the disk, then repeat the "
                "command: the run resumes where it stopped."
            ) from error
        finally:
            if workspace.is_finished(folder):  # also if a later layer's run has failed
                shutil.rmtree(draft, ignore_errors=True)
            elif {path.name for path in draft.glob("*")} <= {_COMMAND, _TOKENIZER} and sys.exception():
                shutil.rmtree(draft, ignore_errors=True)  # nothing to resume, so the name stays free
                with suppress(OSError):
                    folder.rmdir()
