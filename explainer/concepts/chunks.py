"""A chunk is the model pass's result for one shard. Chunks on disk are what lets a run resume."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from store.vectors import Activations


@dataclass(frozen=True)
class LayerChunk:
    activations: Activations  # one row per word
    gradients: np.ndarray  # one row per scored (text, class), by text and then by class


@dataclass(frozen=True)
class Chunk:
    log_odds: np.ndarray  # (texts, classes)
    read_to: np.ndarray  # (texts,) the characters that the model read
    words: np.ndarray  # (words, 3): text, start, end
    layers: dict[int, LayerChunk]


def save_chunk(chunk: Chunk, path: Path) -> None:
    """Write a chunk atomically, so that a killed run leaves the whole file or none."""
    arrays = {"log_odds": chunk.log_odds, "read_to": chunk.read_to, "words": chunk.words}
    for layer, part in chunk.layers.items():
        arrays[f"half{layer}"], arrays[f"scale{layer}"] = part.activations.half[:], part.activations.scale
        arrays[f"gradients{layer}"] = part.gradients
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def load_chunk(path: Path, layer: int) -> Chunk | None:
    """One layer of a saved chunk; None if it is missing or damaged, and so must be computed."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            part = LayerChunk(Activations(saved[f"half{layer}"], saved[f"scale{layer}"]), saved[f"gradients{layer}"])
            return Chunk(saved["log_odds"], saved["read_to"], saved["words"], {layer: part})
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None
