"""From a pretrained model and labelled texts to a saved classifier."""

import os
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explainer.core.errors import Cure, ExplainerError
from explainer.core.notes import Tell
from explainer.core.outputs import check_space, is_empty, not_ours, write_json, writing_to
from explainer.core.progress import Report, log
from explainer.core.seeds import digest
from explainer.model.record import FILE_NAME, draft_folder, draft_folders, read_record
from explainer.texts.reading import Table
from explainer.training.examples import Split, split_table
from explainer.training.recipe import HEAD_RATE, IDENTITY, Recipe

if TYPE_CHECKING:
    from explainer.model.network.classifier import Classifier


def train_table(
    base: str | os.PathLike[str], table: Table, folder: Path, recipe: Recipe, device: str, report: Report, tell: Tell
) -> dict[str, Any]:
    """Train a classifier into `folder`, or resume or reuse the same training there, and return its record.

    The caller's random state is left as it was.
    """
    split = split_table(table, recipe)
    if not (is_empty(folder) or read_record(folder) or draft_folders(folder)):
        raise not_ours(folder)
    for note in split.notes:  # now, while a misread file has cost nothing
        tell(note)
    report("Loading the model", 0, 1)
    import torch

    from explainer.model.network.checks import check_behaviour
    from explainer.model.network.devices import own_random_state
    from explainer.training.bases import load_base

    with own_random_state(), torch.inference_mode(False):
        paper, pairs = recipe.preset == "paper", table.pair_column is not None
        classifier = load_base(base, split.head, recipe.seed, paper=paper, device=device, pairs=pairs)
        check_behaviour(classifier, classifier.layers)  # no use in training what cannot be explained
        recipe = recipe.settled(len(split.training.texts), classifier.width, classifier.source.max_tokens)
        classifier = classifier.read_as(max_tokens=recipe.max_tokens)
        classifier.tokenizer.model_max_length = recipe.max_tokens
        texts = [
            (side.texts, [axis.tolist() for axis in side.labels.nonzero()]) for side in (split.training, split.held_out)
        ]
        key = digest(classifier.source.fingerprint, split.head.classes, texts, IDENTITY.of(asdict(recipe)))
        key = digest(key, classifier.source.tokenizer_digest)
        with writing_to(folder):
            record = read_record(folder)
            draft = draft_folder(folder, key)
            for idle in (path for path in draft_folders(folder) if is_empty(path) and path != draft):
                idle.rmdir()
            is_ours = record["key"] == key if record else draft.is_dir() or is_empty(folder)
            if not is_ours:
                raise ExplainerError(
                    f"The folder {folder} holds {'a model' if record else 'an unfinished training'} from another "
                    "base, data or settings.",
                    Cure("out", "Choose another --out, or first delete that folder."),
                )
            if record and all((folder / name).is_file() for name in record["files"]):
                log.warning(f"The model in {folder} is trained already, from this base, data and settings.")
            else:
                draft.mkdir(exist_ok=True)
                (folder / FILE_NAME).unlink(missing_ok=True)
                record = {"key": key, "data": table.source, "texts": digest(list(table.texts))}
                record |= _train(classifier, split, recipe, draft, report)
                _save(classifier, record, folder, report)
            shutil.rmtree(draft, ignore_errors=True)
    return record


def _train(classifier: "Classifier", split: Split, recipe: Recipe, draft: Path, report: Report) -> dict[str, Any]:
    """Fit the classifier, test it on the held-out texts, and return what its record says of both."""
    import torch

    from explainer.model.network.devices import needing_room
    from explainer.training.epochs import checkpoint_bytes, fit
    from explainer.training.learners import FineTune, Learner, PaperTraining
    from explainer.training.metrics import evaluate

    model, examples = classifier.network, split.training
    learner: Learner = (
        PaperTraining(classifier, examples, recipe, draft)
        if recipe.preset == "paper"
        else FineTune(classifier, recipe.batch_size, (recipe.learning_rate or 0, HEAD_RATE)).teach(
            examples.texts, examples.labels
        )
    )
    written = sum(path.stat().st_size for path in draft.glob("checkpoint.*"))
    needed = learner.cache_bytes + checkpoint_bytes(learner.optimiser) - written
    needed += sum(weight.nbytes for weight in model.parameters())
    smaller = ", or train on fewer texts or tokens" if learner.cache_bytes else ""
    check_space(draft.parent, needed, f"Make room, or choose a folder on another disk{smaller}.")
    if truncated := int(classifier.truncated(examples.texts + split.held_out.texts).sum()):
        log.warning(f"{truncated:,} of the texts are truncated to {recipe.max_tokens} tokens; --max-tokens sets that.")
    learner.prepare(report)
    model.train()
    with torch.enable_grad(), needing_room(classifier.device, "training this model"):
        losses = fit(learner, recipe.epochs or 1, recipe.seed, draft, report)
    return {
        "base": classifier.source.location,
        "base_revision": classifier.source.revision,
        **asdict(recipe),
        "classes": list(split.head.classes),
        "training_texts": len(examples.texts),
        "held_out_texts": len(split.held_out.texts),
        "truncated": truncated,
        "losses": losses,
        **evaluate(classifier, split.held_out, report),
    }


def _save(classifier: "Classifier", record: dict[str, Any], folder: Path, report: Report) -> None:
    """Save the model, and then the record, which marks it as finished."""
    report("Saving the model", 0, 1)
    classifier.save(folder)
    record["files"] = sorted(path.name for pattern in ("*.json", "*.safetensors") for path in folder.glob(pattern))
    for name in record["files"]:  # on the disk before the checkpoint goes
        with (folder / name).open("r+b") as file:
            os.fsync(file.fileno())
    write_json(folder / FILE_NAME, record)
    report("Saving the model", 1, 1)
