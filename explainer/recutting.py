"""A new run from another cut of a run's stored trees, without the model."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from explainer import workspace
from explainer.corpus import Corpus
from explainer.drafts import drafting, run_key
from explainer.findings import find
from explainer.observations import Observations
from explainer.progress import Report
from explainer.publishing import publish
from explainer.results import Results


def recut(results: Results, clusters: int | Mapping[str, int], name: str, report: Report) -> Path:
    """The result is that of a new run with these clusters. A class that a mapping leaves out keeps its cut."""
    old = results.settings
    settings = replace(old, clusters=clusters).with_classes(results.classes)
    if isinstance(settings.clusters, Mapping):
        before = old.clusters if isinstance(old.clusters, Mapping) else dict.fromkeys(results.classes, old.clusters)
        kept = {class_name: count for class_name, count in before.items() if count}
        settings = replace(settings, clusters={**kept, **settings.clusters})
    meta = {**results.meta, "settings": asdict(settings), "key": run_key(results.meta["inputs"], settings)}
    with drafting(name, meta["key"]) as draft:
        if draft is not None:
            report("Reading the run", 0, 1)
            corpus, seen = _restore(results)
            trees = [results.tree(class_id) for class_id in range(len(results.classes))]
            found = find(seen, corpus.held_out, trees, results.classes, settings, report)
            report("Saving the run", 0, 1)
            publish(draft.parent, meta, results.head, corpus, seen, found)
    return workspace.run_folder(name)


def _restore(results: Results) -> tuple[Corpus, Observations]:
    texts = results.texts
    labels = results.labels if results.meta["labelled"] else None
    ids = texts["source_id"].tolist() if results.meta["data"]["id_column"] else None
    corpus = Corpus(
        texts["text"].tolist(), texts["row"].to_numpy(), ids, labels, texts["weight"].to_numpy(), results.held_out
    )
    by_class = [results.file.gradients(class_id) for class_id in range(len(results.classes))]
    scored = [np.column_stack([own, np.full(len(own), class_id)]) for class_id, (own, _) in enumerate(by_class)]
    return corpus, Observations(
        layer=results.layer,
        log_odds=results.log_odds,
        labels=results.labels,
        read_to=texts["read_to"].to_numpy(),
        words=np.column_stack([results.text_of, results.places]),
        spellings=results.spellings.tolist(),
        activations=results.file.activations(np.arange(len(results.words))),
        dropped_words=results.meta["dropped_words"],
        scored=np.concatenate(scored),
        gradients=np.concatenate([gradients for _, gradients in by_class]),
    )
