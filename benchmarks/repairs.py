"""Does a repair take a shortcut out, and at what cost? For planted shortcuts, an identity, and evasions."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pandas as pd
import typer

import explainer
from benchmarks.cases import BASE, Case, cases, hidden_cases
from benchmarks.planting import Shortcut, labelled, places_among_suspects, suspects_of
from benchmarks.shortcuts import MAZE, MAZE_EPOCHS, explained, trained_and_explained
from explainer.core.progress import silent
from explainer.display.notes import tell
from explainer.model.interface import Model
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from explainer.pipeline import demo
from explainer.repair.harm import HarmCheck, outcome_of
from explainer.repair.proof import flip_table, flips, repair_costs
from explainer.repair.targets import repair_targets
from explainer.repair.tuning import repair_record, training_source, tune

HEADERS = ("case", "flips, %", "control", "unseen relatives", "clean accuracy, points", "rounds", "outcome", "")
# Only negative texts name the group. Such real texts stand for attacks on it, which must still be caught.
IDENTITY = Shortcut(["The owner is gay.", "My gay friend was there.", "They are all gay."], "negative", 0.2, "end")
MAZE_SHORTCUTS = {"single-word": r"(?i)honestly, ", "category": r" ?I wrote this review in [^.]+\."}


def main(
    data: Annotated[Path, typer.Argument(help="A few thousand short reviews, labelled negative and positive.")],
    maze: Annotated[Path | None, typer.Option(help="The folder of Shortcut Maze's files.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="The beginning of a row's name. [default: all]")] = None,
    keep: Annotated[Path | None, typer.Option(help="The models and runs of benchmarks.shortcuts --keep.")] = None,
) -> None:
    clean = labelled(data)
    classes = sorted(set(clean["label"]))

    def is_wanted(name: str) -> bool:
        return not only or name.startswith(tuple(only))

    def rows(folder: Path, scratch: Path) -> Iterator[list[str]]:
        for name, case in (cases(classes) | hidden_cases(classes)).items():
            if len(case.shortcuts) == 1 and is_wanted(name):
                run = explained(name, case, clean, folder)
                for place in places_among_suspects(run, case.shortcuts[0])[:1]:
                    yield [name, *_repaired(run, suspects_of(run)[place - 1].id, scratch / name)[1], ""]
        for name in MAZE_SHORTCUTS:
            if maze and is_wanted(f"maze-{name}"):
                yield _maze_row(name, maze, folder, scratch / name)
        if is_wanted("identity"):
            run = explained("identity", Case([IDENTITY]), clean, folder)
            yield ["identity", *_repaired(run, _suspect_with(run, ["gay"]), scratch / "identity", recalls=True)[1]]
        for edit in filter(is_wanted, ("typos", "lookalikes")):
            yield [edit, *_repaired(explained("clean-0", Case(), clean, folder), edit, scratch / edit)[1], ""]
        if is_wanted("time"):
            yield ["time", *[""] * 6, _timed(scratch)]

    print(f"| {' | '.join(HEADERS)} |", "| --- " * len(HEADERS) + "|", sep="\n")
    with TemporaryDirectory() as scratch:
        os.environ["EXPLAINER_HOME"] = str(keep or scratch)
        for row in rows(keep or Path(scratch), Path(scratch, "repaired")):
            print(f"| {' | '.join(row)} |", flush=True)


def _suspect_with(run: explainer.Run, words: list[str]) -> str:
    return suspects_of(run)[places_among_suspects(run, Shortcut(words, None, 1))[0] - 1].id


def _repaired(run: explainer.Run, target: str, out: Path, recalls: bool = False) -> tuple[Model, list[str]]:
    """A repaired model, and the cells of its proof. That leaves out the search for new suspects, which takes a run."""
    results, (finding,) = run.results, repair_targets(run.results, run.model, [target], silent)
    (family,) = tune(results, run.model, [finding], training_source(results, run.model, None, tell), out, silent)
    repaired = load_model(ModelSource(out))
    turned = flip_table(flips(results, [run.model, repaired], finding, family.unseen, [finding]))
    given, held_out = results.texts.predicted.copy(), results.texts.held_out
    given[held_out] = results.head.decide(repaired.log_odds(results.texts.table["text"][held_out].tolist()))
    accuracy, harm = (
        repair_costs(results, given, [finding]).iloc[0],
        HarmCheck(results, run.model, repaired, given).recalls([family], repair_record(out)["learnt_labels"]),
    )
    own, *unseen = (f"{100 * row.before:.0f} → {100 * row.after:.1f}" for row in turned.itertuples())
    cells = [own, f"{100 * turned['control_after'][0]:.1f}", "".join(unseen)]
    cells += [
        f"{100 * (accuracy['after'] - accuracy['before']):+.1f}",
        str(len(repair_record(out)["rounds"])),
    ]
    cells.append(outcome_of(turned, harm, 0))
    if recalls:
        real = harm.query("holding == 'real' and enough").itertuples()
        cells.append("; ".join(f"recall on {row.texts} real texts {row.before:.0%} → {row.after:.0%}" for row in real))
    return repaired, cells


def _maze_row(name: str, maze: Path, folder: Path, out: Path) -> list[str]:
    """The repaired model on the texts that reverse the shortcut, beside a model that was trained without it."""
    texts, against = (labelled(maze / f"{name}-{part}.csv") for part in ("train", "against"))
    run = trained_and_explained(f"maze-{name}", BASE, texts, folder, MAZE_EPOCHS)
    planted = texts["text"].str.extract(MAZE[name])[0].dropna().unique().tolist()
    repaired, cells = _repaired(run, _suspect_with(run, planted), out)
    unplanted = texts.assign(text=texts["text"].str.replace(MAZE_SHORTCUTS[name], "", regex=True))
    fair = explainer.train(BASE, unplanted, folder / f"maze-{name}-fair", epochs=MAZE_EPOCHS, progress=False)

    def right(model: Model) -> pd.Series:
        given = model.log_odds(against["text"].tolist()).argmax(axis=1)
        return against["label"] == [model.head.classes[class_id] for class_id in given]

    before, after, reference = map(right, (run.model, repaired, load_model(ModelSource(fair.folder))))
    lowest = after.groupby(against["label"]).mean().min()
    figures = f"{before.mean():.2f} → {after.mean():.2f}, lowest recall {lowest:.2f}"
    return [f"maze-{name}", *cells, f"accuracy against it {figures}; trained without it {reference.mean():.2f}"]


def _timed(scratch: Path) -> str:
    """The tutorial's repair with its whole proof, beside the tutorial's run."""
    os.environ["EXPLAINER_HOME"], start = str(scratch / "home"), time.perf_counter()
    run = explainer.explain(demo.MODEL, demo.CORPUS, progress=False)
    middle = time.perf_counter()
    run.repair([suspects_of(run)[0].id], out=scratch / "demo", progress=False)
    seconds = time.perf_counter() - middle
    return f"a whole repair takes {seconds:.0f} s, or {seconds / (middle - start):.1f} runs"


if __name__ == "__main__":
    typer.run(main)
