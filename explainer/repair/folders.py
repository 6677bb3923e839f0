"""The folder of a corrected model. The model is written into a draft inside it, and moved up once it is whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from explainer.core.outputs import is_empty, not_ours, writing_to


def check_free(draft: Path) -> None:
    """Refuse an output folder that is not empty, unless it holds this work's unfinished draft."""
    if not (is_empty(draft.parent) or draft.is_dir()):
        raise not_ours(draft.parent)


@contextmanager
def drafted(draft: Path) -> Iterator[None]:
    """Provide a draft folder, and move its files up on success: config.json last, so no half-written model loads."""
    folder = draft.parent
    with writing_to(folder):
        check_free(draft)
        draft.mkdir(exist_ok=True)
        try:
            yield
        except Exception:
            alone = len([path for path in folder.iterdir() if not path.name.startswith(".")]) == 1
            if alone and not any(draft.glob("checkpoint.*")):
                shutil.rmtree(draft, ignore_errors=True)  # nothing is worth resuming, so the folder is free again
            raise
        for path in sorted(draft.iterdir(), key=lambda path: path.name == "config.json"):
            path.replace(folder / path.name)
        draft.rmdir()
