"""`average_linkage` on a run's real activations: beside its peers, and at a size that they cannot reach."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.harness import Timing, apart, check, gigabytes, print_table, product_rate
from explainer import average_linkage, open_run
from explainer.concepts.discovery import cut
from explainer.core.settings import MAX_CLUSTERS
from explainer.core.vectors import unit

PEER_WORDS = (4_000, 8_000, 16_000)
OUR_WORDS = (32_000, 64_000, 245_000)
CHECKED_CUTS = (20, 600, 6_000)


def _ours(vectors: np.ndarray) -> np.ndarray:
    return average_linkage(vectors)


def _scikit_learn(vectors: np.ndarray) -> np.ndarray:
    from sklearn.cluster import AgglomerativeClustering

    found = AgglomerativeClustering(metric="cosine", linkage="average", compute_distances=True).fit(vectors)
    return np.column_stack([found.children_, found.distances_, np.zeros(len(vectors) - 1)])


def _fastcluster(vectors: np.ndarray) -> np.ndarray:
    import fastcluster
    from scipy.spatial.distance import squareform

    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    distances = squareform(units @ units.T, checks=False).astype(np.float64)
    return fastcluster.linkage(np.subtract(1, distances, out=distances), "average", preserve_input=False)


# Each contender, and what it imports.
CONTENDERS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], list[str]]] = {
    "average_linkage": (_ours, []),
    "a matrix product, then fastcluster": (_fastcluster, ["fastcluster", "scipy.spatial"]),
    "scikit-learn": (_scikit_learn, ["sklearn.cluster"]),
}
Timings = dict[str, dict[int, Timing]]  # by contender and number of words


def _cluster(name: str, path: Path, words: int) -> tuple[float, np.ndarray]:
    contender, modules = CONTENDERS[name]
    for module in modules:
        import_module(module)
    vectors = _read(path, words)
    start = perf_counter()
    tree = contender(vectors)
    return perf_counter() - start, tree


def _read(path: Path, words: int) -> np.ndarray:
    width = np.load(path, mmap_mode="r").shape[1]
    vectors = np.fromfile(path, np.float32, words * width, offset=np.load(path, mmap_mode="r").offset)
    return vectors.reshape(words, width)


def _time(name: str, path: Path, words: int) -> Timing:
    timing = apart(_cluster, name, path, words)
    return replace(timing, seconds=timing.result[0], result=timing.result[1])


def _check_by_definition(vectors: np.ndarray, tree: np.ndarray) -> None:
    """Where no peer can follow: at several cuts, the next merge must be that of the two closest clusters."""
    from scipy.sparse import csr_array

    units = unit(vectors)
    for clusters in CHECKED_CUTS:
        labels = cut(tree, clusters)
        shares = (1 / np.bincount(labels)[labels]).astype(np.float32)
        means = csr_array((shares, (labels, np.arange(len(labels))))) @ units
        closest = 1 - (means @ means.T - 2 * np.eye(len(means), dtype=np.float32)).max()
        check(abs(closest - tree[1 - len(means), 2]) < 1e-4, f"the merge after {clusters} clusters is not the closest")


def compare(run: str, folder: Path, plot: Path | None = None) -> None:
    from sklearn.metrics import adjusted_rand_score

    results, path = open_run(run).results, folder / "vectors.npy"
    vectors = results.words.activations(np.arange(min(OUR_WORDS[-1], len(results.words))))[:]
    np.save(path, np.subtract(vectors, vectors.mean(axis=0), out=vectors))
    count, width = vectors.shape
    del vectors
    timings: Timings = {name: {} for name in CONTENDERS}
    rows = []
    for words in sorted({min(words, count) for words in PEER_WORDS + OUR_WORDS}):
        floor = words**2 * width / apart(product_rate).result  # n²/2 dot products, of 2 operations a dimension
        for name in list(CONTENDERS)[: None if words <= PEER_WORDS[-1] else 1]:
            timings[name][words] = timing = _time(name, path, words)
            ours = timings["average_linkage"][words]
            same = adjusted_rand_score(*(cut(one.result, MAX_CLUSTERS) for one in (ours, timing)))
            check(same > 0.99, f"{name} cuts {words:,} words otherwise (adjusted Rand index {same})")
            # Ties may fall either way, so the table gives the index itself.
            agreement = "" if timing is ours else f"{same:g}"
            ratios = (f"{timing.seconds / other:.1f}" for other in (ours.seconds, floor))
            rows.append([f"{words:,}", name, f"{timing.seconds:.2f}", *ratios, gigabytes(timing.peak), agreement])
    _check_by_definition(_read(path, count), timings["average_linkage"][count].result)
    headers = ["words", "by", "seconds", "× ours", "× n²/2 dot products", "peak memory", "adjusted Rand index"]
    print_table(f"Clustering activations of width {width}", headers, rows)
    print(f"\nAt {count:,} words, the merges after {CHECKED_CUTS} clusters are those of the closest pairs.", flush=True)
    if plot:
        _plot_growth(timings, plot)


def _plot_growth(timings: Timings, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    from explainer.display.plots.style import GREY, class_colour

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    measures = {"Seconds": lambda timing: timing.seconds, "Peak memory (GB)": lambda timing: timing.peak / 1e9}
    sizes = list(timings["average_linkage"])
    for axes, (title, measure) in zip(figure.subplots(1, 2), measures.items(), strict=True):
        for (name, found), colour, marker in zip(
            timings.items(), (class_colour(1), class_colour(0), GREY), "os^", strict=True
        ):
            axes.loglog(list(found), list(map(measure, found.values())), marker=marker, color=colour, label=name)
        axes.set(xlabel="Words", ylabel=title)
        axes.set_xticks(sizes, [f"{size / 1000:.0f}k" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
