"""What more texts, more layers, more classes and reduced precision do to a run."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Timing, command, gigabytes, print_table
from benchmarks.whole_run import make_run
from explainer import open_run
from explainer.evaluation.faithfulness import TOP
from explainer.runs.ranking import rank
from explainer.runs.siblings import FORMED, match
from explainer.texts.reading import read_table


def _side_by_side(title: str, timings: dict[str, Timing]) -> None:
    first, second = timings.values()
    stages = {stage: (first.stages.get(stage, 0), spent) for stage, spent in second.stages.items()}
    stages["In all"] = first.seconds, second.seconds
    rows = [[stage, f"{a:.1f} s", f"{b:.1f} s", f"{b / a:.1f}" if a else ""] for stage, (a, b) in stages.items()]
    rows.append(["Peak memory", gigabytes(first.peak), gigabytes(second.peak), f"{second.peak / first.peak:.1f}"])
    print_table(title, ["stage", *timings, "ratio"], rows)


def more_texts(model: str, data: Path, name: str, *options: object) -> None:
    """It leaves the run of all the texts under this name."""
    whole = make_run(model, data, name, "--max-texts", "all", *options)
    results = open_run(name).results
    tenth = make_run(model, data, f"{name}-tenth", "--max-texts", len(results.texts) // 10, *options)
    title = f"All {len(results.texts):,} texts, with {len(results.words):,} words, beside a tenth"
    _side_by_side(title, {"a tenth": tenth, "all": whole})


def with_findings(model: str, data: Path, without: Timing, *options: object) -> None:
    timings = {"without": without, "with": make_run(model, data, "findings", *options, findings=True)}
    _side_by_side("A run with its findings beside one without", timings)


def more_layers(model: str, data: Path, one: Timing, *options: object) -> None:
    _side_by_side(
        "Every layer beside one", {"one": one, "all": make_run(model, data, "all", "--layer", "all", *options)}
    )


def more_classes(model: str, data: Path, folder: Path, *options: object) -> None:
    """The same texts with their classes, and with those merged into two. Time needs no more than a token training."""
    table = read_table(data)
    classes, labels = sorted(table.label_counts), [own[0] for own in table.labels or ()]
    timings = {}
    for count in (2, len(classes)):
        path = folder / f"{count}-classes.csv"
        merged = [classes[classes.index(label) % count] for label in labels]
        pd.DataFrame({"text": table.texts, "label": merged}).to_csv(path, index=False)
        trained = ["--base", model, "--data", path, "--out", path.with_suffix(""), "--max-texts", max(3 * count, 50)]
        command("-m", "explainer", "train", *trained, "--epochs", 1)
        timings[f"{count} classes"] = make_run(str(path.with_suffix("")), path, path.stem, *options)
    _side_by_side(f"Many classes beside two, on {len(labels):,} texts", timings)


def less_precision(model: str, data: Path, run: str, full: Timing, *options: object) -> None:
    """Other activations give slightly other clusters, so concepts are matched by their occurrences."""
    from scipy.stats import spearmanr

    timing = make_run(model, data, "bfloat16", "--precision", "bfloat16", *options)
    ours, reduced = open_run(run).results, open_run("bfloat16").results
    rows = []
    for class_id in ours.concepts.class_ids:
        before, after = (rank(results, class_id).table["tcav"] for results in (ours, reduced))
        matches = {one: match(ours, one, reduced) for one in before.index}
        same = {one: found.concept_id for one, found in matches.items() if found.overlap >= FORMED}
        kept = sum(same.get(one) in after.index[:TOP] for one in before.index[:TOP])
        scores = before[list(same)].to_numpy(), after[list(same.values())].to_numpy()
        figures = f"{spearmanr(*scores).statistic:.3f}", f"{np.median(np.abs(np.subtract(*scores))):.4f}"
        rows.append([ours.classes[class_id], f"{len(same)} of {len(before)}", f"{kept} of {TOP}", *figures])
    headers = ["class", "concepts found again", "top ten kept", "ρ of their scores", "median change of a score"]
    print_table("bfloat16 beside float32", headers, rows)
    slower = timing.stages["Running the model"] / full.stages["Running the model"]
    changed = np.count_nonzero((ours.texts.predicted != reduced.texts.predicted).any(axis=1))
    print(f"\nThe model pass takes {slower:.1f} times as long, and {changed} predictions change.", flush=True)
