"""What the model pass saw in a whole corpus, gathered shard by shard and resumed where it stopped."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from explainer.chunks import Chunk, join_chunks, load_chunk, save_chunk, shards
from explainer.classifier import Classifier
from explainer.clustering import usable
from explainer.corpus import Corpus
from explainer.model_pass import PassOptions, run_shard
from explainer.progress import Report, log
from explainer.sampling import scored_texts
from explainer.words import spelling
from store.vectors import Activations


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


def observe(
    classifier: Classifier, corpus: Corpus, options: PassOptions, seed: int, folder: Path, report: Report
) -> Observations:
    (layer,) = options.layers
    head, labels = classifier.head, corpus.labels
    if labels is None and not head.binary:  # the classes decide which gradients to take, so they must come first
        labels = head.decide(_predict(classifier, corpus.texts, report))
    if labels is None:
        wanted = np.repeat(~corpus.held_out[:, None], 2, axis=1)
    else:
        wanted = scored_texts(labels, corpus.held_out, seed)

    chunk = join_chunks(_chunks(classifier, corpus.texts, wanted, options, folder, report), layer)
    labels = head.decide(chunk.log_odds) if labels is None else labels
    activations, gradients = chunk.layers[layer].activations, chunk.layers[layer].gradients
    scored = scored_texts(labels, corpus.held_out, seed)[wanted] & np.isfinite(gradients).all(axis=1)
    good = np.ones(len(activations), dtype=bool)
    for start in range(0, len(good), 8192):
        good[start : start + 8192] = usable(activations.half[start : start + 8192])
    words = chunk.words[good]
    return Observations(
        layer=layer,
        log_odds=chunk.log_odds,
        labels=labels,
        read_to=chunk.read_to,
        words=words,
        spellings=[spelling(corpus.texts[text][start:end]) for text, start, end in words.tolist()],
        activations=activations if good.all() else activations.select(good),
        dropped_words=int(np.count_nonzero(~good)),
        scored=np.argwhere(wanted)[scored],
        gradients=gradients[scored],
    )


def _predict(classifier: Classifier, texts: list[str], report: Report) -> np.ndarray:
    parts = []
    for shard in shards(texts):
        report("Predicting classes", shard.start, len(texts))
        parts.append(classifier.log_odds(texts[shard]))
    return np.concatenate(parts)


def _chunks(
    classifier: Classifier, texts: list[str], wanted: np.ndarray, options: PassOptions, folder: Path, report: Report
) -> list[Chunk]:
    parts = [(shard, folder / f"{shard.start:08d}.npz") for shard in shards(texts)]
    saved = [load_chunk(path, options.layers[0]) for _, path in parts]
    done = sum(len(chunk.log_odds) for chunk in saved if chunk)
    if done:
        log.warning(f"Run resumed: {done} of {len(texts)} texts kept from the earlier attempt.")

    def advance(count: int) -> None:
        nonlocal done
        done += count
        report("Running the model", done, len(texts))

    advance(0)
    chunks = []
    for (shard, path), chunk in zip(parts, saved, strict=True):
        if chunk is None:
            chunk = run_shard(classifier, texts[shard], wanted[shard], options, advance)
            save_chunk(chunk, path)
        chunks.append(chunk)
    return chunks
