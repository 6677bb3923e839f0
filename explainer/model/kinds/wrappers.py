"""Objects that wrap a network in steps of their own: transformers' pipelines, and the CrossEncoder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

from explainer.core.errors import Cure, ExplainerError, first_line
from explainer.core.heads import Head
from explainer.model.files.extras import needing
from explainer.model.files.hub import fetch, quiet, without_hub_services
from explainer.model.network.checkpoints import head_of, position_limit
from explainer.model.network.devices import choose_device
from explainer.model.network.hooks import evaluating
from explainer.model.network.sizes import fitting_precision
from explainer.model.source import ModelSource
from explainer.model.task import Task


@dataclass(frozen=True)
class Wrapped:
    """A network, and its wrapper's own way to answer. `task` and `head` are the wrapper's settings in our terms."""

    network: Any
    tokenizer: Any
    predict: Callable[[list[Any]], Any]  # takes texts or (first, second) pairs, as a user's function does
    task: Task
    head: Head


def unwrapped(given: Any, task: Task) -> Wrapped | None:
    """Take apart a pipeline that classifies, or a CrossEncoder. None for anything else."""
    if not is_wrapper(given) or task.prompt is not None:
        return None
    if hasattr(given, "activation_fn"):
        return _cross_encoder(given, task)
    if hasattr(given, "entailment_id"):
        return _zero_shot_pipeline(given, task)
    classifies = "SequenceClassification" in type(given.model).__name__ or given.task == "text-classification"
    return _classifying_pipeline(given, task) if classifies and not task.zero_shot else None


def is_wrapper(given: Any) -> bool:
    """Whether `given` holds a network and its tokenizer, as every pipeline and CrossEncoder does."""
    holds_both = hasattr(getattr(given, "model", None), "config") and hasattr(given, "tokenizer")
    return holds_both and (hasattr(given, "activation_fn") or hasattr(given, "_preprocess_params"))


def _classifying_pipeline(pipeline: Any, task: Task) -> Wrapped:
    """Take apart a text-classification pipeline, with its token limit and its activation function."""
    # A pipeline has no public record of the options that it was made with.
    tokenizer_options, activation = pipeline._preprocess_params, pipeline._postprocess_params.get("function_to_apply")
    activation = getattr(activation, "value", None)
    config = pipeline.model.config
    limit = task.max_tokens or tokenizer_options.get("max_length")
    options: dict[str, Any] = {"top_k": None}
    if not limit and not tokenizer_options.get(
        "truncation"
    ):  # then it reads on past its tokenizer's limit, until it fails
        limit = position_limit(pipeline.model)
    if limit and limit != tokenizer_options.get("max_length"):
        options |= {"truncation": tokenizer_options.get("truncation") or True, "max_length": limit}

    head = head_of(config, task)
    if config.num_labels > 1 and activation in ("sigmoid", "softmax"):
        head = replace(head, kind="multi-label" if activation == "sigmoid" else "softmax")
    elif activation == "none" and head.kind != "score":  # it gives the logits of which we give the probabilities
        options["function_to_apply"] = "softmax" if head.kind == "softmax" else "sigmoid"
    labels = [config.id2label[number] for number in range(config.num_labels)]

    def in_order(reply: Any) -> Any:
        """A reply's scores in the order of the classes. A subclass's reply of another shape is left as it is."""
        if isinstance(reply, list) and all(isinstance(entry, dict) and "score" in entry for entry in reply):
            scores = {entry.get("label"): entry["score"] for entry in reply}
            return [scores[label] for label in labels] if scores.keys() == set(labels) else reply
        return reply

    def predict(texts: list[Any]) -> list[Any]:
        inputs = [text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts]
        with evaluating(pipeline.model), quiet():
            return [in_order(reply) for reply in pipeline(inputs, **options)]

    own_limit = limit if limit != pipeline.tokenizer.model_max_length else None
    return Wrapped(pipeline.model, pipeline.tokenizer, predict, replace(task, max_tokens=own_limit), head)


def _zero_shot_pipeline(pipeline: Any, task: Task) -> Wrapped:
    pipeline_options = pipeline._preprocess_params
    classes = task.zero_shot or tuple(pipeline_options.get("candidate_labels", ()))
    if len(classes) < 2 or task.pairs or task.classes:
        raise ExplainerError(
            "A zero-shot pipeline takes single texts, and needs at least two classes to choose among.",
            Cure("zero_shot", "Give zero_shot=[…], and neither pair_column nor classes."),
        )
    _check_own_limit(task, pipeline.tokenizer.model_max_length, "its tokenizer's model_max_length")

    def predict(texts: list[str]) -> list[list[float]]:
        with evaluating(pipeline.model), quiet():
            replies = [pipeline(text, candidate_labels=list(classes)) for text in texts]
        return [[reply["scores"][reply["labels"].index(name)] for name in classes] for reply in replies]

    head = Head("multi-label" if pipeline._postprocess_params.get("multi_label") else "softmax", classes)
    task = replace(task, zero_shot=classes, hypothesis=pipeline_options.get("hypothesis_template"))
    return Wrapped(pipeline.model, pipeline.tokenizer, predict, task, head)


def _cross_encoder(encoder: Any, task: Task) -> Wrapped:
    if not task.pairs:
        cure = Cure("pair_column", "Name the column of second texts with --pair-column.")
        raise ExplainerError("A CrossEncoder reads pairs of texts.", cure)
    _check_own_limit(task, encoder.max_seq_length, "its max_seq_length")
    config = encoder.model.config
    head = head_of(config, task, encoder.num_labels)
    if encoder.num_labels > 1 and isinstance(encoder.activation_fn, torch.nn.Sigmoid):
        head = replace(head, kind="multi-label")
    options: dict[str, Any] = {"show_progress_bar": False}
    if isinstance(encoder.activation_fn, torch.nn.Identity) and head.kind != "score":  # it gives logits
        options |= {"apply_softmax": True} if head.kind == "softmax" else {"activation_fn": torch.nn.Sigmoid()}

    def predict(pairs: list[tuple[str, str]]) -> Any:
        with evaluating(encoder):
            return encoder.predict(pairs, **options)

    return Wrapped(encoder.model, encoder.tokenizer, predict, task, head)


def _check_own_limit(task: Task, own_limit: int | None, setting: str) -> None:
    """Refuse a token limit that differs from the library's own, which only its `setting` can change."""
    if task.max_tokens not in (None, own_limit):
        cure = Cure("max_tokens", f"Leave out max_tokens, and set {setting} instead.")
        raise ExplainerError("This model's library decides how many tokens it reads.", cure)


def read_cross_encoder(source: ModelSource) -> Any:
    """A CrossEncoder from a folder or the hub, loaded by its own library."""
    with needing("setfit", "A CrossEncoder with a prompt or modules of its own"):
        from sentence_transformers import CrossEncoder
    location, device = source.location, choose_device(source.device)
    options: dict[str, Any] = {"revision": source.revision, "trust_remote_code": source.trust_remote_code}
    precision = fetch(location, fitting_precision, asked=source.precision, device=device, **options)
    options |= {"max_length": source.task.max_tokens, "model_kwargs": {"dtype": precision}}
    try:
        with quiet(), without_hub_services():
            return CrossEncoder(location, device=str(device), **options)
    except Exception as error:  # sentence-transformers, transformers and the hub raise many kinds
        raise ExplainerError(
            f"Cannot load the model {location!r}: {first_line(error)[:300]}. Save it again."
        ) from error
