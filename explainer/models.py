"""Loading a model, and refusing one that cannot be explained."""

import copy
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers

from explainer.classifier import Classifier
from explainer.errors import ExplainerError, first_line, listed
from explainer.heads import Head

DEFAULT_MAX_TOKENS = 512  # for a model that states no limit


def load_classifier(model: Any, *, device: str = "auto", revision: str | None = None) -> Classifier:
    """A classifier from a hub id, a folder, or a (model, tokenizer) pair, which is left as it was."""
    target = _device(device)
    if isinstance(model, str | os.PathLike):
        folder = Path(model).expanduser()
        source = str(folder.resolve()) if folder.is_dir() else os.fspath(model)
        network, tokenizer = _load(source, revision)
        network.to(target)
    elif isinstance(model, tuple | list) and len(model) == 2 and hasattr(model[0], "config"):
        network, tokenizer = model[0], copy.deepcopy(model[1])
        _check_kind(network)
        source = network.name_or_path
        target = network.device if device == "auto" else target
        if network.device != target or network.dtype != torch.float32:
            network = copy.deepcopy(network).to(target, torch.float32)
    else:
        raise ExplainerError("The model must be a hub id, a folder, or a (model, tokenizer) pair from transformers.")
    _check_tokenizer(tokenizer, source)
    tokenizer.truncation_side = "right"
    return Classifier(network, tokenizer, _head(network), source=source, max_tokens=_max_tokens(network, tokenizer))


def fingerprint(classifier: Classifier) -> str:
    """A digest of a spread of each tensor's weights: it tells a retrained model from the one that made a run."""
    hasher = hashlib.blake2b(digest_size=16)
    for weight in classifier.model.parameters():
        flat = weight.detach().flatten()
        hasher.update(flat[:: len(flat) // 4096 | 1].float().cpu().numpy().tobytes())
    return hasher.hexdigest()


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.ones(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        message = f"Cannot use the device {name!r}: {first_line(error)[:120]}. Choose 'auto' or 'cpu'."
        raise ExplainerError(message) from error


def _load(source: str, revision: str | None) -> tuple[Any, Any]:
    with _quiet():
        with suppress(Exception):  # a model that is on disk must not wait for the network
            return _from_pretrained(source, revision=revision, local_files_only=True)
        try:
            return _from_pretrained(source, revision=revision, local_files_only=False)
        except ExplainerError:
            raise
        except Exception as error:  # transformers and the hub raise many kinds for a bad folder or id
            raise ExplainerError(
                f"Cannot load the model {source!r}: {first_line(error)}. Give the id of a text classifier on the "
                "Hugging Face hub, or a folder written by save_pretrained, and check the connection."
            ) from error


def _from_pretrained(source: str, **options: Any) -> tuple[Any, Any]:
    options["trust_remote_code"] = False
    network, report = transformers.AutoModelForSequenceClassification.from_pretrained(
        source, dtype=torch.float32, output_loading_info=True, **options
    )
    if report["missing_keys"]:
        raise ExplainerError(
            f"The model {source!r} has no trained classification head (it lacks "
            f"{listed(sorted(report['missing_keys']), 3)}), so its predictions would be random. Use a model that "
            "was fine-tuned for text classification."
        )
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    _check_tokenizer(tokenizer, source)
    return network, tokenizer


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide transformers' loading report: what matters in it is raised as an error."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _check_kind(network: Any) -> None:
    """A class of the user's own may have any name, so only transformers' are judged by theirs."""
    kind = type(network)
    if kind.__module__.startswith("transformers.") and "SequenceClassification" not in kind.__name__:
        raise ExplainerError(
            f"A {kind.__name__} has no head that classifies texts. Load a fine-tuned model with "
            "AutoModelForSequenceClassification."
        )


def _check_tokenizer(tokenizer: Any, source: str) -> None:
    if not getattr(tokenizer, "is_fast", False):
        raise ExplainerError(
            f"The tokenizer of {source!r} cannot tell where its tokens lie in a text. Use a fast tokenizer "
            "(one with a tokenizer.json)."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ExplainerError(
            f"The model {source!r} has no tokenizer files, so every word would be unknown to it. Save the tokenizer "
            "into the same folder with tokenizer.save_pretrained."
        )


def _head(network: Any) -> Head:
    config = network.config
    names = tuple(str(config.id2label[index]) for index in range(config.num_labels))
    if len(names) == 1:
        return Head("single", ("LABEL_0", "LABEL_1") if names[0] == "LABEL_0" else (f"not {names[0]}", names[0]))
    return Head("multi-label" if config.problem_type == "multi_label_classification" else "softmax", names)


def _max_tokens(network: Any, tokenizer: Any) -> int:
    positions = getattr(network.config, "max_position_embeddings", None) or 0
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if getattr(table, "padding_idx", None) is not None:  # RoBERTa counts positions from after its padding index
        positions -= table.padding_idx + 1  # type: ignore[union-attr]
    limits = [limit for limit in (positions, tokenizer.model_max_length) if 0 < limit < 10**9]
    return int(min(limits, default=DEFAULT_MAX_TOKENS))
