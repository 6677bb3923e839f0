"""Reading a network and its tokenizer from the hub or a folder, and what their files tell."""

import hashlib
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import torch
import transformers

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.heads import Head, no_score
from explainer.model.files.hub import commit_of, fetch, holds, locate_model, read_network
from explainer.model.files.serving import read_serving
from explainer.model.network import architecture, erased  # noqa: F401 (they register our own kinds of model)
from explainer.model.network.adapters import Adapter, is_adapter
from explainer.model.network.checks import (
    check_config,
    check_kind,
    check_tokenizer,
    check_writes,
    no_head,
    no_tokenizer,
    unused_weights,
)
from explainer.model.network.hooks import is_encoder_decoder
from explainer.model.network.sizes import fitting_precision
from explainer.model.network.weights import read_weights
from explainer.model.source import ModelSource, NeedsOwnCode, NotFound
from explainer.model.task import Task

DEFAULT_MAX_TOKENS = 512  # for a model that states no limit
_TOKENIZER_FILES = ("tokenizer*", "*vocab*", "*.model", "*.tiktoken")


@dataclass(frozen=True)
class Checkpoint:
    network: Any
    tokenizer: Any
    location: str
    revision: str | None


def read_checkpoint(source: ModelSource, device: torch.device) -> Checkpoint:
    """Load a classifier, or a language model if the source has a prompt. An adapter is merged into its base."""
    location, writes = locate_model(source.location), source.task.prompt is not None
    options = {
        "trust_remote_code": source.trust_remote_code,
        "writes": writes,
        "asked": source.precision,
        "device": device,
    }
    if not is_adapter(Path(location)):
        serving = read_serving(location, source.revision)
        checkpoint = fetch(location, _read, revision=serving.revision, adapter=None, **options)
        checkpoint.tokenizer.model_max_length = serving.max_tokens or checkpoint.tokenizer.model_max_length
        return checkpoint
    adapter = Adapter.of(Path(location))
    checkpoint = fetch(
        base_of(adapter), _read, revision=source.revision or adapter.revision, adapter=adapter, **options
    )
    return replace(checkpoint, location=location)


def base_of(adapter: Adapter) -> str:
    """The folder or hub id of an adapter's base model."""
    try:
        return locate_model(adapter.base)
    except NotFound as error:
        raise error.after(f"The adapter in {adapter.folder} needs its base model.") from error


def read_config(source: str, *, writes: bool, adapter: Adapter | None, **options: Any) -> Any:
    """Load a configuration, and refuse what it shows to be unusable. `writes` asks for a language model."""
    config = transformers.AutoConfig.from_pretrained(source, **options)
    if adapter and not writes:
        adapter.fit(config)
    check_config(config)
    for name in config.architectures or ():
        if hasattr(transformers, name) and not hasattr(config, "auto_map") and not adapter:
            (check_writes if writes else check_kind)(name)
    return config


def _read(
    source: str, *, writes: bool, adapter: Adapter | None, asked: str, device: torch.device, **options: Any
) -> Checkpoint:
    """Load a network in the `asked` precision, and its tokenizer. Missing or unused weights are refused."""
    options["revision"] = commit_of(source, **options)
    config = read_config(source, writes=writes, adapter=adapter, **options)
    precision = fitting_precision(source, asked=asked, device=device, **options)
    has_own_tokenizer = adapter and holds(adapter.folder, *_TOKENIZER_FILES)
    tokenizer = read_tokenizer(str(adapter.folder) if adapter and has_own_tokenizer else source, **options)
    kind = "SequenceClassification" if not writes else "Seq2SeqLM" if is_encoder_decoder(config) else "CausalLM"
    own_options = {"config": config, "ignore_mismatched_sizes": True} if adapter else {}
    if hasattr(config, "quantization_config"):  # such weights cannot be moved once they are loaded
        own_options["device_map"] = device
    network, loading_info = read_network(
        getattr(transformers, f"AutoModelFor{kind}"),
        source,
        precision,
        output_loading_info=True,
        **own_options,
        **options,
    )
    absent = {*loading_info["missing_keys"], *(key for key, *_ in loading_info["mismatched_keys"])}
    if missing := absent - set(adapter.shapes if adapter else ()):
        # Unless its code is trusted, a model of a known family silently gets that family's usual class.
        untrusted = f"AutoModelFor{kind}" in getattr(config, "auto_map", {}) and not options["trust_remote_code"]
        name = str(adapter.folder) if adapter else source
        raise NeedsOwnCode.of(source) if untrusted else no_head(f"The model {name!r}", missing, writes)
    if adapter:
        return Checkpoint(adapter.merged_into(network), tokenizer, source, options["revision"])
    _check_same_class(source, network, loading_info["unexpected_keys"], options["trust_remote_code"])
    return Checkpoint(network, tokenizer, source, options["revision"])


def _check_same_class(source: str, network: Any, unexpected_keys: list[str], trusted: bool) -> None:
    """Refuse a checkpoint of a class that we do not have, since nothing shows that ours computes the same."""
    saved_as, loaded_as = (network.config.architectures or [""])[0], type(network).__name__
    cure = "Load it with its own class in Python, and hand it over as a (model, tokenizer) pair."
    unused = unused_weights(unexpected_keys)
    is_other_class = saved_as not in ("", loaded_as) and not hasattr(transformers, saved_as)
    if (unused or is_other_class) and hasattr(network.config, "auto_map") and not trusted:
        raise NeedsOwnCode.of(source)
    if unused:
        raise ExplainerError(
            f"The checkpoint {source!r} has weights that transformers' {loaded_as} does not use: {listed(unused, 4)}. "
            f"Without them it is another model. {cure}"
        )
    if is_other_class:
        raise ExplainerError(
            f"The model {source!r} was saved as a {saved_as}, which may compute otherwise than transformers' "
            f'{loaded_as}. {cure} If the two differ only in training, name {loaded_as} under "architectures" in its '
            "config.json."
        )


def read_encoder(source: str, precision: str, **options: Any) -> Checkpoint:
    """Load any model's layers without its head; of an encoder-decoder model, only the encoder."""
    options["revision"] = commit_of(source, **options)
    check_config(transformers.AutoConfig.from_pretrained(source, **options))
    tokenizer = read_tokenizer(source, **options)
    network = read_network(transformers.AutoModel, source, precision, **options)
    network = network.get_encoder() if is_encoder_decoder(network.config) else network
    return Checkpoint(network, tokenizer, source, options["revision"])


def read_tokenizer(source: str, **options: Any) -> Any:
    if Path(source).is_dir() and not holds(Path(source), *_TOKENIZER_FILES):
        raise no_tokenizer(source)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    check_tokenizer(tokenizer, source)
    return tokenizer


def head_of(config: Any, task: Task, outputs: int | None = None) -> Head:
    """The head that a configuration describes, with the task's class names. Unnamed classes get a number.

    `outputs` is the number of outputs, for a wrapper that may differ in this from the network inside it.
    """
    names = tuple(str(config.id2label.get(index, "")) for index in range(config.num_labels))
    if len(set(names)) < len(names) or not all(names) or outputs not in (None, len(names)):
        names = tuple(f"LABEL_{index}" for index in range(outputs or len(names)))
    if len(names) > 1:
        if task.score:
            raise no_score(len(names))
        head = Head("multi-label" if config.problem_type == "multi_label_classification" else "softmax", names)
    elif task.score or config.problem_type == "regression":
        head = Head.of_score("" if names[0] == "LABEL_0" else names[0])
    else:
        head = Head("single", ("LABEL_0", "LABEL_1") if names[0] == "LABEL_0" else (f"not {names[0]}", names[0]))
    return head.named(task.classes)


def fingerprint(network: Any) -> str:
    """A digest of a spread of each tensor's weights: it tells a retrained model from the one that made a run."""
    hasher = hashlib.blake2b(digest_size=16)
    for weight in chain(read_weights(network), getattr(network, "erasers", torch.nn.Module()).buffers()):
        flat = weight.flatten()
        hasher.update(flat[:: len(flat) // 4096 | 1].float().cpu().numpy().tobytes())
    return hasher.hexdigest()


def position_limit(network: Any) -> int | None:
    """The most tokens that the network can take; None if its configuration states no limit."""
    positions = getattr(network.config.get_text_config(), "max_position_embeddings", None) or 0
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if getattr(table, "padding_idx", None) is not None:  # RoBERTa counts positions from after its padding index
        positions -= table.padding_idx + 1  # type: ignore[union-attr]
    return int(positions) if positions > 0 else None


def token_limit(network: Any, tokenizer: Any, asked: int | None = None) -> int:
    """The smaller of the network's and the tokenizer's limits on tokens. `asked` is only checked, not applied."""
    positions = position_limit(network)
    if asked and positions and asked > positions:
        cure = Cure("max_tokens", f"Give --max-tokens {positions} or less.")
        raise ExplainerError(f"This model can read at most {positions:,} tokens, not {asked:,}.", cure)
    limits = [limit for limit in (positions, tokenizer.model_max_length) if limit and limit < 10**9]
    return int(min(limits, default=DEFAULT_MAX_TOKENS))
