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
    base: str
    positive: str | None
    max_texts: int | None
    max_tokens: int | None
    test_texts: int | None  # per class, in the causal tests
    seed: int


def conduct(table: Table, plan: Plan, folder: Path, device: str, report: Report) -> dict[str, Any]:
    """Gives what it leaves in `results.json`. The model goes into the folder, and the two runs into the workspace."""
    recipe = Recipe("paper", max_tokens=plan.max_tokens, max_texts=plan.max_texts, seed=plan.seed)
    if plan.test_texts is not None:
        whole_number("The number of test texts", plan.test_texts)
    split = split_table(table, recipe)
    sides = _sides(split, plan.positive)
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
        ledger.step("length", lambda _: _too_long(model, split))
        for preset in PRESETS:
            clusters = _clusters(split, sides) if preset == "paper" else None
            settings = Settings(preset, clusters=clusters, max_texts=plan.max_texts, seed=plan.seed)
            made = ledger.step(f"{preset} run", partial(_explain, model, table, settings, device), again=True)
            _measure(ledger, Run(workspace.run_folder(made["name"]), ModelSource(model, device=device)), sides, plan)
    return ledger.entries


def _sides(split: Split, positive: str | None) -> tuple[str, str]:
    """The positive class and the negative."""
    classes = split.head.classes
    if len(classes) != 2 or split.head.kind == "multi-label":
        raise ExplainerError(
            f"The paper's study needs two classes, one for each text, and this data has {listed(classes)}.",
            Cure("label_column", "Choose another --label-column, or use `explainer train` and `explainer run`."),
        )
    if positive is None:
        negative = [bool(re.match(r"(0|false|no|not|non|neg|negative)\b|non", key(name))) for name in classes]
        if sum(negative) != 1:
            raise ExplainerError(
                f"It is not clear which of {listed(classes)} is the class to detect.",
                Cure("positive", "Name it with --positive."),
            )
        positive = classes[negative.index(False)]
    first = find_class(positive, classes)
    return classes[first], classes[1 - first]


def _clusters(split: Split, sides: tuple[str, str]) -> dict[str, int]:
    """The paper's numbers, unless a class has so few words that nearly all its clusters would be outliers."""
    found = {}
    for name, most in zip(sides, PAPER_CLUSTERS, strict=True):
        own = split.training.labels[:, split.head.classes.index(name)]
        words = _WORD_SHARE * sum(
            len(text.split()) for text, wanted in zip(split.training.texts, own, strict=True) if wanted
        )
        found[name] = max(min(most, round(words / WORDS_PER_CLUSTER)), 2)
    return found


def _too_long(model: Path, split: Split) -> dict[str, int]:
    """How many texts the paper's limit would truncate, whatever this study's is."""
    from explainer.model.loading import load_transformer

    classifier = load_transformer(ModelSource(model, device="cpu", max_tokens=DEFAULTS["paper"].max_tokens))
    texts = split.training.texts + split.held_out.texts
    return {"texts": len(texts), "truncated": int(classifier.truncated(texts).sum())}


def _explain(model: Path, table: Table, settings: Settings, device: str, report: Report) -> dict[str, Any]:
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
