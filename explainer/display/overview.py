"""What a reader should know about a run as a whole, in figures and in sentences."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explainer.concepts.discovery import MAX_WORDS, MIN_SIZE
from explainer.core.errors import Cure, one_of, whole_number
from explainer.core.notes import Advised
from explainer.core.settings import MEASURED, RANKINGS
from explainer.display.notes import worded
from explainer.evaluation.accuracy import is_estimated, recall
from explainer.runs.ranking import Ranking, method_of, rank
from explainer.runs.results import Results
from explainer.texts.reading.table import skipped_notes

HARDLY_PREDICTED = 0.1  # a class's predictions over its labels; below this, nothing can be said to earn it the class
EFFECT_MEANING = (
    "A concept's effect is the mean change in the class's log-odds, or in a model's score, when 2 of its words are "
    "inserted into held-out texts, net of neutral words; +1 multiplies the class's odds by 2.7. Removal is the change "
    "when it is deleted from texts that hold it. As a finding is, it is confirmed if either clearly speaks for the "
    "class, allowing for how many were tried. It is opposite if inserting it clearly speaks against the class."
)


def summary(folder: Path) -> dict[str, Any]:
    results = Results(folder)
    model = results.meta.model.source
    facts = {"name": folder.name, "model": model, "layer": results.layer, "classes": list(results.classes)}
    return facts | results.file.sizes()


def accuracy_name(results: Results) -> str:
    name, split = "estimated accuracy" if is_estimated(results) else "accuracy", results.accuracy_split
    return f"{name} on the {split} split" if split else name


def unit(results: Results) -> str:
    """Name the unit of the run's effects."""
    return "points of the score" if results.head.kind == "score" else "log-odds"


def truncated(results: Results) -> int:
    return int(results.truncated.sum())


def basis(results: Results, ranking: Ranking) -> str:
    """What a ranking's scores mean: their class, layer, texts, and what they are compared with."""
    name = results.classes[ranking.class_id]
    whose = f"{name} texts" if ranking.method == "paper" else f"texts ({name} and others)"
    sentence = (
        f"A concept's score (TCAV) is the share of {ranking.texts:,} {whose} in which it pushes the model towards "
        f"{name} by more than {ranking.threshold:.3g}, at layer {results.layer} of {results.meta.model.layers}."
    )
    if ranking.method == MEASURED:
        sentence = (
            f"A concept's score is the share of {ranking.texts:,} texts that the model moved towards {name} by more "
            f"than {ranking.threshold:.3g} {unit(results)} when its words went in. Only the leaders were tried on "
            "all; a text that was not tried counts as unmoved."
        )
        return f"{sentence} Random sets of neutral words stay within {ranking.random_high:.2f}, 95 times in 100."
    if not len(ranking.random_scores):
        return sentence
    return (
        f"{sentence} Of {len(ranking.random_scores)} random word sets, half score at most "
        f"{ranking.random_median:.2f}, and 95% at most {ranking.random_high:.2f}."
    )


def hardly_predicted(results: Results, class_id: int) -> str | None:
    """A sentence for a class that the model gives to far fewer texts than have its label; otherwise None."""
    predicted, labelled = (int(texts[:, class_id].sum()) for texts in (results.texts.predicted, results.texts.labels))
    if predicted >= HARDLY_PREDICTED * labelled:
        return None
    how_many = f"only {predicted:,}" if predicted else "none"
    return f"The model calls {how_many} of the {len(results.texts):,} texts {results.classes[class_id]}."


def why_no_concepts(results: Results, class_id: int) -> str:
    name = results.classes[class_id]
    if not results.texts.labels[:, class_id].any():
        return f"The class {name!r} has no texts in this run."
    words = results.words.per_class[class_id]
    return Advised(
        f"No concepts were found in {name!r}: a concept needs {MIN_SIZE} similar words, and its texts hold {words:,} "
        "words in all, stop words apart. Use more texts or fewer clusters.",
        Cure("stop_words", "With --stop-words none, those count too."),
    )


def notes(results: Results) -> list[str]:
    """What the run left out, and why."""
    data, texts, split = results.meta.data, results.texts, results.accuracy_split
    sentences = [worded(note) for note in (*skipped_notes(data.skipped), *data.notes)]
    if len(texts) < data.rows:
        cure = Cure("max_texts", "With --max-texts all, a run takes every one.")
        sentences.append(Advised(f"Sampled {len(texts):,} of {data.rows:,} texts.", cure))
        if results.meta.labelled:
            sentences.append(
                "The sample gives each class an equal share. Counts and recalls are of the sample, and the accuracy is "
                f"an estimate for {f'the whole {split} split' if split else 'all the texts'}."
            )
    if results.meta.labelled and split and not (counted := results.counts_for_accuracy).all():
        cause = f"Accuracy and recalls are of the {split} split alone, which has {counted.sum():,} of the run's texts."
        sentences.append(Advised(cause, Cure("sheet", "With --sheet and a split's name, a run takes only that split.")))
    if not results.meta.labelled:
        sentences.append("The data has no labels, so the model's own predictions serve as the classes.")
    empty = sorted(set(range(len(results.classes))) - set(results.concepts.class_ids))
    if len(empty) > 3:
        sentences.append(f"{len(empty)} of the {len(results.classes)} classes have too few words for a concept.")
    else:
        sentences += [why_no_concepts(results, class_id) for class_id in empty]
    if cut := truncated(results):
        sentences.append(f"{cut:,} of the texts were truncated to {results.meta.model.max_tokens} tokens.")
    if failed := np.count_nonzero(np.isnan(results.texts.log_odds).any(axis=1)):
        sentences.append(f"The model's output was not a number for {failed:,} of the texts, which have no prediction.")
    if dropped := results.meta.dropped_words:
        sentences.append(f"Dropped {dropped:,} of the words, whose activation was zero or not a number.")
    if results.words.per_class.max() > MAX_WORDS:
        sentences.append(f"Concepts were found in a sample of {MAX_WORDS:,} words a class.")
    return sentences


def leaders(results: Results, top: int, method: str | None, rank_by: str) -> pd.DataFrame:
    """Return each class's leading concepts, at its own default threshold. docs/reference.md describes the columns."""
    top, method = whole_number("The number of concepts", top), method_of(results, method)
    one_of("ranking", rank_by, RANKINGS)
    with results.file.kept_open():
        return pd.DataFrame(
            [_leaders_of(results, class_id, top, method, rank_by) for class_id in range(len(results.classes))]
        )


def _leaders_of(results: Results, class_id: int, top: int, method: str, rank_by: str) -> dict[str, Any]:
    in_class = results.texts.labels[:, class_id]
    concepts = int(np.count_nonzero(results.concepts.table["class_id"] == class_id))
    leading: list[dict[str, Any]] = []
    if not in_class.any():
        remark = "no texts in this run"
    elif not concepts:
        remark = f"too few words for a concept: {results.words.per_class[class_id]:,}"
    else:
        best = rank(results, class_id, method=method, rank_by=rank_by).leading[:top]
        leading = [
            {"id": row.id, "name": row.name, "tcav": row.tcav, "verdict": None if pd.isna(row.verdict) else row.verdict}
            for row in best.itertuples()
        ]
        remark = "" if leading else "no concept stands out from random words"
    return {
        "class": results.classes[class_id],
        "texts": int(in_class.sum()),
        "recall": recall(results, class_id),
        "concepts": concepts,
        "leading": leading,
        "remark": remark,
    }
