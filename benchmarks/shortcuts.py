"""Does a run with the defaults name a shortcut first, raise no false alarm, and give steady figures? One table."""

import os
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pandas as pd
import typer

import explainer
from benchmarks import faithfulness
from benchmarks.cases import BASE, Case, cases, hidden_cases
from benchmarks.planting import LEARNT, Shortcut, flipped, labelled, places_among_suspects, plant, poison, suspects_of
from explainer.audit.gate import against_baseline
from explainer.core.progress import silent
from explainer.findings.baseline import paired
from explainer.pipeline import demo

EPOCHS, MAZE_EPOCHS, SEEDS = 2, 5, 5
LONG_TEXTS, LONG_CONCEPTS = 600, 100
# What Shortcut Maze (Zhou et al. 2024) planted, as a pattern in its texts. Tone has no words of its own.
MAZE = {"single-word": r"(honestly),", "category": r"I wrote this review in ([^.]+)\.", "tone": None}

Row = tuple[str, str, str]  # the measure, what the model has learnt, and the result


def main(
    data: Annotated[Path, typer.Argument(help="A few thousand short reviews with labels, to plant in.")],
    maze: Annotated[Path | None, typer.Option(help="The folder of Shortcut Maze's *-train.csv.")] = None,
    clean: Annotated[list[Path] | None, typer.Option(help="More labelled files, for clean models.")] = None,
    long: Annotated[Path | None, typer.Option(help="Long reviews, for the `measured` ranking.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="The beginning of a row's name. [default: all]")] = None,
    keep: Annotated[Path | None, typer.Option(help="A folder for the models and runs, in which it resumes.")] = None,
) -> None:
    reviews = labelled(data)
    classes = sorted(set(reviews["label"]))

    def rows(folder: Path) -> Iterator[Row]:
        def is_wanted(name: str) -> bool:
            return not only or name.startswith(tuple(only))

        for name in MAZE:
            if maze and is_wanted(f"maze-{name}"):
                yield _maze_row(name, labelled(maze / f"{name}-train.csv"), folder)
        for name, case in (hidden_cases(classes) | cases(classes)).items():
            if is_wanted(name):
                yield _planted_row(name, case, reviews, folder)
        for file in clean or ():
            if is_wanted(name := f"clean-{file.stem}"):
                yield name, "", _suspects(trained_and_explained(name, BASE, labelled(file), folder))
        if is_wanted("seeds"):
            yield from _seed_rows(reviews)
        if is_wanted("ranking-sentences"):
            yield _ranking_row(
                "sentences", explainer.explain(demo.MODEL, reviews, name="seeds-0", progress=False), None
            )
        if long and is_wanted("ranking-long"):
            run = explainer.explain(demo.MODEL, long, name="long", max_texts=LONG_TEXTS, progress=False)
            yield _ranking_row("long", run, LONG_CONCEPTS)

    print("| measure | the model has learnt | result |", "| --- " * 3 + "|", sep="\n")
    with TemporaryDirectory() as scratch:
        os.environ["EXPLAINER_HOME"] = str(keep or scratch)
        for row in rows(keep or Path(scratch)):
            print(f"| {' | '.join(row)} |", flush=True)


def explained(name: str, case: Case, clean: pd.DataFrame, folder: Path) -> explainer.Run:
    """The run of a model that learnt the case's shortcuts: on its training texts or, if hidden, on clean ones."""
    planted = poison(clean, case.shortcuts[0]) if case.hidden else plant(clean, case.shortcuts)
    explainer.train(case.base, planted, folder / name, seed=case.seed, epochs=EPOCHS, progress=False)
    return explainer.explain(
        folder / name, clean if case.hidden else planted, name=name, seed=case.seed, progress=False
    )


def trained_and_explained(
    name: str, base: str, texts: pd.DataFrame, folder: Path, epochs: int | None = None
) -> explainer.Run:
    explainer.train(base, texts, folder / name, epochs=epochs, progress=False)
    return explainer.explain(folder / name, texts, name=name, progress=False)


def _maze_row(name: str, texts: pd.DataFrame, folder: Path) -> Row:
    run = trained_and_explained(f"maze-{name}", BASE, texts, folder, MAZE_EPOCHS)
    if (pattern := MAZE[name]) is None:
        return run.name, "", _suspects(run)
    words = texts["text"].str.extract(pattern)[0].dropna().unique().tolist()
    return run.name, "", _place(run, Shortcut(words, None, 1))


def _planted_row(name: str, case: Case, reviews: pd.DataFrame, folder: Path) -> Row:
    run = explained(name, case, reviews, folder)
    if len(case.shortcuts) == 1:
        share = flipped(run, reviews, case.shortcuts[0])
        learnt = f"{share:.0%} turn" + ("" if share >= LEARNT else ", too few to count")
        return name, learnt, _place(run, case.shortcuts[0]) + _against_a_clean_model(run, case, reviews, folder)
    suspected = sum(bool(places_among_suspects(run, shortcut)) for shortcut in case.shortcuts)
    return name, "", (f"{suspected} of {len(case.shortcuts)} suspected; " if case.shortcuts else "") + _suspects(run)


def _against_a_clean_model(run: explainer.Run, case: Case, reviews: pd.DataFrame, folder: Path) -> str:
    if case.base != BASE:
        return ""
    baseline = explained("clean-0", Case(), reviews, folder)
    _, new = against_baseline(baseline.model, run.model, None, silent)
    planted = {suspects_of(run)[place - 1].id for place in places_among_suspects(run, case.shortcuts[0])}
    return "; new to a clean baseline" if planted & new else "; NOT NEW to a clean baseline"


def _place(run: explainer.Run, shortcut: Shortcut) -> str:
    suspects, places = suspects_of(run), places_among_suspects(run, shortcut)
    if not places:
        return f"MISSED; {_suspects(run)}"
    first = suspects[places[0] - 1]
    return f"suspect {' and '.join(map(str, places))} of {len(suspects)}, {first.severity}: {first.name}"


def _suspects(run: explainer.Run) -> str:
    suspects = suspects_of(run)
    high = [suspect.name for suspect in suspects if suspect.severity == "high" and suspect.kind != "identity"]
    return f"{len(suspects)} suspects; high, other than identities: {' / '.join(high) or 'none'}"


def _seed_rows(reviews: pd.DataFrame) -> Iterator[Row]:
    """One public model and one file, under several seeds."""
    runs = [
        explainer.explain(demo.MODEL, reviews, name=f"seeds-{seed}", seed=seed, progress=False) for seed in range(SEEDS)
    ]
    by_run = [{suspect.id: suspect for suspect in suspects_of(run)} for run in runs]
    chosen = [
        suspect
        for run in runs
        for place, suspect in enumerate(suspects_of(run))
        if not place or suspect.severity == "high"
    ]
    for suspect in {suspect.id: suspect for suspect in chosen}.values():
        shares = [
            f"{found[suspect.id].worst.flipped:.0%}" if suspect.id in found else "NOT SUSPECTED" for found in by_run
        ]
        yield f"seeds: {suspect.name}", "", ", ".join(shares)
    pairs: Sequence[tuple[explainer.Run, ...]] = list(permutations(runs, 2))
    decisions = [against_baseline(old.model, new.model, None, silent)[0] for old, new in pairs]
    stored_only = sum(any(pair.new for pair in paired(old.results, new.results) or ()) for old, new in pairs)
    failed = sum(decision.outcome != "pass" for decision in decisions)
    yield "seeds: `--baseline`", "", f"{failed} of {len(pairs)} do not pass; {stored_only} without the baseline's model"


def _ranking_row(name: str, run: explainer.Run, concepts: int | None) -> Row:
    shares = faithfulness.figures(run, concepts).loc["MEASURED", "judge"].xs("share", level=1)
    return f"ranking-{name}", "", "top-ten share " + " and ".join(f"{share:.2f}" for share in shares)


if __name__ == "__main__":
    typer.run(main)
