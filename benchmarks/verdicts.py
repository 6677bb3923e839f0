"""Are verdicts sharp and calibrated? The top and bottom tens, fresh random word sets, and a first live result."""

import shutil
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from explainer import Run, open_run
from explainer.causal.ablation import design_ablation
from explainer.causal.carriers import random_sets
from explainer.causal.experiments import Experiment
from explainer.causal.injection import design_injection
from explainer.causal.verdicts import Verifier
from explainer.core.progress import reporting
from explainer.evaluation.faithfulness import TOP
from explainer.runs.ranking import rank


def verdicts(verifier: Verifier, word_sets: list[dict[str, int]], class_id: int) -> dict[str, int]:
    found: dict[int, str] = {}
    for look in verifier.examine([(words, class_id) for words in word_sets]):
        found |= {index: judgement.verdict for index, (judgement, _) in look.items()}
    return dict(Counter(found.values()))


def first_results(run: Run) -> None:
    """On a copy without stored trials, with the model loaded."""
    for design in (design_ablation, design_injection):
        with TemporaryDirectory() as folder:
            shutil.copy(run.results.file.path, folder)
            copy = Run(Path(folder), at_hand=run.model.loaded)
            ranking = rank(copy.results, 0, method="pattern")
            start = time.perf_counter()
            experiment = Experiment(copy.results, copy.model, design(copy.results, ranking))
            with closing(experiment.steps()) as steps:
                next(steps)
                texts = experiment.table()["texts"].iloc[0]
                print(f"first {experiment.design.kind} result, on {texts} texts: {time.perf_counter() - start:.2f} s")


def main(run: str, fresh: int = 200) -> None:
    opened = open_run(run)
    first_results(opened)
    with reporting() as report:
        verifier = Verifier(opened.results, opened.model, report)
        for class_id in opened.results.concepts.class_ids:
            ranked = rank(opened.results, class_id, method="pattern").table["words"].tolist()
            strangers = random_sets(opened.results, fresh, purpose="fresh")
            for name, sets in (
                ("top ten", ranked[:TOP]),
                ("bottom ten", ranked[-TOP:]),
                ("fresh random sets", strangers),
            ):
                print(f"{opened.classes[class_id]}, {name}: {verdicts(verifier, sets, class_id)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
