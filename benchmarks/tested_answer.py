"""What a tested answer costs: findings, the first suspects, verdicts and reading, beside Giskard."""

import os
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import pandas as pd

from benchmarks.harness import Timing, apart, command, gigabytes, print_table, product_rate
from benchmarks.whole_run import make_run, operations
from explainer import open_run
from explainer.pipeline.first_look import STAGE
from explainer.texts.edits import Edit

LARGE_BYTES = 186_000_000
EDITED_TEXTS = 512


def measure(
    model: str, data: Path, giskard: Path | None, earlier: Path | None, folder: Path, *options: object
) -> Timing:
    """Returns the default run's timing. `giskard` is the Python that has it, and `earlier` another release's folder."""
    ours = make_run(model, data, "findings", *options, findings=True)
    timings = {"a run with the defaults": ours, "until its first suspects": _until_first_suspects(ours)}
    if giskard:  # without a network, since it checks for updates and reports to its makers
        script = Path(__file__).with_name("giskard_run.py")
        timings["Giskard's scan"] = command("-rn", giskard, "-P", script, model, data, python="unshare")
    if earlier:
        with patch.dict(os.environ, EXPLAINER_HOME=str(folder / "earlier")):
            named = ("--model", model, "--data", data)
            timings["the earlier release's run"] = command("-m", "explainer", "run", *named, folder=earlier)
    verify = ("verify", "findings", "--top", 10, *options)
    timings["`verify --top 10`, the first time"] = command("-m", "explainer", *verify)
    large, table = folder / "large.csv", pd.read_csv(data)
    pd.concat([table] * (LARGE_BYTES // data.stat().st_size)).to_csv(large, index=False)
    timings[f"reading {large.stat().st_size / 1e6:.0f} MB"] = command("-m", "explainer", "inspect", large)
    rows = (
        [name, f"{timing.seconds:.1f}", f"{timing.seconds / ours.seconds:.2f}", gigabytes(timing.peak)]
        for name, timing in timings.items()
    )
    print_table("A tested answer", ["work", "seconds", "× the run", "peak memory"], rows)
    if giskard:
        print("", *(line for line in timings["Giskard's scan"].result.splitlines() if "found:" in line), sep="\n")
    print("\nThe run:", ", ".join(f"{stage.lower()} {spent:.1f} s" for stage, spent in ours.stages.items()))
    print(f"\nEdited texts pass at {apart(_edited_rate).result:.0%} of the machine's rate of products.", flush=True)
    return ours


def _until_first_suspects(run: Timing) -> Timing:
    stages = list(run.stages)
    return Timing(sum(run.stages[stage] for stage in stages[: stages.index(STAGE) + 1]), 0) if STAGE in stages else run


def _edited_rate() -> float:
    run = open_run("findings", device="cpu")
    stored = run.results.extras.all_answers()
    texts = [
        Edit.from_json(edit).apply(run.results.texts.read[at]) for at, edit, _ in stored[:: len(stored) // EDITED_TEXTS]
    ]
    run.model.log_odds(texts[:8])
    start = perf_counter()
    run.model.log_odds(texts)
    return operations(run.model.loaded, texts, run.model.layers) / (perf_counter() - start) / product_rate()
