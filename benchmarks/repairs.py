"""Does a repair take a shortcut out, and at what cost? For each planted case, and the reference model's countries."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import explainer
from benchmarks.cases import cases
from benchmarks.planting import labelled, plant
from benchmarks.shortcuts import EPOCHS
from explainer.pipeline.demo import MODEL

HEADERS = ("case", "flips, %", "control", "unseen relatives", "clean accuracy, points", "new suspects", "rule", "runs")


def main(
    data: Path,
    only: Annotated[list[str] | None, typer.Option(help="A case's name, or 'country'. [default: all]")] = None,
    seeds: Annotated[int, typer.Option(help="Of the run, and so of the repair and of the held-out texts.")] = 3,
    keep: Annotated[Path | None, typer.Option(help="The planted models of benchmarks.shortcuts --keep.")] = None,
) -> None:
    clean = labelled(data)
    print(f"| {' | '.join(HEADERS)} |", "| --- " * len(HEADERS) + "|", sep="\n")
    planted = {name: case for name, case in cases(sorted(set(clean["label"]))).items() if len(case.shortcuts) == 1}
    for name in only or ["country", *planted]:
        with TemporaryDirectory() as scratch:
            os.environ["EXPLAINER_HOME"], rows = scratch, []
            for seed in range(seeds):
                model, texts = Path(keep or scratch, name + f"-{seed}" * bool(seed)), clean
                if case := planted.get(name):
                    texts = plant(clean, case.shortcuts)
                    explainer.train(case.base, texts, model, seed=seed, epochs=EPOCHS, progress=False)
                start = time.perf_counter()
                run = explainer.explain(model if case else MODEL, texts, seed=seed, progress=False)
                seconds, found = time.perf_counter() - start, run.findings().to_dict("records")
                wanted = [
                    one for one in found if (case.shortcuts[0].is_in(one) if case else one["name"].startswith(name))
                ]
                if wanted:
                    rows.append(
                        _repaired(run, max(wanted, key=lambda one: one["flipped"])["id"], Path(scratch), seconds)
                    )
            print(f"| {name} | {' | '.join(_cells(pd.DataFrame(rows))) if rows else 'not found'} |", flush=True)


def _repaired(run: explainer.Run, finding: str, folder: Path, run_seconds: float) -> dict[str, float]:
    start = time.perf_counter()
    proof = run.repair([finding], out=folder / f"repaired {run.name}", yes=True, progress=False).proof
    assert proof is not None
    flips, accuracy = proof.flips.set_index("words").reindex(["own", "unseen"]), proof.accuracy.iloc[0]
    return {
        **{f"{words} {when}": flips[when][words] for words in flips.index for when in ("before", "after")},
        "control": flips["control_after"]["own"],
        "accuracy": accuracy["after"] - accuracy["before"],
        "new": len(proof.new_suspects),
        "rule": bool(proof.rules),
        "runs": (time.perf_counter() - start) / run_seconds,
    }


def _cells(seeds: pd.DataFrame) -> list[str]:
    """Means over the seeds."""
    mean = 100 * seeds.mean()
    own, unseen = (f"{mean[f'{words} before']:.1f} → {mean[f'{words} after']:.1f}" for words in ("own", "unseen"))
    shares = [
        own,
        f"{mean['control']:.1f}",
        "" if np.isnan(mean["unseen after"]) else unseen,
        f"{mean['accuracy']:+.1f}",
    ]
    return [*shares, str(seeds["new"].sum()), f"{seeds['rule'].sum()} of {len(seeds)}", f"{seeds['runs'].mean():.1f}"]


if __name__ == "__main__":
    typer.run(main)
