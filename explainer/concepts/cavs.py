"""Concept activation vectors (the paper's section 3.2), for concepts and for random word sets alike."""

import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice, zip_longest

import numpy as np

from explainer.core.seeds import stream
from explainer.core.vectors import unit
from store.vectors import Activations

RANDOM_SETS = 999
MOST_THREADS = 4  # the part of a fit that is Python leaves no work for more
MAX_SVM_WORDS = 500  # per side: once the words outnumber the dimensions by far, a fit takes seconds


def pattern_cavs(activations: Activations, word_sets: Sequence[np.ndarray], all_words: np.ndarray) -> np.ndarray:
    """(sets, width): each set's mean activation minus the mean of all words, at unit length."""
    means = activations.means([*word_sets, all_words])
    return unit(means[:-1] - means[-1])


def paper_cavs(
    activations: Activations,
    word_sets: Sequence[np.ndarray],
    class_words: Sequence[np.ndarray],
    rng: np.random.Generator,
    advance: Callable[[int], None] = lambda fitted: None,
) -> np.ndarray:
    """(sets, width): the unit normal of a linear SVM between each set and a fresh, equally large neutral set."""
    advance(0)
    import sklearn.svm  # noqa: F401 (before the threads need it)
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    def fit(sides: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        inside, neutral = sides
        with config_context(assume_finite=True, skip_parameter_validation=True):  # checking takes longer than most fits
            return svm_normal(activations[inside], activations[neutral]) if len(neutral) else np.zeros(width)

    def sides_of(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The SVM's two sides: a sample of the set's words, and as many neutral words."""
        neutral = neutral_words(words, class_words, rng)
        return rng.choice(words, len(neutral), replace=False), neutral

    width = activations.half.shape[1]
    normals = np.zeros((len(word_sets), width))
    # The fits are too small to share out, so each thread takes whole ones. Random sets may never separate.
    with (
        threadpool_limits(1, "blas"),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads,
        closing(threads.map(fit, map(sides_of, word_sets))) as fitted,  # type: ignore[type-var]
    ):
        for index, normal in enumerate(fitted):
            normals[index] = normal
            advance(index + 1)
    return unit(normals)


def neutral_pools(clustered: Sequence[np.ndarray], all_words: np.ndarray, is_labelled: np.ndarray) -> list[np.ndarray]:
    """What neutral words are drawn from: each class's clustered words, and those of the texts that have no label.

    `is_labelled` has a boolean for every word of the run. Only a multi-label model has texts without a label.
    """
    return [*clustered, all_words[~is_labelled[all_words]]]


def neutral_words(words: np.ndarray, class_words: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Draw as many words from outside the set as it holds, up to `MAX_SVM_WORDS`, evenly from the classes."""
    wanted, inside = min(len(words), MAX_SVM_WORDS), set(words.tolist())
    drawn, classes_with_words = list[list[int]](), 0
    for index in rng.permutation(len(class_words)):
        pool = class_words[index]
        candidates = rng.choice(pool, min(wanted + len(words), len(pool)), replace=False)
        drawn.append([word for word in candidates.tolist() if word not in inside][:wanted])
        if drawn[-1]:
            classes_with_words += 1
        if classes_with_words == wanted:  # one word from each is enough
            break
    turns = (word for turn in zip_longest(*drawn) for word in turn if word is not None)  # while their words last
    return np.fromiter(islice(turns, wanted), dtype=int)


def svm_normal(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The weights of a linear SVM (C = 1), pointing to `inside`.

    With far fewer words than dimensions, fitting on the words' dot products gives the same SVM many times faster.
    """
    from sklearn.svm import SVC

    points = np.concatenate([inside, outside]).astype(np.float64)
    points -= points.mean(axis=0)
    labels = np.arange(len(points)) < len(inside)
    svm = SVC(kernel="precomputed", max_iter=200_000).fit(points @ points.T, labels)
    return svm.dual_coef_[0] @ points[svm.support_]


def random_word_sets(sizes: Sequence[int], all_words: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Sets of random words, each as large as some concept. Their scores are the null distribution."""
    if not sizes:
        return []
    return [rng.choice(all_words, size, replace=False) for size in rng.choice(sizes, RANDOM_SETS)]


def with_random_sets(concept_words: Sequence[np.ndarray], all_words: np.ndarray, seed: int) -> list[np.ndarray]:
    """Every word set of a run that has a CAV: the concepts, and then the random ones."""
    return [*concept_words, *random_word_sets([*map(len, concept_words)], all_words, stream(seed, "random sets"))]
