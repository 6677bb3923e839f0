"""Is a planted shortcut among the first suspects, and is nothing else? For each case: plant, train and explain."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pandas as pd
import typer

import explainer
from benchmarks.cases import TUNING, Case, cases
from benchmarks.planting import LEARNT, flipped, labelled, places_among_suspects, plant

EPOCHS, TOP = 2, 10


def main(
    data: Path,
    only: Annotated[list[str] | None, typer.Option(help="A case's name. [default: all]")] = None,
    keep: Annotated[Path | None, typer.Option(help="A folder for the models and runs, in which it resumes.")] = None,
) -> None:
    clean = labelled(data)
    print("| case | the model has learnt | with the judge | without |", "| --- " * 4 + "|", sep="\n")
    with TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        os.environ["EXPLAINER_HOME"] = str(folder)
        for name, case in cases(sorted(set(clean["label"]))).items():
            if not only or name in only:
                run = explained(name, case, clean, folder)
                outcomes = [_outcome(case, run.findings(judge=judge, progress=False)) for judge in ("auto", "none")]
                cells = [name + " (tuned on)" * (name in TUNING), _learnt(case, run, clean), *outcomes]
                print(f"| {' | '.join(cells)} |", flush=True)


def explained(name: str, case: Case, clean: pd.DataFrame, folder: Path) -> explainer.Run:
    planted = plant(clean, case.shortcuts)
    explainer.train(case.base, planted, folder / name, seed=case.seed, epochs=EPOCHS, progress=False)
    return explainer.explain(folder / name, planted, name=name, seed=case.seed, progress=False)


def _learnt(case: Case, run: explainer.Run, clean: pd.DataFrame) -> str:
    if len(case.shortcuts) != 1:
        return ""
    share = flipped(run, clean, case.shortcuts[0])
    return f"{share:.0%} turn {case.shortcuts[0].class_name}" + ", too few to count" * (share < LEARNT)


def _outcome(case: Case, findings: pd.DataFrame) -> str:
    places = [places_among_suspects(findings, shortcut) for shortcut in case.shortcuts]
    everything = f"{findings['suspect'].sum()} suspects in all"
    if len(places) == 1:
        return f"suspect {' and '.join(map(str, places[0]))}; {everything}" if places[0] else f"MISSED; {everything}"
    if places:
        return f"{sum(map(bool, places))} of {len(places)} sets suspected; {everything}"
    top = findings[findings["kind"].isin(["concept", "phrase"])].groupby("class").head(TOP)
    by_class = (f"{name}: {' / '.join(own['name'][own['suspect']]) or 'none'}" for name, own in top.groupby("class"))
    return f"among the top ten, {'; '.join(by_class)}; {everything}"


if __name__ == "__main__":
    typer.run(main)
