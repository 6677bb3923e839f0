"""`average_linkage` beside scikit-learn, on a run's real activations."""

import time
import tracemalloc

import numpy as np
import typer
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from explainer import average_linkage, open_run
from explainer.discovery import cut
from explainer.settings import MAX_CLUSTERS


def main(run: str, words: int = 16_000) -> None:
    results = open_run(run).results
    vectors = results.file.activations(np.arange(min(words, len(results.words))))[:]
    vectors -= vectors.mean(axis=0)

    start = time.perf_counter()
    ours = cut(average_linkage(vectors), MAX_CLUSTERS)
    our_time = time.perf_counter() - start
    tracemalloc.start()
    average_linkage(vectors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    start = time.perf_counter()
    theirs = AgglomerativeClustering(MAX_CLUSTERS, metric="cosine", linkage="average").fit_predict(vectors)
    their_time = time.perf_counter() - start

    agreement = adjusted_rand_score(ours, theirs)
    print(f"{len(vectors):,} × {vectors.shape[1]}, cut into {MAX_CLUSTERS} clusters; adjusted Rand index {agreement}")
    print(f"ours {our_time:.1f} s, scikit-learn {their_time:.1f} s: {their_time / our_time:.1f} times as fast")
    print(f"peak allocation {peak / 1e6:.0f} MB; an n × n matrix would take {4 * len(vectors) ** 2 / 1e6:.0f} MB")
    if agreement < 1:
        raise SystemExit("The partitions differ.")


if __name__ == "__main__":
    typer.run(main)
