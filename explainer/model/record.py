"""`training.json`: the record, in a trained model's folder, of how the model was made."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explainer.core.notes import Note
from explainer.core.outputs import write_json
from explainer.core.seeds import digest
from explainer.core.showing import Shown

FILE_NAME = "training.json"
REPAIR_RECORD = "repair.json"  # in the folder of a repaired model


@dataclass(frozen=True)
class TrainedModel(Shown):
    """What `explainer.train` returns. It serves wherever a model's folder does."""

    folder: Path
    classes: list[str]
    accuracy: float  # on the held-out texts
    f1: float  # the mean over the classes

    def __fspath__(self) -> str:
        return str(self.folder)


def read_record(folder: Path) -> dict[str, Any] | None:
    """The folder's training record, or None if `explainer train` did not finish a model there."""
    with suppress(OSError, ValueError):
        record = json.loads((folder / FILE_NAME).read_text(encoding="utf-8"))
        if isinstance(record, dict) and {"key", "texts", "seed", "accuracy"} <= record.keys():
            return record
    return None


def draft_folder(folder: Path, key: str) -> Path:
    """Where an unfinished training keeps its work. `key` is the digest of its base model, texts and recipe."""
    return folder / f"unfinished-{key}"


def draft_folders(folder: Path) -> list[Path]:
    return [path for path in folder.glob(draft_folder(Path(), "[0-9a-f]" * 32).name) if path.is_dir()]


def pass_on_record(model: str, folder: Path) -> None:
    """Give `folder`, which holds a model derived from `model`, a record of the same training texts and no accuracy."""
    if model and (record := read_record(Path(model))):
        derived = {"key": "derived", "texts": record["texts"], "seed": record["seed"], "accuracy": None}
        write_json(folder / FILE_NAME, derived)


def training_notes(model: str, texts: Sequence[str], seed: int) -> list[Note]:
    """What a run should say if its model was trained on these very texts."""
    record = read_record(Path(model)) if model else None
    if record is None or record["texts"] != digest(list(texts)):
        return []
    trained_on_these = Note("trained_on_these", {"accuracy": record["accuracy"]})
    return (
        [trained_on_these]
        if record["seed"] == seed
        else [trained_on_these, Note("tested_on_seen", {"seed": record["seed"]})]
    )
