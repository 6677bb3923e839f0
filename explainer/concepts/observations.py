"""What the model pass saw in a whole corpus, gathered shard by shard and resumed where it stopped."""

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
from explainer.core.workers import Task, Workers, shards
from explainer.model.interface import spread_log_odds
from explainer.texts.sampling import Corpus, scored_texts
from explainer.texts.words import spelling
from store.vectors import Activations, RowFile


@dataclass(frozen=True)
class Observations:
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
    """One pass for all the layers. Each has chunks of its own, which go when its run is finished."""
    texts, labels = corpus.texts, corpus.labels
    if (
        labels is None and not head.binary and options.gradients
    ):  # the classes decide which gradients to take, so they must come first
        labels = head.decide(
            spread_log_odds(workers, texts, None, lambda done: report("Predicting classes", done, len(texts)))
        )
    if not options.gradients:
        wanted = np.zeros((len(texts), len(head.classes)), dtype=bool)
    elif labels is None:
        wanted = np.repeat(~corpus.held_out[:, None], 2, axis=1)
    else:
        wanted = scored_texts(labels, corpus.held_out, seed)

    tasks, parts = [], list(shards(texts, None if options.gradients else FUNCTION_TEXTS))
    for shard in parts:
        if missing := tuple(layer for layer, at in folders.items() if not load_chunk(_path(at, shard.start), layer)):
            arguments = texts[shard], wanted[shard], replace(options, layers=missing)
            tasks.append(Task(shard.start, shard.stop - shard.start, arguments))
    if kept := len(texts) - sum(task.size for task in tasks):
        log.warning(f"Run resumed: {kept} of {len(texts)} texts kept from the earlier attempt.")
    for start, chunk in workers.map(
        run_shard, tasks, lambda done: report("Running the model", kept + done, len(texts))
    ):
        for layer, part in chunk.layers.items():
            save_chunk(replace(chunk, layers={layer: part}), _path(folders[layer], start))
    return Logged(folders, labels, wanted, [shard.start for shard in parts])


def _path(folder: Path, first_text: int) -> Path:
    return folder / f"{first_text:08d}.npz"


def observe(logged: Logged, layer: int, head: Head, corpus: Corpus, seed: int) -> Observations:
    """One layer's chunks, read back. The activations go into one file beside them, and stay there."""
    path, parts, dropped = logged.folders[layer] / "activations.f16", list[tuple[np.ndarray, ...]](), 0
    spellings, spelt = list[str](), dict[str, str]()
    with path.open("wb") as file:
        for start in logged.starts:
            if not (chunk := load_chunk(_path(path.parent, start), layer)):
                raise ExplainerError(
                    f"Files in {path.parent} were deleted or damaged during the run. Repeat the command."
                )
            own = chunk.layers[layer]
            good = usable(own.activations.half[:])
            file.write(own.activations.half[good].tobytes())
            words, dropped = chunk.words[good] + np.array([start, 0, 0], np.int32), dropped + int((~good).sum())
            written = (spelling(corpus.texts[text][first:end]) for text, first, end in words.tolist())
            spellings += (spelt.setdefault(word, word) for word in written)  # equal words share one string
            parts.append((chunk.log_odds, chunk.read_to, words, own.activations.scale[good], own.gradients))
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
