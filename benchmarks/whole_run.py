"""Our model pass and our whole run, beside Captum, the plain pipeline and Interpreto. For a model of two classes."""

import json
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.harness import Timing, apart, check, command, gigabytes, print_table, product_rate
from explainer import open_run
from explainer.concepts.discovery import cut
from explainer.core.workers import shards
from explainer.runs.results import Results

ORDERS = {"file": "batches in file order", "sorted": "batches sorted by length"}


def make_run(model: str, data: Path, name: str, *options: object, findings: bool = False) -> Timing:
    """Without findings, it does what the peers do."""
    options += () if findings else ("--budget", 0)
    return command("-m", "explainer", "run", "--model", model, "--data", data, "--name", name, *options)


def _explored(results: Results) -> tuple[list[str], np.ndarray]:
    """The texts that are not held out, which are all that a peer gets, and their words as (text, start, end)."""
    words, kept = results.words.discovery, ~results.texts.held_out
    places = np.column_stack([(np.cumsum(kept) - 1)[results.words.text_of[words]], results.words.places[words]])
    return results.texts.table["text"][kept].tolist(), places


def _clocked(stages: dict[str, float], stage: str, work: Callable[..., Any], *arguments: Any) -> Any:
    start = perf_counter()
    result = work(*arguments)
    stages[stage] = stages.get(stage, 0) + perf_counter() - start
    return result


def _check_close(ours: np.ndarray, theirs: np.ndarray, what: str) -> None:
    error = np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
    check(error.max() < 0.01, f"{what} differ by up to {error.max():.2%}")


def _plain(run: str) -> dict[str, float]:
    """Each stage's seconds. Both orders of batches share the stages that do not depend on them."""
    results, stages, start = open_run(run).results, dict[str, float](), perf_counter()
    from sklearn.metrics import adjusted_rand_score

    from benchmarks import plain

    pair, (texts, words) = plain.load(results.meta.model.source), _explored(results)
    stages["rest"] = perf_counter() - start
    text_ids, stored = results.file.gradients(0)
    for order in ORDERS:
        vectors = _clocked(
            stages, f"activations {order}", plain.activations, pair, texts, words, results.layer, order == "sorted"
        )
        slopes = _clocked(stages, f"gradients {order}", plain.gradients, pair, texts, results.layer, order == "sorted")
        _check_close(results.words.activations(results.words.discovery)[:], vectors, "activations")
        _check_close(stored, slopes[(np.cumsum(~results.texts.held_out) - 1)[text_ids]], "gradients")
    for class_id, (name, member) in enumerate(
        zip(results.classes, results.texts.labels[~results.texts.held_out].T, strict=True)
    ):
        own = np.flatnonzero(member[words[:, 0]])
        clusters = results.settings.clusters_for(name, len(own))
        labels = _clocked(stages, "rest", plain.discover, vectors[own], clusters)
        _clocked(stages, "rest", plain.scores, vectors, own, labels, slopes[member] * (-1) ** class_id)
        same = adjusted_rand_score(labels, cut(results.tree(class_id).linkage, clusters))
        check(same > 0.95, f"the clusters of {name} have an adjusted Rand index of {same}")  # we store float16
    return stages


def _our_pass(run: str) -> tuple[float, float]:
    """The seconds for activations and gradients of the peers' texts, and the operations that those need."""
    from explainer.concepts.model_pass import pass_options, run_shard

    opened = open_run(run, device="cpu")
    results, classifier, (texts, _) = opened.results, opened.model.loaded, _explored(opened.results)
    options, wanted = pass_options(results.settings, results.layer), np.ones((len(texts), 2), dtype=bool)
    run_shard(classifier, texts[:2], wanted[:2], options)  # imports Captum
    start = perf_counter()
    for shard in shards(texts):
        run_shard(classifier, texts[shard], wanted[shard], options)
    return perf_counter() - start, operations(classifier, texts, results.layer)


def operations(classifier: Any, texts: list[str], layer: int) -> float:
    """In the blocks' matrix products. Padding and the last block's skipped tokens count for nothing."""
    from explainer.model.network.hooks import block_of

    lengths = np.array([len(ids) for ids in classifier.token_ids(texts)])
    weights = sum(weight.numel() for weight in block_of(classifier.network, 1)[0].parameters() if weight.ndim == 2)
    skipped = sum(module.weight.numel() for module in classifier.unread) * (lengths - 1).sum()
    attention = 2 * classifier.network.config.hidden_size * np.square(lengths).sum()
    forward, backward = classifier.layers, classifier.layers - layer
    products = (
        (forward + backward) * weights * lengths.sum()
        - (1 + bool(backward)) * skipped
        + (forward + 2 * backward) * attention
    )
    return float(2 * products)


def _interpreto(results: Results, python: Path, folder: Path, order: str) -> Timing:
    texts, _ = _explored(results)
    (folder / "texts.json").write_text(json.dumps(texts), encoding="utf-8")
    script, model = Path(__file__).with_name("interpreto_run.py"), results.meta.model.source
    timing = command("-P", script, model, results.layer, folder, order, python=python)
    theirs = json.loads((folder / "predictions.json").read_text(encoding="utf-8"))
    ours = results.texts.log_odds[~results.texts.held_out].argmax(axis=1)
    check(np.mean(ours == [theirs[text] for text in texts]) > 0.999, "Interpreto's predictions are not ours")
    return timing


def compare(run: str, ours: Timing, interpreto: Path | None, folder: Path) -> None:
    """`ours` is the timing of the run that `run` names, and `interpreto` the Python that has that library."""
    results = open_run(run).results
    if not results.head.binary or results.head.kind != "softmax":
        raise SystemExit("The peers are written for a model of two classes.")
    rate, our_pass, plain = apart(product_rate).result, apart(_our_pass, run), apart(_plain, run)
    (seconds, done), stages = our_pass.result, plain.result
    times = {"ours, with activations": seconds} | {f"Captum, {ORDERS[k]}": stages[f"gradients {k}"] for k in ORDERS}
    print_table(
        f"The model pass with gradients on the CPU, on {np.count_nonzero(~results.texts.held_out):,} texts",
        ["by", "seconds", "× ours"],
        [[name, f"{spent:.1f}", f"{spent / seconds:.1f}"] for name, spent in times.items()],
    )
    print(f"\nOurs does {done / seconds / 1e9:.0f} GFLOPS: {done / seconds / rate:.0%} of {rate / 1e9:.0f}.")

    timings = {"ours": ours}
    for order, meaning in ORDERS.items():
        spent = stages["rest"] + stages[f"activations {order}"] + stages[f"gradients {order}"]
        timings[f"the plain pipeline, {meaning}"] = Timing(spent, 0)  # its process holds our run too
    for order, meaning in ORDERS.items() if interpreto else ():
        timings[f"Interpreto, {meaning}"] = _interpreto(results, interpreto or Path(), folder, order)
    print_table(
        f"The whole run, on {len(results.texts):,} texts",
        ["by", "seconds", "× ours", "peak memory"],
        [
            [k, f"{one.seconds:.0f}", f"{one.seconds / ours.seconds:.1f}", gigabytes(one.peak)]
            for k, one in timings.items()
        ],
    )
    print("\nOurs:", ", ".join(f"{stage.lower()} {spent:.1f} s" for stage, spent in ours.stages.items()), flush=True)
