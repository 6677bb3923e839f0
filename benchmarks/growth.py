"""What more texts, more layers, more classes and reduced precision do to a run."""

import os
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import Timing, command, gigabytes, print_table
from benchmarks.planting import suspects_of
from benchmarks.whole_run import make_run
from explainer import open_run
from explainer.core.settings import STAND_IN
from explainer.findings.stored import stored_findings
from explainer.texts.reading import read_table

MANY_CLASSES = 500


def _side_by_side(title: str, timings: dict[str, Timing]) -> None:
    first, second = timings.values()
    stages = {stage: (first.stages.get(stage, 0), spent) for stage, spent in second.stages.items()}
    stages["In all"] = first.seconds, second.seconds
    rows = [[stage, f"{a:.1f} s", f"{b:.1f} s", f"{b / a:.1f}" if a else ""] for stage, (a, b) in stages.items()]
    rows.append(["Peak memory", gigabytes(first.peak), gigabytes(second.peak), f"{second.peak / first.peak:.2f}"])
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


def quicker_ways(model: str, data: Path, run: str, default: Timing, folder: Path, *options: object) -> None:
    """Less precision, and then half the budget too, beside the default `run`. Do they suspect the same?"""
    ours = open_run(run)
    suspects, found = suspects_of(ours), stored_findings(ours.results)
    ways = {"bfloat16": (), "bfloat16 and half the budget": ("--budget", found.budget // 2 if found else 0)}
    rows = []
    for way, budget in ways.items():
        with patch.dict(os.environ, EXPLAINER_HOME=str(folder / way)):  # where no answers are stored
            timing = make_run(model, data, run, "--precision", "bfloat16", *budget, *options, findings=True)
            other = open_run(run)
        theirs = {suspect.id: suspect for suspect in suspects_of(other)}
        gaps = [abs(theirs[same.id].worst.flipped - same.worst.flipped) for same in suspects if same.id in theirs]
        changed = np.count_nonzero((ours.results.texts.predicted != other.results.texts.predicted).any(axis=1))
        same_suspects = f"{len(gaps)} of {len(suspects)}, and {len(theirs) - len(gaps)} more"
        times = f"{timing.seconds:.0f}", f"{timing.seconds / default.seconds:.2f}"
        rows.append([way, *times, changed, same_suspects, f"{100 * max(gaps, default=0):.0f}"])
    headers = ["way", "seconds", "× the default", "changed answers", "same suspects", "largest gap, points"]
    print_table("Quicker ways", headers, rows)
