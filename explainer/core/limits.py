"""The limits on what is read. They lie well above ordinary use, and docs/data.md states them."""

from explainer.core.errors import ExplainerError

MAX_BYTES = 1_000_000_000  # of a file or folder, and of what it unpacks to
MAX_CELLS = 100_000_000  # of a sheet, or a Parquet or Arrow file
MAX_TEXT_CHARACTERS = 1_000_000
MAX_JSON_DEPTH = 100
MAX_ARCHIVE_DEPTH = 3  # archives within archives; a .tar.gz is two
MAX_CLASSES = 1000


def check_size(what: str, size: int) -> None:
    """Refuse input of more than MAX_BYTES. `what` names it in the message."""
    if size > MAX_BYTES:
        raise ExplainerError(
            f"{what} is over the limit of {MAX_BYTES / 1e9:g} GB. Give a sample: a few thousand texts are enough."
        )


def check_cells(what: str, cells: int) -> None:
    """Refuse a table of more than MAX_CELLS. `what` names it in the message."""
    if cells > MAX_CELLS:
        raise ExplainerError(f"{what} spans over {MAX_CELLS:,} cells. Copy the texts and labels into a new file.")
