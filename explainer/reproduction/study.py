"""The paper's section 4, in order: train its model, explain it as the paper does and with our defaults, and test."""

import re
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from explainer.core.errors import Cure, ExplainerError, find_class, listed, whole_number
from explainer.core.identity import Identity
from explainer.core.outputs import writing_to
from explainer.core.progress import Report
from explainer.core.seeds import digest
from explainer.core.settings import WORDS_PER_CLUSTER, Settings
from explainer.display.notes import tell
from explainer.model.source import ModelSource
from explainer.pipeline.request import Request
from explainer.pipeline.stages import make_runs
from explainer.reproduction import measures
from explainer.reproduction.ledger import Ledger, read_ledger
from explainer.run import Run
from explainer.runs import workspace
from explainer.runs.results import Results
from explainer.texts.reading import Table
from explainer.texts.reading.grid import key
from explainer.training.examples import Split, split_table
from explainer.training.recipe import DEFAULTS, Recipe
from explainer.training.trainer import train_table

PRESETS = ("paper", "default")
PAPER_CLUSTERS = (600, 400)  # for the positive class, and the negative
_IDENTITY = Identity(("base", "positive", "max_texts", "max_tokens", "test_texts", "seed"))  # of a plan
_WORD_SHARE = 0.4  # about how much of a text is left by the usual stop list


@dataclass(frozen=True)
class Plan:
    """The user's options for a study."""

    base: str
    positive: str | None
    max_texts: int | None
    max_tokens: int | None
    test_texts: int | None  # per class, in the causal tests
    seed: int


def conduct(table: Table, plan: Plan, folder: Path, device: str, report: Report) -> dict[str, Any]:
    """Run the study, or resume it, and return the entries of its `results.json`.

    The model goes into the folder, and the two runs into the workspace.
    """
    recipe = Recipe("paper", max_tokens=plan.max_tokens, max_texts=plan.max_texts, seed=plan.seed)
    if plan.test_texts is not None:
        whole_number("The number of test texts", plan.test_texts)
    split = split_table(table, recipe)
    sides = _positive_and_negative(split, plan.positive)
    described = _IDENTITY.of(asdict(plan)) | {
        "positive": sides[0],
        "negative": sides[1],
        "data": table.source,
        "digest": digest(list(table.texts), table.labels),
    }
    read_ledger(folder)  # refuses a folder of the user's before anything is put into it
    with writing_to(folder):
        ledger, model = Ledger(folder, described, report), folder / "model"
        ledger.step("model", partial(train_table, plan.base, table, model, recipe, device, tell=tell), again=True)
        ledger.step("length", lambda _: _count_truncated(model, split))
        for preset in PRESETS:
            clusters = _cluster_counts(split, sides) if preset == "paper" else None
            settings = Settings(preset, clusters=clusters, max_texts=plan.max_texts, seed=plan.seed)
            run_facts = ledger.step(f"{preset} run", partial(_explain, model, table, settings, device), again=True)
            _measure(
                ledger, Run(workspace.run_folder(run_facts["name"]), ModelSource(model, device=device)), sides, plan
            )
    return ledger.entries


def _positive_and_negative(split: Split, positive: str | None) -> tuple[str, str]:
    """The names of the positive class and the negative. Without `positive`, they are told from their names."""
    classes = split.head.classes
    if len(classes) != 2 or split.head.kind == "multi-label":
        raise ExplainerError(
            f"The paper's study needs two classes, one for each text, and this data has {listed(classes)}.",
            Cure("label_column", "Choose another --label-column, or use `explainer train` and `explainer run`."),
        )
    if positive is None:
        is_negative = [bool(re.match(r"(0|false|no|not|non|neg|negative)\b|non", key(name))) for name in classes]
        if sum(is_negative) != 1:
            raise ExplainerError(
                f"It is not clear which of {listed(classes)} is the class to detect.",
                Cure("positive", "Name it with --positive."),
            )
        positive = classes[is_negative.index(False)]
    first = find_class(positive, classes)
    return classes[first], classes[1 - first]


def _cluster_counts(split: Split, sides: tuple[str, str]) -> dict[str, int]:
    """Clusters by class: the paper's numbers, or fewer where nearly all clusters would be outliers."""
    counts = {}
    for name, paper_count in zip(sides, PAPER_CLUSTERS, strict=True):
        in_class = split.training.labels[:, split.head.classes.index(name)]
        words = _WORD_SHARE * sum(
            len(text.split()) for text, wanted in zip(split.training.texts, in_class, strict=True) if wanted
        )
        counts[name] = max(min(paper_count, round(words / WORDS_PER_CLUSTER)), 2)
    return counts


def _count_truncated(model: Path, split: Split) -> dict[str, int]:
    """How many texts the paper's limit would truncate, whatever this study's is."""
    from explainer.model.loading import load_transformer

    classifier = load_transformer(ModelSource(model, device="cpu", max_tokens=DEFAULTS["paper"].max_tokens))
    texts = split.training.texts + split.held_out.texts
    return {"texts": len(texts), "truncated": int(classifier.truncated(texts).sum())}


def _explain(model: Path, table: Table, settings: Settings, device: str, report: Report) -> dict[str, Any]:
    """Make a run with these settings, or find it again, and return its name and size."""
    stem = f"{table.source.split('.')[0][:30]}-{settings.preset}"
    (folder,), _ = make_runs(Request(ModelSource(model, device=device), None, settings), table, report, stem)
    results = Results(folder)
    return {
        "name": folder.name,
        "layer": results.layer,
        "words": len(results.words),
        "bytes": results.file.path.stat().st_size,
    }


def _measure(ledger: Ledger, run: Run, sides: tuple[str, str], plan: Plan) -> None:
    """Take all the study's measurements of one run, each as a step of the ledger."""
    results, preset = run.results, run.results.settings.preset
    positive, negative = map(results.class_id, sides)
    if len(results.concepts.class_ids) < 2:
        raise ExplainerError(f"The run {run.name!r} found no concepts in one of the classes. Give more texts.")
    ledger.step(f"{preset} scores at 0", partial(measures.scores, results, positive, 0.0))
    raised = measures.raised_threshold(results, positive)
    ledger.step(f"{preset} scores", partial(measures.scores, results, positive, raised))
    for side, class_id in (("positive", positive), ("negative", negative)):
        name = f"{preset} {side} quality"
        without_wordnet = name in ledger.entries and not ledger.entries[name]["wordnet"]  # it may be there by now
        ledger.step(name, partial(measures.quality, results, class_id), again=without_wordnet)
    ledger.step(f"{preset} growth", partial(measures.clustering_growth, results, positive))
    for kind in ("ablation", "injection"):
        ledger.step(f"{preset} {kind}", partial(measures.causal_test, run, positive, kind, plan.test_texts))
