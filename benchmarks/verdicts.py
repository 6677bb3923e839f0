"""Are verdicts sharp and calibrated? The top and bottom tens, sets of neutral words, and a first live result."""

import shutil
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from explainer import Run, open_run
from explainer.causal.ablation import design_ablation
from explainer.causal.controls import control_words
from explainer.causal.experiments import Experiment
from explainer.causal.hosts import host_texts
from explainer.causal.injection import design_injection
from explainer.causal.interventions import inserting_concept
from explainer.causal.measuring import Protocol, Question, measure_all, verdicts
from explainer.causal.oracles import RunOracle
from explainer.causal.verdicts import GROUP, LOOKS, concept_question
from explainer.core.progress import reporting
from explainer.core.seeds import stream
from explainer.evaluation.faithfulness import TOP
from explainer.runs.ranking import rank


def counted_verdicts(oracle: RunOracle, questions: list[Question], unit: float) -> dict[str, int]:
    """How many get each verdict, when they are measured in groups as `verify` does."""
    groups = (questions[start : start + GROUP] for start in range(0, len(questions), GROUP))
    measured = (measure_all(oracle, group, Protocol(LOOKS, unit=unit)) for group in groups)
    return dict(Counter(verdict for measurements in measured for verdict in verdicts(measurements)))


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


def main(run: str, placebos: int = 60) -> None:
    """A placebo has all the control's own words, in other draws, so a verdict for one is a false alarm."""
    opened = open_run(run)
    results = opened.results
    first_results(opened)
    hosts, neutral_words, rng = host_texts(results, "A verdict"), control_words(results), stream(0, "placebos")
    word_sets = {
        "sets of three neutral words": [rng.choice(neutral_words, 3).tolist() for _ in range(placebos)],
        "placebos": [rng.permutation(neutral_words).tolist() for _ in range(placebos)],
    }
    with reporting() as report:
        oracle = RunOracle(results, opened.model, report)
        for class_id in results.concepts.class_ids:
            ranked = rank(results, class_id, method="pattern").table.index
            tried = {
                name: [concept_question(results, concept_id, class_id, hosts, neutral_words) for concept_id in ids]
                for name, ids in (("top ten", ranked[:TOP]), ("bottom ten", ranked[-TOP:]))
            }
            for name, sets in word_sets.items():
                interventions = (inserting_concept(dict.fromkeys(words, 1), neutral_words) for words in sets)
                tried[name] = [Question(intervention, class_id, hosts) for intervention in interventions]
            for name, questions in tried.items():
                counts = counted_verdicts(oracle, questions, results.texts.effect_unit)
                print(f"{opened.classes[class_id]}, {name}: {counts}", flush=True)


if __name__ == "__main__":
    typer.run(main)
