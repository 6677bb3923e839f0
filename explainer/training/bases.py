"""A pretrained model with a new head, ready to be trained."""

import os
from functools import partial
from typing import Any

import torch
import transformers

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.heads import Head
from explainer.core.seeds import stream
from explainer.model.files.hub import commit_of, fetch, locate_model, read_network
from explainer.model.loading import as_classifier
from explainer.model.network.architecture import DenseBertConfig, DenseBertForSequenceClassification
from explainer.model.network.checkpoints import read_tokenizer
from explainer.model.network.checks import check_config
from explainer.model.network.classifier import Classifier
from explainer.model.network.devices import choose_device, move, on_a_working_device
from explainer.model.network.hooks import is_encoder_decoder
from explainer.model.source import ModelSource
from explainer.model.task import Task
from explainer.training.recipe import PAPER_BASE


def seed_torch(seed: int, *purpose: object) -> None:
    torch.manual_seed(int(stream(seed, *purpose).integers(2**62)))


def load_base(
    base: str | os.PathLike[str], head: Head, seed: int, *, paper: bool, device: str, pairs: bool = False
) -> Classifier:
    """Load a pretrained model with a new `head`. This seeds torch's global generator, which draws its weights."""
    if not isinstance(base, str | os.PathLike):
        raise ExplainerError("The base model must be a hub id or a folder. Save yours with save_pretrained first.")
    return on_a_working_device(device, partial(_load, locate_model(base), head, seed, paper, pairs))


def _load(source: str, head: Head, seed: int, paper: bool, pairs: bool, device: str) -> Classifier:
    target = choose_device(device)
    seed_torch(seed, "head")
    network, tokenizer, revision = fetch(source, partial(_read, head=head, paper=paper), trust_remote_code=False)
    tokenizer.padding_side = "right"
    classifier = as_classifier(
        move(network, target), tokenizer, ModelSource(source, revision, head=head, task=Task(pairs=pairs))
    )
    network.config.pad_token_id = classifier.pad_id  # GPT-style models have none, and need it to take a batch
    tokenizer.pad_token = tokenizer.convert_ids_to_tokens(classifier.pad_id)
    return classifier


def head_modules(network: Any) -> list[torch.nn.Module]:
    """The network's top-level modules outside its pretrained body."""
    return [module for module in network.children() if module is not network.base_model]


def _read(source: str, *, head: Head, paper: bool, **options: Any) -> tuple[Any, Any, str | None]:
    """Load the network with a freshly initialised head, its tokenizer and its hub revision."""
    options["revision"] = commit_of(source, **options)
    config = transformers.AutoConfig.from_pretrained(source, **options)
    if hasattr(config, "erasures"):
        raise ExplainerError(
            f"The model {source!r} has concepts erased, and training would find a way round that. Train from the "
            "model that it was made from."
        )
    if is_encoder_decoder(config):
        raise ExplainerError(f"{source!r} has an encoder and a decoder. Train from a BERT-style or GPT-style model.")
    loader = transformers.AutoModelForSequenceClassification
    if paper:
        if not isinstance(config, transformers.BertConfig) or config.is_decoder:
            raise ExplainerError(
                f"The paper preset builds on BERT, and {source!r} is a {config.model_type} model.",
                Cure("base", f"Give --base {PAPER_BASE}, or leave out the preset."),
            )
        fields = {key: value for key, value in config.to_dict().items() if key != "model_type"}
        config, loader = DenseBertConfig(**fields), DenseBertForSequenceClassification
    config.id2label = dict(enumerate(head.classes))
    config.label2id = {name: number for number, name in enumerate(head.classes)}
    config.problem_type = f"{'multi' if head.kind == 'multi-label' else 'single'}_label_classification"
    check_config(config)
    tokenizer = read_tokenizer(source, **options)
    network, loading_info = read_network(
        loader, source, config=config, ignore_mismatched_sizes=True, output_loading_info=True, **options
    )
    absent = [*loading_info["missing_keys"], *(key for key, *_ in loading_info["mismatched_keys"])]
    if lost := [key for key in absent if key.startswith(f"{network.base_model_prefix}.") and "pooler" not in key]:
        raise ExplainerError(
            f"The weights of {source!r} do not fit its configuration: it lacks {listed(sorted(lost), 3)}. Use a "
            "pretrained model that is whole."
        )
    # A base that classifies already has a head for other classes, or for these in another order.
    for module in head_modules(network):
        for dense in module.modules():
            if isinstance(dense, torch.nn.Linear):
                dense.reset_parameters()
    return network, tokenizer, options["revision"]
