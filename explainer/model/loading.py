"""Loading a model of any kind."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch

from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.heads import Head
from explainer.core.seeds import digest
from explainer.core.settings import STAND_IN
from explainer.model.checkpoints import Checkpoint, fingerprint, head_of, read_checkpoint, read_encoder, token_limit
from explainer.model.checks import check_config, check_kind, check_tokenizer, check_vocabulary, check_writes
from explainer.model.classifier import Classifier
from explainer.model.devices import choose_device, move, on_a_working_device
from explainer.model.embedded import Embedded, Parts, StandIn, heads_for, pickled_head, read_parts
from explainer.model.function import Function
from explainer.model.hub import fetch, locate_model
from explainer.model.interface import LoadedModel
from explainer.model.prompted import Prompted
from explainer.model.prompts import framed
from explainer.model.source import ModelSource, OtherModel, UnusedWeights
from explainer.model.task import OWN_ENCODER, Task, needless_encoder
from explainer.model.tokens import tokenizer_fingerprint
from explainer.model.user_code import as_function, load_function
from explainer.model.zero_shot import ZeroShot

C = TypeVar("C", bound=Classifier)

_NO_HEAD = Head("single", ("LABEL_0", "LABEL_1"))  # of a stand-in, and of a prompt whose answers are yet to be found


def load_model(source: ModelSource) -> LoadedModel:
    """In float32. What is handed over in Python is left as it was."""
    given = source.location
    if source.function:
        call, location = load_function(source, *source.function)
        return _function(call, replace(source, location=location))
    if source.on_disk and (head_file := pickled_head(folder := Path(given).expanduser().resolve())):
        parts = read_parts(head_file, str(choose_device(source.device)), source.trust_remote_code)
        return _embedded(parts, replace(source, location=str(folder), task=replace(source.task, pickled=True)))
    if own := Parts.of(given):
        return _embedded(own, replace(source, location=""))
    if hasattr(getattr(given, "model", None), "config") and hasattr(given, "tokenizer"):  # a pipeline or a CrossEncoder
        source = replace(source, location=(given.model, given.tokenizer))
    elif not isinstance(given, torch.nn.Module) and (function := as_function(given)):  # a network takes no texts
        return _function(function, replace(source, location=""))
    model = load_transformer(source)  # first, since it tells what is wrong with the location
    if source.task.encoder:
        raise needless_encoder()
    return model


def load_transformer(source: ModelSource) -> Classifier:
    unused: list[str] = []

    def load(device: str) -> Classifier:
        found = _checkpoint(replace(source, device=device))
        unused[:] = found.unused
        return as_classifier(
            found.network, found.tokenizer, replace(source, location=found.location, revision=found.revision)
        )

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


def _checkpoint(source: ModelSource) -> Checkpoint:
    given = source.location
    if source.on_disk:
        target, found = choose_device(source.device), read_checkpoint(source)
        move(found.network, target)
        return found
    if not (isinstance(given, tuple | list) and len(given) == 2 and hasattr(given[0], "config")):
        raise ExplainerError(
            "The model must be a hub id, a folder, a (model, tokenizer) pair or a pipeline from transformers, an "
            "(encoder, head) pair, or a function from texts to probabilities."
        )
    if type(network := given[0]).__module__.startswith("transformers."):  # a class of the user's own may have any name
        (check_kind if source.task.prompt is None else check_writes)(type(network).__name__)
    location = network.name_or_path
    location = str(Path(location).resolve()) if location and Path(location).is_dir() else location
    return Checkpoint(*_handed_over(network, given[1], source.device), location, None, [])


def _handed_over(network: Any, tokenizer: Any, device: str) -> tuple[Any, Any]:
    check_config(network.config)
    check_tokenizer(tokenizer, network.name_or_path)
    target = network.device if device == "auto" else choose_device(device)
    if network.device != target or network.dtype != torch.float32:
        network = move(copy.deepcopy(network), target)
    return network, copy.deepcopy(tokenizer)


def as_classifier(network: Any, tokenizer: Any, source: ModelSource) -> Classifier:
    """Of the kind that the source's task asks for."""
    task = source.task
    if task.prompt is not None:
        source = replace(source, task=replace(task, framed=task.framed or framed(tokenizer, task.prompt)))
        return _settled(
            Prompted, network, tokenizer, source, Head("softmax", tuple(task.answers)) if task.answers else _NO_HEAD
        )
    if task.zero_shot:
        return _settled(ZeroShot, network, tokenizer, source, Head("softmax", task.zero_shot))
    return _settled(Classifier, network, tokenizer, source, head_of(network.config).named(task.classes))


def _settled(
    kind: Callable[..., C], network: Any, tokenizer: Any, source: ModelSource, head: Head, more: object = None
) -> C:
    """With all that the source leaves open settled. `more` stands for weights that are not the network's."""
    weights = fingerprint(network) if more is None else digest(fingerprint(network), more)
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
        head=source.head or head,
        max_tokens=source.max_tokens or token_limit(network, tokenizer),
        fingerprint=weights,
        tokenizer_digest=reading,
    )
    return kind(network, tokenizer, settled)


def _embedded(parts: Parts, source: ModelSource) -> LoadedModel:
    """With gradients if the head is linear. Any other is a function, whose concepts the embedding model still finds."""
    _check_asks_nothing(source.task, "An embedding with a head")
    if source.task.pairs:
        cure = Cure("pair_column", "Leave out --pair-column, or hand it over as a function that takes pairs.")
        raise ExplainerError("An embedding with a head reads single texts, not pairs.", cure)
    classes = source.task.classes or parts.classes
    named = replace(source, task=replace(source.task, classes=classes))
    if parts.transformer is None or source.task.encoder not in (None, OWN_ENCODER):
        return _function(parts.predict, named)
    network, tokenizer = _handed_over(*parts.transformer, source.device)
    reading = replace(source, max_tokens=source.max_tokens or parts.body.max_seq_length)
    if source.task.encoder is None and (affine := parts.affine()):
        kind, more = partial(Embedded, parts=parts, affine=affine), [one.round(3).tolist() for one in affine]
        for head in heads_for(len(affine[1]), classes):
            if parts.agrees(model := _settled(kind, network, tokenizer, replace(reading, head=None), head, more)):
                return model.read_as(head=source.head or head)
    stand_in = partial(_settled, StandIn, network, tokenizer, ModelSource("", max_tokens=reading.max_tokens), _NO_HEAD)
    return _function(parts.predict, replace(named, task=replace(named.task, encoder=OWN_ENCODER)), stand_in)


def _function(call: Callable[..., Any], source: ModelSource, stand_in: Callable[[], StandIn] | None = None) -> Function:
    _check_asks_nothing(source.task, "A function")
    name = (
        locate_model(source.task.encoder or STAND_IN)
        if source.head is None and not stand_in
        else source.task.encoder or STAND_IN
    )

    def load(device: str) -> StandIn:
        found = fetch(locate_model(name), read_encoder, trust_remote_code=source.trust_remote_code)
        network, own = move(found.network, choose_device(device)), ModelSource(name, task=Task(pairs=source.task.pairs))
        return _settled(StandIn, network, found.tokenizer, replace(own, precision=source.precision), _NO_HEAD)

    settled = replace(source, task=replace(source.task, encoder=name), tokenizer_digest=digest(name))
    settled = replace(settled, device=str(choose_device(source.device)))
    return Function(call, stand_in or partial(on_a_working_device, source.device, load, gradients=False), settled)


def _check_asks_nothing(task: Task, what: str) -> None:
    if task.asks:
        cure = Cure("prompt", "Leave out --prompt, --answers and --zero-shot; --classes names its classes.")
        raise ExplainerError(f"{what} takes no prompt and no zero-shot classes.", cure)
