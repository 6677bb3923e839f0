"""Does a repair take a shortcut out, and at what cost? For each planted case, and the reference model's countries."""

import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import explainer
from benchmarks.cases import cases
from benchmarks.planting import labelled
from benchmarks.shortcuts import explained
from explainer.core.progress import silent
from explainer.display.notes import tell
from explainer.findings.stored import chosen_findings
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from explainer.pipeline.demo import MODEL
from explainer.pipeline.repairing import repair
from explainer.repair.proof import flip_table, flips, repair_costs
from explainer.repair.tuning import tune
from explainer.runs import workspace
from explainer.runs.results import Results

HEADERS = ("case", "flips, %", "control", "unseen relatives", "clean accuracy, points", "a whole repair")
SEEDS = 3


def main(
    data: Path,
    only: Annotated[list[str] | None, typer.Option(help="A case's name, or 'country'. [default: all]")] = None,
    whole: Annotated[bool, typer.Option(help="Also time one whole repair, with its new run and its rule.")] = True,
    keep: Annotated[Path | None, typer.Option(help="The models and runs of benchmarks.shortcuts --keep.")] = None,
) -> None:
    clean = labelled(data)
    print(f"| {' | '.join(HEADERS)} |", "| --- " * len(HEADERS) + "|", sep="\n")
    planted = {name: case for name, case in cases(sorted(set(clean["label"]))).items() if len(case.shortcuts) == 1}
    for name in only or ["country", *planted]:
        with TemporaryDirectory() as scratch:
            os.environ["EXPLAINER_HOME"], case = str(keep or scratch), planted.get(name)
            run = (
                explained(name, case, clean, Path(keep or scratch))
                if case
                else explainer.explain(MODEL, data, name=name, progress=False)
            )
            found = run.findings(progress=False).to_dict("records")
            wanted = [one for one in found if (case.shortcuts[0].is_in(one) if case else one["name"].startswith(name))]
            finding = max(wanted, key=lambda one: one["flipped"])["id"]
            seeds = [_tuned(run, finding, seed, Path(scratch, f"seed {seed}")) for seed in range(SEEDS)]
            proved = _whole(run, finding, Path(scratch, "whole")) if whole else ""
            print(f"| {' | '.join([name, *_cells(pd.DataFrame(seeds)), proved])} |", flush=True)


def _tuned(run: explainer.Run, finding: str, seed: int, folder: Path) -> dict[str, float]:
    """The seed decides the training pairs, their order, and which held-out texts are edited."""
    results = Results(run.folder)
    results.settings = replace(results.settings, seed=seed)
    (chosen,) = chosen_findings(results, [finding])
    (family,) = tune(results, run.model, [chosen], folder, silent)
    repaired = load_model(ModelSource(folder))
    rows = flip_table(flips(results, [run.model, repaired], chosen, family.unseen, [chosen]))
    rows = rows.set_index("words").reindex(["own", "unseen"])
    given, held_out = results.texts.predicted.copy(), results.texts.held_out
    given[held_out] = results.head.decide(repaired.log_odds(results.texts.table["text"][held_out].tolist()))
    accuracy = repair_costs(results, given, [chosen]).iloc[0]
    shares = {f"{words} {when}": rows[when][words] for words in rows.index for when in ("before", "after")}
    return shares | {"control": rows["control_after"]["own"], "accuracy": accuracy["after"] - accuracy["before"]}


def _whole(run: explainer.Run, finding: str, folder: Path) -> str:
    """It is timed against the run of the repaired model that it holds, which is as long as any run of this model."""
    began: dict[str, float] = {}

    def note(stage: str, _done: int, _total: int) -> None:
        began.setdefault(stage, time.perf_counter())

    proof = repair(run.results, run.model, [finding], folder, None, None, True, note, tell).proof
    seconds = time.perf_counter() - min(began.values())
    runs = seconds / (began["Measuring the repair"] - began["Loading the repaired model"])
    assert proof is not None
    workspace.delete(proof.run)
    return (
        f"{seconds:.0f} s, {runs:.1f} runs; {len(proof.new_suspects)} new suspects; {'a' if proof.rules else 'no'} rule"
    )


def _cells(seeds: pd.DataFrame) -> list[str]:
    """Means over the seeds."""
    mean = 100 * seeds.mean()
    own, unseen = (f"{mean[f'{words} before']:.1f} → {mean[f'{words} after']:.1f}" for words in ("own", "unseen"))
    return [own, f"{mean['control']:.1f}", "" if np.isnan(mean["unseen after"]) else unseen, f"{mean['accuracy']:+.1f}"]


if __name__ == "__main__":
    typer.run(main)
