"""The whole method, from a model and texts to a stored run."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from explainer import workspace
from explainer.corpus import Corpus, draw_corpus
from explainer.drafts import drafting, free_name, run_key
from explainer.labels import label_matrix
from explainer.progress import Report, log, reporting
from explainer.reading import Table, read_table
from explainer.run import Run
from explainer.seeds import digest
from explainer.settings import MAX_TEXTS, SEED, Settings
from explainer.words import read_stop_words

if TYPE_CHECKING:
    from explainer.classifier import Classifier


def explain(
    model: Any,
    data: Any,
    *,
    name: str | None = None,
    layer: int | None = None,
    clusters: int | Mapping[str, int] | None = None,
    max_texts: int | Literal["all"] = MAX_TEXTS,
    preset: str = "default",
    text_column: str | None = None,
    label_column: str | None = None,
    label_map: Mapping[str, str] | None = None,
    stop_words: str | os.PathLike[str] | Iterable[str] | None = None,
    seed: int = SEED,
    device: str = "auto",
    progress: bool = True,
) -> Run:
    """Find and score the concepts that a classifier relies on, and store them as a run in the workspace.

    `model` is a hub id, a folder, or a (model, tokenizer) pair; `data` is a file or a DataFrame. The same call again
    resumes an unfinished run, and opens a finished one. docs/reference.md describes the options.
    """
    stops = None if stop_words is None else read_stop_words(stop_words)
    settings = Settings(preset, layer, clusters, None if max_texts == "all" else max_texts, stops, seed)
    if name is not None:
        workspace.run_folder(name)  # refuses a bad name before any slow work
    table = read_table(data, text_column=text_column, label_column=label_column)

    with reporting(progress) as report:
        report("Loading the model", 0, 1)
        from explainer.models import load_classifier

        classifier = load_classifier(model, device=device)
        classes = classifier.head.classes
        settings = replace(settings, layer=settings.layer_among(classifier.layers)).with_classes(classes)
        labels = None if table.labels is None else label_matrix(table.labels, classes, label_map or {})
        corpus = draw_corpus(table, labels, settings)
        meta = _describe(classifier, table, corpus, settings)
        name = name or free_name(table.source, meta["key"])
        with drafting(name, meta["key"]) as chunks:
            if chunks is None:
                log.warning(f"The run {name!r} is finished already, with this model, data and settings.")
            else:
                _compute(classifier, corpus, settings, meta, chunks, report)
    # A model that exists only in the caller's memory cannot be loaded again, so the run keeps it at hand.
    return Run(workspace.run_folder(name), classifier=classifier)


def _compute(
    classifier: "Classifier", corpus: Corpus, settings: Settings, meta: dict[str, Any], chunks: Path, report: Report
) -> None:
    """The paper's figure 1. Its last step, the TCAV scores, is one product away from what is stored."""
    from explainer.findings import find, grow_trees
    from explainer.model_pass import pass_options
    from explainer.observations import observe
    from explainer.publishing import publish

    options = pass_options(settings, settings.layer_among(classifier.layers))
    seen = observe(classifier, corpus, options, settings.seed, chunks, report)
    trees = grow_trees(seen, corpus.held_out, settings, report)
    found = find(seen, corpus.held_out, trees, classifier.head.classes, settings, report)
    report("Saving the run", 0, 1)
    publish(chunks.parent, meta, classifier.head, corpus, seen, found)
    report("Saving the run", 1, 1)


def _describe(classifier: "Classifier", table: Table, corpus: Corpus, settings: Settings) -> dict[str, Any]:
    """What is needed to repeat the run."""
    from explainer.models import fingerprint

    weights = fingerprint(classifier)
    labels = None if corpus.labels is None else [axis.tolist() for axis in corpus.labels.nonzero()]
    texts = (corpus.texts, corpus.rows.tolist(), corpus.weights.tolist(), labels)
    inputs = digest(weights, classifier.head.classes, classifier.max_tokens, texts)
    return {
        "key": run_key(inputs, settings),
        "inputs": inputs,
        "settings": asdict(settings),
        "model": {
            "source": classifier.source,
            "revision": getattr(classifier.model.config, "_commit_hash", None),
            "fingerprint": weights,
            "type": classifier.model.config.model_type,
            "layers": classifier.layers,
            "max_tokens": classifier.max_tokens,
        },
        "data": {"source": table.source, "rows": len(table.texts), "skipped": table.skipped},
    }
