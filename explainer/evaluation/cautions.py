"""Warnings: what limits a run's answers."""

from collections.abc import Iterator

import numpy as np

from explainer.core.notes import Note
from explainer.core.settings import MEASURED
from explainer.evaluation.accuracy import one_answer, recalls, swapped_labels
from explainer.runs.ranking import Ranking, preset_method, rank
from explainer.runs.results import Results

NEAR_CHANCE = 0.2  # of the way from guessing to perfect
FEW_IN_CLASS, FEW_HELD_OUT = 50, 10
GIANT_SHARE, GIANT_WORDS = 0.25, 100
POLARISED_SHARE, POLARISED_HIGH = 0.8, 0.1  # at either end; and at the top, since scores near 0 are ordinary
STOP_WORD_LOSS, STOP_WORD_LOST = 0.3, 3
POLARISED_CONCEPTS = 10  # fewer say nothing about how scores are spread


def of_run(results: Results) -> Iterator[Note]:
    """The warnings about a whole run: it is unmeasured, the labels or answers look wrong, or gradients are missing."""
    if not results.task.capabilities.has_gradients and not results.is_measured:
        yield Note("not_measured")
    if note := (results.task.asks and one_answer(results)) or swapped_labels(results):
        yield note
    elif results.meta.labelled and len(class_recalls := recalls(results)) > 1:
        chance = 0.5 if results.head.kind == "multi-label" else 1 / len(class_recalls)
        if class_recalls.mean() < chance + NEAR_CHANCE * (1 - chance):
            yield Note("near_chance", {"accuracy": class_recalls.mean(), "chance": chance})
    share_with_gradient = results.meta.diagnostics.words_with_gradient
    if share_with_gradient is not None and share_with_gradient < 0.5:
        last = results.layer == results.meta.model.layers
        yield Note("no_gradient", {"layer": results.layer, "last": last, "share": 1 - share_with_gradient})


def of_class(results: Results, class_id: int, ranking: Ranking | None) -> Iterator[Note]:
    """The warnings about one class: few texts, a giant cluster, reliance on stop words, or a polarised `ranking`."""

    def note(kind: str, **facts: object) -> Note:
        return Note(kind, {"class_name": results.classes[class_id], **facts})

    in_class, concepts = results.texts.labels[:, class_id], results.concepts.discovered
    held_out = np.count_nonzero(in_class & results.texts.held_out)
    if in_class.any() and (in_class.sum() < FEW_IN_CLASS or held_out < FEW_HELD_OUT):
        yield note("few_texts", texts=in_class.sum(), held_out=held_out)
    words = results.words.per_class[class_id]
    largest = max(concepts["size"][concepts["class_id"] == class_id], default=0)
    if largest > max(GIANT_WORDS, GIANT_SHARE * words):
        yield note("giant_cluster", share=largest / words)
    stop_word_loss = results.meta.diagnostics.stop_words[class_id]
    if stop_word_loss.lost >= max(STOP_WORD_LOST, STOP_WORD_LOSS * stop_word_loss.texts):
        yield note("stop_words", lost=stop_word_loss.lost, texts=stop_word_loss.texts)
    if ranking and ranking.method != MEASURED and len(scores := ranking.table["tcav"]) >= POLARISED_CONCEPTS:
        high, extreme = (scores > 0.9).mean(), ((scores > 0.9) | (scores < 0.1)).mean()
        if extreme >= POLARISED_SHARE and high >= POLARISED_HIGH:
            yield note("polarised", share=extreme)


def of_all(results: Results) -> Iterator[Note]:
    """The warnings about the run and about every class. Polarisation is judged on the TCAV scores of the preset."""
    yield from of_run(results)
    counts, method = results.concepts.table["class_id"].value_counts(), preset_method(results)
    for class_id in range(len(results.classes)):
        ranking = rank(results, class_id, method=method) if counts.get(class_id, 0) >= POLARISED_CONCEPTS else None
        yield from of_class(results, class_id, ranking)
