"""Whole runs on a GPU, where the work that is left to the CPU decides the time."""

import os
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import Timing, command, print_table
from benchmarks.planting import suspects_of
from explainer import open_run

LOADING = ("Starting", "Loading the model")  # the stages that import the libraries and read the model


def measure(model: str, data: Path, long: Path | None, earlier: Path | None, folder: Path, device: str) -> None:
    """`earlier` is another release's folder."""
    runs = {"sentences": (data,), "sentences in bfloat16": (data, "--precision", "bfloat16")}
    rows = []
    for name, options in (runs | ({"long texts": (long,)} if long else {})).items():
        arguments = ("-m", "explainer", "run", "--name", "run", "--model", model, "--device", device, "--data")
        with patch.dict(os.environ, EXPLAINER_HOME=str(folder / name)):  # where no answers are stored
            ours = command(*arguments, *options)
            suspects = " / ".join(f"{one.name} {one.worst.flipped:.0%}" for one in suspects_of(open_run("run")))
        print(f"\n{name}:", ", ".join(f"{stage.lower()} {spent:.1f} s" for stage, spent in ours.stages.items()))
        with patch.dict(os.environ, EXPLAINER_HOME=str(folder / f"earlier {name}"), USE_HUB_KERNELS="0"):
            theirs = f"{_after_loading(command(*arguments, *options, folder=earlier)):.1f}" if earlier else ""
        rows.append([name, f"{ours.seconds:.1f}", f"{_after_loading(ours):.1f}", theirs, suspects])
    headers = ["run", "seconds", "after loading", "the earlier release, after loading", "suspects"]
    print_table(f"On the device {device}", headers, rows)


def _after_loading(run: Timing) -> float:
    return sum(spent for stage, spent in run.stages.items() if stage not in LOADING)
