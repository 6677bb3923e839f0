"""Files that were uploaded to the dashboard, kept in the workspace for as long as a run may need them."""

import hashlib
import shutil
import time
from pathlib import Path

from explainer.core.errors import ExplainerError
from explainer.jobs import queue
from explainer.runs import drafts, workspace

KEPT_SECONDS = 24 * 3600


def save_upload(name: str, content: bytes) -> Path:
    """Save a file under the hash of its content, so that uploading it again resumes the same run."""
    path = workspace.home() / "uploads" / hashlib.sha256(content).hexdigest()[:24] / _file_name(name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file() or path.stat().st_size != len(content):
            path.write_bytes(content)
        path.parent.touch()  # its day starts again
    except OSError as error:
        raise ExplainerError(
            f"Cannot keep the upload: {error.strerror}. Make room on the disk, or give a path."
        ) from error
    return path


def _file_name(name: str) -> str:
    """A file name that is safe on every system. A long one keeps its end, whose suffix tells the format."""
    safe = workspace.spelt_as_name(name, "_", kept=" .-").strip(". ")[-60:]
    return next(filter(workspace.is_name, [safe, f"_{safe[-45:]}"]), "data") if safe else "data"


def prune_uploads() -> None:
    """Delete the uploads that are over a day old, unless a queued or unfinished run reads them."""
    commands = [job.arguments for job in queue.all_jobs() if job.state != "done"]
    commands += [drafts.resuming_arguments(folder) or [] for folder in workspace.folders()]
    needed = " ".join(argument for command in commands for argument in command)
    for folder in (workspace.home() / "uploads").glob("*/"):
        if folder.name not in needed and time.time() - folder.stat().st_mtime > KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
