"""How long does everything else take? `python -m benchmarks.breadth RUN…` times functions, commands and pages.

Each is timed once, on a fresh copy of a run that has findings. Whatever makes a new run or model, as `recut` and
`repair` do, is left out.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Annotated, Any

import pandas as pd
import typer
from playwright.sync_api import sync_playwright

import explainer
from benchmarks.harness import command, print_table
from benchmarks.responses import QUIET, serving
from explainer.texts.pairs import halves
from tests.chromium import installed_chromium

PAGES = "concepts findings runs experiments repair check text errors suspicion gallery map quality compare report"
WORDS, APPENDED = ["red", "blue"], "Sent from my phone"

Work = dict[str, Callable[[], object]]


def main(
    runs: Annotated[list[str], typer.Argument(help="Names or folders.")],
    through: Annotated[str, typer.Option(help="Some of the ways.")] = "python,commands,pages",
) -> None:
    folders = [explainer.open_run(run).folder for run in runs]
    for way in through.split(","):
        seconds = {}
        for folder in folders:
            with _copied(folder) as run:
                seconds[run.name] = {"python": _calls, "commands": _commands, "pages": _pages}[way](run)
        table = pd.DataFrame(seconds)
        print_table(f"Seconds through {way}", ["", *table], table.itertuples())


@contextmanager
def _copied(folder: Path) -> Iterator[explainer.Run]:
    """A copy of a run in a workspace of its own."""
    with TemporaryDirectory() as home:
        os.environ["EXPLAINER_HOME"] = home
        yield explainer.open_run(shutil.copytree(folder, Path(home, "runs", folder.name)))


def _timed(work: Work) -> dict[str, str]:
    seconds = {}
    for name, call in work.items():
        start = perf_counter()
        try:
            call()
            seconds[name] = f"{perf_counter() - start:.1f}"
        except (explainer.ExplainerError, SystemExit):
            seconds[name] = "refused"
    return seconds


def _subjects(run: explainer.Run) -> tuple[str, str, str, tuple[str, ...]]:
    """The class and id of the finding that turns most texts, that class's top concept, and a text's sides."""
    finding = run.findings(progress=False).sort_values("flipped").iloc[-1]
    text = run.results.texts.read[0]
    sides = halves(text) if run.results.task.pairs else (text,)
    return finding["class"], finding["id"], run.concepts(finding["class"])["id"].iloc[0], sides


def _calls(run: explainer.Run) -> dict[str, str]:
    class_name, finding, concept, sides = _subjects(run)
    run, quiet = explainer.open_run(run.folder), dict[str, Any](progress=False)
    calls: Work = {
        "findings": partial(run.findings, **quiet),
        "overview": run.overview,
        "concepts": partial(run.concepts, class_name),
        "occurrences": partial(run.occurrences, concept),
        "gradients": partial(run.gradients, class_name),
        "plot": partial(run.plot, "findings"),
        "report": partial(run.report, run.folder.parent / "report.html"),
        "explain_text, and loading": partial(run.explain_text, sides[0], pair=(*sides, None)[1]),
        "errors": partial(run.errors, **quiet),
        "what_if": partial(run.what_if, {"append": APPENDED}, **quiet),
        "verify": partial(run.verify, class_name, top=10, **quiet),
        "ablate": partial(run.ablate, class_name, **quiet),
        "inject": partial(run.inject, class_name, **quiet),
        "add_concept": partial(run.add_concept, "colours", words=WORDS, **quiet),
        "word_effects": partial(run.word_effects, "colours", class_name, **quiet),
        "trace": partial(run.trace, finding, **quiet),
        "erase": partial(run.erase, [concept], **quiet),
        "compare": partial(explainer.compare, run, run, **quiet),
    }
    return _timed(calls)


def _commands(run: explainer.Run) -> dict[str, str]:
    class_name, _, _, sides = _subjects(run)
    lines: dict[str, list[object]] = {name: [] for name in ("findings", "classes", "quality", "errors", "what-if")}
    lines |= {
        "concepts": ["--class", class_name],
        "text": [sides[0], *(["--pair", sides[1]] if sides[1:] else [])],
        "report": ["--out", run.folder.parent / "report.html"],
    }
    return _timed({name: partial(command, "-m", "explainer", name, run.name, *rest) for name, rest in lines.items()})


def _pages(run: explainer.Run) -> dict[str, str]:
    """From opening a page's address in a new tab until the server has drawn it. Only the first meets a new server."""

    def view(name: str) -> None:
        with context.new_page() as page:
            page.goto(f"{address}/{name}?run={run.name}", wait_until="commit")
            page.wait_for_selector("[data-test-script-state=notRunning] [data-testid=stMain] .ce", timeout=600_000)

    with sync_playwright() as playwright, serving() as address:
        context = playwright.chromium.launch(executable_path=installed_chromium(), args=QUIET).new_context()
        return _timed({name: partial(view, name) for name in PAGES.split()})


if __name__ == "__main__":
    typer.run(main)
