"""Run the model pass over a corpus shard by shard, resuming where it stopped, and read its results back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from explainer.concepts.chunks import load_chunk, save_chunk
from explainer.concepts.model_pass import PassOptions, run_shard
from explainer.core.errors import ExplainerError
from explainer.core.heads import Head
from explainer.core.progress import Report, log
from explainer.core.settings import FUNCTION_TEXTS
from explainer.core.vectors import usable
from explainer.core.workers import Workers, WorkItem, shards
from explainer.model.interface import spread_log_odds
from explainer.texts.sampling import Corpus, scored_texts
from explainer.texts.words import spelling
from store.vectors import Activations, RowFile


@dataclass(frozen=True)
class Observations:
    """The model pass's results at one layer, for the whole corpus."""

    layer: int
    log_odds: np.ndarray  # (texts, classes)
    labels: np.ndarray  # (texts, classes) booleans: the given labels, or else the model's predictions
    read_to: np.ndarray
    words: np.ndarray  # (words, 3): text, start, end
    spellings: list[str]
    activations: Activations
    dropped_words: int  # those whose activation was zero or not finite
    scored: np.ndarray  # (pairs, 2): text, class
    gradients: np.ndarray  # (pairs, width)


@dataclass(frozen=True)
class Logged:
    """A finished model pass, whose chunks lie on disk."""

    folders: Mapping[int, Path]  # by layer
    labels: np.ndarray | None  # None if the pass's own predictions are to serve
    wanted: np.ndarray  # (texts, classes) booleans: the gradients that were taken
    starts: list[int]  # each chunk's first text


def log_layers(
    workers: Workers,
    head: Head,
    corpus: Corpus,
    options: PassOptions,
    seed: int,
    folders: Mapping[int, Path],
    report: Report,
) -> Logged:
    """Run the model once for all layers, and save a chunk for each shard in each layer's folder.

    Chunks that are there already are kept. A layer's chunks are deleted when its run is finished.
    """
    texts, labels = corpus.texts, corpus.labels
    # The classes decide which gradients to take, so they must come first.
    if labels is None and not head.binary and options.gradients:
        labels = head.decide(
            spread_log_odds(workers, texts, None, lambda done: report("Predicting classes", done, len(texts)))
        )
    if not options.gradients:
        wanted = np.zeros((len(texts), len(head.classes)), dtype=bool)
    elif labels is None:
        wanted = np.repeat(~corpus.held_out[:, None], 2, axis=1)
    else:
        wanted = scored_texts(labels, corpus.held_out, seed)

    tasks = []
    text_shards = list(shards(texts, None if options.gradients else FUNCTION_TEXTS))
    for shard in text_shards:
        paths = {layer: _chunk_path(folder, shard.start) for layer, folder in folders.items()}
        if missing := tuple(layer for layer, path in paths.items() if not load_chunk(path, layer)):
            arguments = texts[shard], wanted[shard], replace(options, layers=missing)
            tasks.append(WorkItem(shard.start, shard.stop - shard.start, arguments))
    if kept := len(texts) - sum(task.size for task in tasks):
        log.warning(f"Run resumed: {kept} of {len(texts)} texts kept from the earlier attempt.")
    for start, chunk in workers.map(
        run_shard, tasks, lambda done: report("Running the model", kept + done, len(texts))
    ):
        for layer, part in chunk.layers.items():
            save_chunk(replace(chunk, layers={layer: part}), _chunk_path(folders[layer], start))
    return Logged(folders, labels, wanted, [shard.start for shard in text_shards])


def _chunk_path(folder: Path, first_text: int) -> Path:
    return folder / f"{first_text:08d}.npz"


def observe(logged: Logged, layer: int, head: Head, corpus: Corpus, seed: int) -> Observations:
    """Read one layer's chunks back. The activations go into one file beside the chunks, and stay on disk."""
    path = logged.folders[layer] / "activations.f16"
    parts: list[tuple[np.ndarray, ...]] = []
    spellings: list[str] = []
    interned: dict[str, str] = {}
    dropped = 0
    with path.open("wb") as file:
        for start in logged.starts:
            if not (chunk := load_chunk(_chunk_path(path.parent, start), layer)):
                raise ExplainerError(
                    f"Files in {path.parent} were deleted or damaged during the run. Repeat the command."
                )
            at_layer = chunk.layers[layer]
            is_usable = usable(at_layer.activations.half[:])
            file.write(at_layer.activations.half[is_usable].tobytes())
            words = chunk.words[is_usable] + np.array([start, 0, 0], np.int32)
            dropped += int((~is_usable).sum())
            written = (spelling(corpus.texts[text][first:end]) for text, first, end in words.tolist())
            spellings += (interned.setdefault(word, word) for word in written)  # equal words share one string
            parts.append(
                (chunk.log_odds, chunk.read_to, words, at_layer.activations.scale[is_usable], at_layer.gradients)
            )
    log_odds, read_to, words, scales, gradients = map(np.concatenate, zip(*parts, strict=True))
    labels = head.decide(log_odds) if logged.labels is None else logged.labels
    scored = scored_texts(labels, corpus.held_out, seed)[logged.wanted] & np.isfinite(gradients).all(axis=1)
    return Observations(
        layer=layer,
        log_odds=log_odds,
        labels=labels,
        read_to=read_to,
        words=words,
        spellings=spellings,
        activations=Activations(RowFile(path, (len(scales), gradients.shape[1])), scales),
        dropped_words=dropped,
        scored=np.argwhere(logged.wanted)[scored],
        gradients=gradients[scored],
    )
