"""Plain warnings: what limits a run's answers, and what to do about it."""

from collections.abc import Iterator

import numpy as np

from explainer.accuracy import recalls, swap_warning
from explainer.ranking import Ranking, rank
from explainer.results import Results

NEAR_CHANCE = 0.2  # of the way from guessing to perfect
FEW_TEXTS, FEW_HELD_OUT = 50, 10
GIANT_SHARE, GIANT_WORDS = 0.25, 100
POLARISED_SHARE, POLARISED_HIGH = 0.8, 0.1  # at either end; and at the top, since scores near 0 are ordinary
STOP_WORD_LOSS, STOP_WORD_LOST = 0.3, 3

Caution = tuple[str, str]  # its kind, and its message


def of_run(results: Results) -> Iterator[Caution]:
    if swapped := swap_warning(results):
        yield "swapped_labels", swapped
    elif results.meta["labelled"] and len(found := recalls(results)) > 1:
        chance = 0.5 if results.head.kind == "multi-label" else 1 / len(found)
        if found.mean() < chance + NEAR_CHANCE * (1 - chance):
            yield (
                "near_chance",
                f"The model is near chance on this data: its balanced accuracy is {found.mean():.0%}, and "
                f"guessing gives {chance:.0%}. Its concepts say little about the classes. Check that the model and "
                "the labels belong together.",
            )
    reached = results.meta["probes"]["words_with_gradient"]
    if reached is not None and reached < 0.5:
        last = ", the last layer," if results.layer == results.meta["model"]["layers"] else ""
        yield (
            "no_gradient",
            f"At layer {results.layer}{last} {1 - reached:.0%} of the words get no gradient: the model's head reads "
            "one pooled token, and only that token's is left. The ranking says little here. Prefer a middle layer.",
        )


def of_class(results: Results, class_id: int, ranking: Ranking | None) -> Iterator[Caution]:
    name, own = results.classes[class_id], results.labels[:, class_id]
    held_out = np.count_nonzero(own & results.held_out)
    if own.any() and (own.sum() < FEW_TEXTS or held_out < FEW_HELD_OUT):
        yield (
            "few_texts",
            f"{name!r} has only {own.sum()} texts, {held_out} of them held out, so its concepts and tests are "
            "uncertain. A few hundred texts a class give steady answers.",
        )
    words = results.class_words[class_id]
    largest = max(results.concepts["size"][results.concepts["class_id"] == class_id], default=0)
    if largest > max(GIANT_WORDS, GIANT_SHARE * words):
        yield (
            "giant_cluster",
            f"One giant cluster holds {largest / words:.0%} of the words of {name!r}, so it is hardly one concept, and "
            "removing it removes most of a text. Use the default preset, an earlier layer, or more clusters.",
        )
    stops = results.meta["probes"]["stop_words"][class_id]
    if stops["lost"] >= max(STOP_WORD_LOST, STOP_WORD_LOSS * stops["texts"]):
        yield (
            "stop_words",
            f"{name!r} hangs on stop words, which join no concept: without them the model loses {stops['lost']} of "
            f"{stops['texts']} texts that it gave this class. Make the run again with --stop-words none, or on the "
            "Runs page let stop words join concepts.",
        )
    if ranking is not None and len(scores := ranking.table["tcav"]) >= 10:
        high, extreme = (scores > 0.9).mean(), ((scores > 0.9) | (scores < 0.1)).mean()
        if extreme >= POLARISED_SHARE and high >= POLARISED_HIGH:
            yield (
                "polarised",
                f"The scores for {name!r} are polarised: {extreme:.0%} lie above 0.9 or below 0.1, so they hardly tell "
                "concepts apart. Raise the threshold, or use the pattern method at a middle layer.",
            )


def of_all(results: Results) -> list[dict[str, str | None]]:
    """kind, class and message, for the run and for every class's default ranking."""
    found: list[tuple[str | None, Caution]] = [(None, caution) for caution in of_run(results)]
    for class_id, name in enumerate(results.classes):
        ranking = rank(results, class_id) if class_id in results.classes_with_concepts else None
        found += [(name, caution) for caution in of_class(results, class_id, ranking)]
    return [{"kind": kind, "class": name, "message": message} for name, (kind, message) in found]


def messages(results: Results) -> list[str]:
    """Those of `of_all`. Where many classes share a warning, the first stands for the rest."""
    by_kind: dict[str | None, list[str]] = {}
    for caution in of_all(results):
        by_kind.setdefault(caution["kind"], []).append(str(caution["message"]))
    return [
        message
        for alike in by_kind.values()
        for message in (alike if len(alike) < 4 else [f"{alike[0]} Likewise for {len(alike) - 1} more classes."])
    ]
