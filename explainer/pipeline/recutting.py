"""A new run from another cut of a run's stored trees."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from explainer.concepts.extraction import extract
from explainer.concepts.observations import Observations
from explainer.core.errors import ExplainerError
from explainer.core.progress import Report, log
from explainer.core.settings import Measuring
from explainer.findings.baseline import carry_annotations, carry_dismissals
from explainer.findings.budget import default_budget
from explainer.findings.search import conclude
from explainer.findings.stored import stored_findings
from explainer.runs import workspace
from explainer.runs.columns import copy_slice_columns
from explainer.runs.drafts import drafting
from explainer.runs.model import RunModel
from explainer.runs.publishing import publish
from explainer.runs.results import Results
from explainer.runs.siblings import match
from explainer.texts.sampling import Corpus


def recut(results: Results, clusters: int | Mapping[str, int], name: str, report: Report) -> Path:
    """Cut a run's trees into other clusters, and store that as the run `name`. Returns its folder.

    The result equals a fresh run with these clusters. A class that a mapping leaves out keeps its cut.
    """
    old_settings = results.settings
    settings = replace(old_settings, clusters=clusters).with_classes(results.classes)
    if isinstance(settings.clusters, Mapping):
        old_clusters = (
            old_settings.clusters
            if isinstance(old_settings.clusters, Mapping)
            else dict.fromkeys(results.classes, old_settings.clusters)
        )
        kept_clusters = {class_name: count for class_name, count in old_clusters.items() if count}
        settings = replace(settings, clusters={**kept_clusters, **settings.clusters})
    origin = results.meta.with_settings(clusters=settings.clusters)
    with drafting(name, origin.key) as draft:
        if draft is not None:
            report("Reading the run", 0, 1)
            corpus, observations = stored_corpus(results), _observations(results)
            trees = [results.tree(class_id) for class_id in range(len(results.classes))]
            extracted = extract(observations, corpus.held_out, trees, results.classes, settings, report)
            report("Saving the run", 0, 1)
            publish(draft.parent, origin, results.meta.diagnostics, results.head, corpus, observations, extracted)
    _carry_concept_notes(results, Results(workspace.run_folder(name)))
    return workspace.run_folder(name)


def _carry_concept_notes(source: Results, new_run: Results) -> None:
    """Copy the user's own concepts, and give each name and note to the concept that holds most of the same words."""
    new_run.extras.copy_concepts(source.extras)
    inherited = []
    for row in source.extras.annotations().itertuples():
        if row.concept_id not in source.concepts.table.index:  # a finding's, which follows its own search
            continue
        name = row.name if isinstance(row.name, str) else None
        if heir := match(source, row.concept_id, new_run).concept_id:
            inherited.append((heir, name, row.note))
        else:  # its id belongs to another concept in the new run
            described = name or source.concepts.table["name"][row.concept_id]
            log.warning(
                f"The words of {described!r} join no concept in this cut, so its note shows only in the source."
            )
    new_run.extras.inherit_annotations(inherited)


def repeat_search_for_findings(source: Results, new_run: Results, model: RunModel, report: Report) -> None:
    """Seek a new run's findings with its source's budget and judge, and copy the user's names, notes and dismissals.

    Its slice columns are copied too. Nothing is sought if the source has no findings. If the search fails, the
    new run stays, with a warning.
    """
    copy_slice_columns(source, new_run)
    if not (findings := stored_findings(source)):
        return
    budget = None if findings.budget == default_budget(source) else findings.budget
    own_sets = {name: vars(group) for name, group in findings.own_sets.items()}
    try:
        conclude(new_run, model, Measuring(budget, findings.judge or "none", own_sets or None), report)
    except ExplainerError as error:
        log.warning(str(error))
    carry_dismissals(source, new_run)
    carry_annotations(findings, new_run)


def stored_corpus(results: Results) -> Corpus:
    """Rebuild the sample of texts that a run was made from."""
    texts = results.texts.table
    labels = results.texts.labels if results.meta.labelled else None
    ids = texts["source_id"].tolist() if results.meta.data.id_column else None
    return Corpus(
        texts["text"].tolist(), texts["row"].to_numpy(), ids, labels, texts["weight"].to_numpy(), results.texts.held_out
    )


def _observations(results: Results) -> Observations:
    """Rebuild the output of a run's model pass from what the run stores."""
    by_class = [results.file.gradients(class_id) for class_id in range(len(results.classes))]
    scored = [
        np.column_stack([text_ids, np.full(len(text_ids), class_id)]) for class_id, (text_ids, _) in enumerate(by_class)
    ]
    return Observations(
        layer=results.layer,
        log_odds=results.texts.log_odds,
        labels=results.texts.labels,
        read_to=results.texts.table["read_to"].to_numpy(),
        words=np.column_stack([results.words.text_of, results.words.places]),
        spellings=results.words.spellings.tolist(),
        activations=results.words.activations(np.arange(len(results.words))),
        dropped_words=results.meta.dropped_words,
        scored=np.concatenate(scored),
        gradients=np.concatenate([gradients for _, gradients in by_class]),
    )
