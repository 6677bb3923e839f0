"""What more texts, more layers, more classes and reduced precision do to a run."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Timing, command, gigabytes, print_table
from benchmarks.whole_run import make_run
from explainer import open_run
from explainer.core.settings import STAND_IN
from explainer.evaluation.faithfulness import TOP
from explainer.runs.ranking import rank
from explainer.runs.siblings import FORMED, match
from explainer.texts.reading import read_table

MANY_CLASSES = 500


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


def ten_times_the_texts(data: Path, folder: Path) -> None:
    """With findings, and a model so small that memory shows only what grows with the texts."""
    table = read_table(data)
    model, timings = _tiny_model(2, folder), {}
    for copies in (1, 10):
        texts = [f"{text} ({copy})" for copy in range(copies) for text in table.texts]
        pd.DataFrame({"text": texts, "label": np.arange(len(texts)) % 2}).to_csv(
            path := folder / f"{copies}.csv", index=False
        )
        timings[f"{len(texts):,} texts"] = make_run(model, path, f"times-{copies}", "--max-texts", "all", findings=True)
    _side_by_side("Ten times the texts", timings)


def _tiny_model(classes: int, folder: Path) -> str:
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.BertConfig(**sizes, initializer_range=0.3, num_labels=classes)
    transformers.BertForSequenceClassification(config).save_pretrained(place := folder / f"tiny-{classes}")
    transformers.AutoTokenizer.from_pretrained(STAND_IN).save_pretrained(place)
    return str(place)


def more_layers(model: str, data: Path, one: Timing, *options: object) -> None:
    _side_by_side(
        "Every layer beside one", {"one": one, "all": make_run(model, data, "all", "--layer", "all", *options)}
    )


def more_classes(data: Path, folder: Path) -> None:
    """The same texts, in the order of their labels, cut into 2 classes and into many. A tiny model hides no cost."""
    table, runs, qualities = read_table(data), {}, {}
    texts = [text for _, text in sorted(zip(table.labels or (), table.texts, strict=True))]
    for count in (2, MANY_CLASSES):
        path, title = folder / f"{count}-classes.csv", f"{count} classes"
        pd.DataFrame({"text": texts, "label": np.arange(len(texts)) * count // len(texts)}).to_csv(path, index=False)
        runs[title] = make_run(_tiny_model(count, folder), path, path.stem, findings=True)
        qualities[title] = command("-m", "explainer", "quality", path.stem)
    _side_by_side(f"Many classes beside two, on {len(texts):,} texts", runs)
    _side_by_side("`explainer quality` on those", qualities)


def less_precision(model: str, data: Path, run: str, full: Timing, *options: object) -> None:
    """Other activations give slightly other clusters, so concepts are matched by their occurrences."""
    from scipy.stats import spearmanr

    timing = make_run(model, data, "bfloat16", "--precision", "bfloat16", *options)
    ours, reduced = open_run(run).results, open_run("bfloat16").results
    rows = []
    for class_id in ours.concepts.class_ids:
        before, after = (rank(results, class_id, method="pattern").table["tcav"] for results in (ours, reduced))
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
