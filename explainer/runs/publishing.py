"""Laying a run's results out as the rows of the stored tables."""

from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from explainer.concepts.extraction import Extraction
from explainer.concepts.observations import Observations
from explainer.core.heads import Head
from explainer.runs.metadata import Diagnostics, Metadata, Origin
from explainer.texts.sampling import Corpus
from store.results import write_results
from store.vectors import to_blobs, to_lists

_LIBRARIES = ("concept-explainer", "torch", "transformers", "captum", "scikit-learn", "numpy", "duckdb")
_WORDS_AT_ONCE = 20_000

Rows = Iterator[tuple[str, dict[str, Any]]]


def publish(
    folder: Path,
    origin: Origin,
    diagnostics: Diagnostics,
    head: Head,
    corpus: Corpus,
    observations: Observations,
    extraction: Extraction,
) -> None:
    """Write a run's `results.duckdb` into the folder. The file appears only once it is whole."""

    def rows() -> Rows:
        yield from _texts(head, corpus, observations, extraction)
        yield from _words(observations)
        yield from _trees(extraction)
        yield from _concepts(extraction)

    meta = Metadata(
        origin.inputs,
        origin.settings,
        origin.model,
        origin.data,
        diagnostics,
        layer=observations.layer,
        width=observations.activations.half.shape[1],
        head=head.kind,
        labelled=corpus.labels is not None,
        dropped_words=observations.dropped_words,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={library: _version(library) for library in _LIBRARIES},
    )
    write_results(folder, meta.to_stored(), rows())


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:  # this project, when it runs from a checkout
        return None


def _texts(head: Head, corpus: Corpus, observations: Observations, extraction: Extraction) -> Rows:
    means = to_lists(np.array([tree.mean for tree in extraction.trees]))
    yield "classes", {"class_id": range(len(head.classes)), "name": head.classes, "mean": means}
    texts = {"text_id": range(len(corpus.texts)), "row": corpus.rows, "text": corpus.texts}
    texts |= {"source_id": corpus.ids} if corpus.ids else {}
    yield "texts", {**texts, "read_to": observations.read_to, "held_out": corpus.held_out, "weight": corpus.weights}
    text_ids, class_ids = np.nonzero(observations.labels)
    yield "labels", {"text_id": text_ids, "class_id": class_ids}
    text_ids, class_ids = np.indices(observations.log_odds.shape).reshape(2, -1)
    outputs = {"log_odds": observations.log_odds.ravel(), "predicted": head.decide(observations.log_odds).ravel()}
    yield "predictions", {"text_id": text_ids, "class_id": class_ids, **outputs}
    keys = {
        "text_id": observations.scored[:, 0],
        "class_id": observations.scored[:, 1],
        "layer": [observations.layer] * len(observations.scored),
    }
    yield "gradients", {**keys, "vector": to_lists(observations.gradients)}


def _words(observations: Observations) -> Rows:
    ids = np.arange(len(observations.words), dtype=np.int32)
    for first in range(0, len(ids), 10 * _WORDS_AT_ONCE):
        part = slice(first, first + 10 * _WORDS_AT_ONCE)
        places = dict(zip(("text_id", "start", "end"), observations.words[part].T, strict=True))
        yield "words", {"word_id": ids[part], **places, "word": observations.spellings[part]}
    for first in range(0, len(ids), _WORDS_AT_ONCE):
        part = slice(first, first + _WORDS_AT_ONCE)
        vectors = to_blobs(observations.activations.half[part])
        yield "activations", {"word_id": ids[part], "scale": observations.activations.scale[part], "vector": vectors}


def _trees(extraction: Extraction) -> Rows:
    def numbered(lengths: list[int], name: str) -> dict[str, Any]:
        return {"class_id": np.repeat(range(len(lengths)), lengths), name: np.concatenate([*map(np.arange, lengths)])}

    leaves, linkages = [tree.word_ids for tree in extraction.trees], [tree.linkage for tree in extraction.trees]
    yield "leaves", numbered([*map(len, leaves)], "leaf") | {"word_id": np.concatenate(leaves)}
    merges = dict(zip(("left", "right", "distance", "size"), np.concatenate(linkages).T, strict=True))
    yield "merges", numbered([*map(len, linkages)], "step") | merges


def _concepts(extraction: Extraction) -> Rows:
    concepts, count = extraction.concepts, len(extraction.concepts)
    if not concepts:
        return
    ids = [f"c{number:0{len(str(count))}d}" for number in range(1, count + 1)]  # equally long, so they sort in order
    yield (
        "concepts",
        {
            "concept_id": ids,
            "class_id": [concept.class_id for concept in concepts],
            "name": extraction.names,
            "radius": [concept.radius for concept in concepts],
            "centroid": to_lists(np.array([concept.centroid for concept in concepts])),
        },
    )
    owners = pa.array(ids).take(np.repeat(np.arange(count), [len(concept.word_ids) for concept in concepts]))
    yield "members", {"concept_id": owners, "word_id": np.concatenate([concept.word_ids for concept in concepts])}
    for method, cavs in extraction.cavs.items():
        sets = len(cavs) - count
        yield "cavs", {"concept_id": ids, "method": [method] * count, "vector": to_lists(cavs[:count])}
        yield "random_cavs", {"set_id": range(sets), "method": [method] * sets, "vector": to_lists(cavs[count:])}
