"""Other ways to rank a run's concepts, for the faithfulness benchmark. Each keeps TCAV, so a slider would re-rank."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from explainer.concepts import tcav
from explainer.core.vectors import unit
from explainer.runs.results import Results


def _group_means(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, the mean of its group."""
    return pd.DataFrame(vectors).groupby(groups).transform("mean").to_numpy()


def directions(results: Results) -> dict[str, np.ndarray]:
    """(concepts, width) for each candidate."""
    words = results.words.discovery
    vectors = results.words.activations(words)[:]
    vectors -= vectors.mean(axis=0)

    def pooled(per_word: np.ndarray) -> np.ndarray:
        return np.array(
            [
                per_word[np.searchsorted(words, members)].mean(axis=0)
                for members in results.concepts.discovered["members"]
            ]
        )

    means = pooled(vectors)
    by_spelling = _group_means(vectors, results.words.spellings[words])
    spread, axes = np.linalg.eigh(np.cov(vectors.T))
    return {
        "mean difference": unit(means),
        "mean difference, at its own length": means,
        "less the class's mean": unit(
            pooled(vectors - _group_means(vectors, results.texts.labels[results.words.text_of[words]].argmax(1)))
        ),
        "less each text's mean": unit(pooled(vectors - _group_means(vectors, results.words.text_of[words]))),
        "by spelling, from all classes": unit(pooled(by_spelling)),
        "by spelling, at its own length": pooled(by_spelling),
        "whitened": unit(means @ (axes / np.sqrt(spread + spread.mean())) @ axes.T),
    }


def _tcav_order(sensitivity: np.ndarray, threshold: float) -> np.ndarray:
    return np.lexsort((-sensitivity.mean(axis=0), -tcav.tcav(sensitivity, threshold)))


def orders(results: Results, class_id: int, cavs: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    """(name, the positions of all concepts, best first)."""
    own = results.scores(class_id, "pattern")
    yield "paper, t = 0", _tcav_order(results.scores(class_id, "paper").concepts, 0)
    yield "pattern, t = 0", _tcav_order(own.concepts, 0)
    yield "THE DEFAULT", _tcav_order(own.concepts, own.default_threshold)
    if results.is_measured:
        measured = results.scores(class_id, "measured")
        yield "MEASURED", _tcav_order(measured.concepts, measured.default_threshold)
        yield "measured, by mean sensitivity", np.argsort(-measured.concepts.mean(axis=0))
    yield "mean sensitivity", np.argsort(-own.concepts.mean(axis=0))
    gradients = results.gradients(class_id, "pattern")
    for weighting, weighted in (("", gradients), ("; unit gradients", unit(gradients))):
        for name, vectors in cavs.items():
            sensitivity = tcav.sensitivities(weighted, vectors)
            for percentile in (50, 70, 90, 97):
                threshold = float(np.percentile(np.abs(sensitivity), percentile))
                yield f"{name}{weighting}; percentile {percentile}", _tcav_order(sensitivity, threshold)
