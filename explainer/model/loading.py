"""Loading a model."""

import copy
import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers

from explainer.core.errors import ExplainerError, listed
from explainer.core.heads import Head
from explainer.core.progress import log
from explainer.model import (
    architecture,  # noqa: F401 (they register our own kinds of model)
    erased,  # noqa: F401 (they register our own kinds of model)
)
from explainer.model.checks import (
    check_config,
    check_kind,
    check_tokenizer,
    check_vocabulary,
    no_head,
    no_tokenizer,
    unused_weights,
)
from explainer.model.classifier import Classifier
from explainer.model.devices import choose_device, move, on_a_working_device
from explainer.model.hub import commit_of, fetch, locate_model
from explainer.model.source import ModelSource, NeedsOwnCode, OtherModel, UnusedWeights
from explainer.model.tokens import tokenizer_fingerprint

DEFAULT_MAX_TOKENS = 512  # for a model that states no limit
_TOKENIZER_FILES = ("tokenizer*", "*vocab*", "*.model", "*.tiktoken")


def load_model(source: ModelSource) -> Classifier:
    """In float32. A (model, tokenizer) pair is left as it was."""
    unused: list[str] = []

    def load(device: str) -> Classifier:
        model, unused[:] = _load(replace(source, device=device))
        return model

    model = on_a_working_device(source.device, load)
    if unused:
        refusal = UnusedWeights(
            f"The checkpoint {model.source.location!r} has weights that transformers' {type(model.network).__name__} "
            f"does not use: {listed(unused, 4)}. Without them it is another model. Load it with its own class in "
            "Python, and hand it over as a (model, tokenizer) pair."
        )
        refusal.model = model
        raise refusal
    return model


def _load(source: ModelSource) -> tuple[Classifier, list[str]]:
    """With the names of the weights that went unused."""
    given, target = source.location, choose_device(source.device)
    if source.on_disk:
        location = locate_model(given)
        network, tokenizer, revision, unused = fetch(
            location, _read, revision=source.revision, trust_remote_code=source.trust_remote_code
        )
        move(network, target)
    elif isinstance(given, tuple | list) and len(given) == 2 and hasattr(given[0], "config"):
        network, tokenizer, revision, unused = given[0], copy.deepcopy(given[1]), None, []
        if type(network).__module__.startswith("transformers."):  # a class of the user's own may have any name
            check_kind(type(network).__name__)
        check_config(network.config)
        location = network.name_or_path
        location = str(Path(location).resolve()) if location and Path(location).is_dir() else location
        check_tokenizer(tokenizer, location)
        target = network.device if source.device == "auto" else target
        if network.device != target or network.dtype != torch.float32:
            network = move(copy.deepcopy(network), target)
    else:
        raise ExplainerError("The model must be a hub id, a folder, or a (model, tokenizer) pair from transformers.")
    return as_classifier(network, tokenizer, replace(source, location=location, revision=revision)), unused


def as_classifier(network: Any, tokenizer: Any, source: ModelSource) -> Classifier:
    """With all that the source leaves open settled."""
    weights = fingerprint(network)
    if source.fingerprint not in (None, weights):
        raise OtherModel(f"The weights of {source.location!r} are not those that made this run.")
    reading = tokenizer_fingerprint(tokenizer)
    if source.tokenizer_digest not in (None, reading):
        raise OtherModel(f"The tokenizer of {source.location!r} is not the one that made this run.")
    check_vocabulary(network, tokenizer)
    tokenizer.truncation_side = "right"
    settled = replace(
        source,
        device=str(network.device),
        head=source.head or head_of(network.config),
        max_tokens=source.max_tokens or token_limit(network, tokenizer),
        fingerprint=weights,
        tokenizer_digest=reading,
    )
    return Classifier(network, tokenizer, settled)


def head_of(config: Any) -> Head:
    """From a transformers configuration. Classes that share a name, or lack one, are called by their number."""
    names = tuple(str(config.id2label.get(index, "")) for index in range(config.num_labels))
    if len(set(names)) < len(names) or not all(names):
        names = tuple(f"LABEL_{index}" for index in range(len(names)))
    if len(names) == 1:
        return Head("single", ("LABEL_0", "LABEL_1") if names[0] == "LABEL_0" else (f"not {names[0]}", names[0]))
    return Head("multi-label" if config.problem_type == "multi_label_classification" else "softmax", names)


def check_saved_config(config: Any) -> None:
    """What can be refused before any weights are fetched."""
    check_config(config)
    for name in config.architectures or ():
        if hasattr(transformers, name) and not hasattr(config, "auto_map"):
            check_kind(name)


def read_tokenizer(source: str, **options: Any) -> Any:
    if Path(source).is_dir() and not any(any(Path(source).glob(pattern)) for pattern in _TOKENIZER_FILES):
        raise no_tokenizer(source)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    check_tokenizer(tokenizer, source)
    return tokenizer


def _read(source: str, **options: Any) -> tuple[Any, Any, str | None, list[str]]:
    options["revision"] = commit_of(source, **options)
    config = transformers.AutoConfig.from_pretrained(source, **options)
    check_saved_config(config)
    tokenizer = read_tokenizer(source, **options)
    network, report = transformers.AutoModelForSequenceClassification.from_pretrained(
        source, dtype=torch.float32, output_loading_info=True, **options
    )
    unused = unused_weights(report["unexpected_keys"])
    # Unless its code is trusted, a model of a known family silently gets that family's usual class.
    own_class = "AutoModelForSequenceClassification" in getattr(config, "auto_map", {})
    if report["missing_keys"]:
        untrusted = own_class and not options["trust_remote_code"]
        raise NeedsOwnCode.of(source) if untrusted else no_head(f"The model {source!r}", report["missing_keys"])
    saved_as, loaded_as = (config.architectures or [""])[0], type(network).__name__
    if saved_as not in ("", loaded_as) and not unused and not hasattr(transformers, saved_as):
        log.warning(
            f"The model {source!r} was saved as a {saved_as}, and is read as a {loaded_as}. If that class computes "
            "otherwise, load it in Python, and hand it over as a (model, tokenizer) pair."
        )
    return network, tokenizer, options["revision"], unused


def fingerprint(network: Any) -> str:
    """A digest of a spread of each tensor's weights: it tells a retrained model from the one that made a run."""
    hasher = hashlib.blake2b(digest_size=16)
    for weight in (*network.parameters(), *getattr(network, "erasers", torch.nn.Module()).buffers()):
        flat = weight.detach().flatten()
        hasher.update(flat[:: len(flat) // 4096 | 1].float().cpu().numpy().tobytes())
    return hasher.hexdigest()


def token_limit(network: Any, tokenizer: Any) -> int:
    positions = getattr(network.config, "max_position_embeddings", None) or 0
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if getattr(table, "padding_idx", None) is not None:  # RoBERTa counts positions from after its padding index
        positions -= table.padding_idx + 1  # type: ignore[union-attr]
    limits = [limit for limit in (positions, tokenizer.model_max_length) if 0 < limit < 10**9]
    return int(min(limits, default=DEFAULT_MAX_TOKENS))
