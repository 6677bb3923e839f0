"""Loading a model of any kind, and making sure that it answers as its own library does."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import torch

from explainer.core.errors import Cure, ExplainerError
from explainer.core.heads import Head
from explainer.core.seeds import digest
from explainer.core.settings import AUTO_PRECISION, FLOAT32, STAND_IN
from explainer.model.agreement import HALF_TOLERANCE, differing_texts, probe_texts, tolerance_of
from explainer.model.files.hub import fetch, locate_model
from explainer.model.files.serving import read_serving
from explainer.model.interface import LoadedModel
from explainer.model.kinds.embedded import Embedded, Parts, StandIn, heads_for, pickled_head, read_parts
from explainer.model.kinds.function.model import Function
from explainer.model.kinds.function.user_code import as_function, load_function
from explainer.model.kinds.prompted.model import Prompted
from explainer.model.kinds.prompted.prompts import framed
from explainer.model.kinds.wrappers import Wrapped, is_wrapper, read_cross_encoder, unwrapped
from explainer.model.kinds.zero_shot import ZeroShot
from explainer.model.network.adapters import is_adapter, merged_copy
from explainer.model.network.checkpoints import fingerprint, head_of, read_checkpoint, read_encoder, token_limit
from explainer.model.network.checks import (
    check_activations,
    check_behaviour,
    check_config,
    check_kind,
    check_plain_answers,
    check_precision,
    check_tokenizer,
    check_vocabulary,
    check_writes,
    refusing_failures,
)
from explainer.model.network.classifier import Classifier
from explainer.model.network.devices import choose_device, move, on_a_working_device
from explainer.model.network.tokens import tokenizer_fingerprint
from explainer.model.network.weights import (
    convert,
    input_device,
    is_dispatched,
    is_quantised,
    passes_gradients,
    precision_of,
)
from explainer.model.source import ModelSource, OtherModel, Unreadable
from explainer.model.task import OWN_ENCODER, Task, needless_encoder
from explainer.texts.pairs import halves
from explainer.texts.reading import Table

C = TypeVar("C", bound=Classifier)

_NO_HEAD = Head("single", ("LABEL_0", "LABEL_1"))  # of a stand-in, and of a prompt whose answers are yet to be found


def load_model(source: ModelSource, table: Table | None = None) -> LoadedModel:
    """Load a model. What is handed over in Python runs in its own type and place, and is left as it was.

    With the user's `table`, our answers to some of its texts are compared with those of the model's own library. If
    they differ, the library answers in our place, as a function; where there is only a network, it is refused. A run
    that loads its model again gives no table, and compares with the answers that it has stored.
    """
    given, probes = source.location, probe_texts(table.texts) if table else []
    if source.function:
        call, source = load_function(source, *source.function)
        return _black_box(call, source)
    if source.on_disk and (head_file := pickled_head(folder := Path(given).expanduser().resolve())):
        parts = read_parts(head_file, str(choose_device(source.device)), source.trust_remote_code)
        parts.body.max_seq_length = source.task.max_tokens or parts.body.max_seq_length
        source = replace(source, location=str(folder), task=replace(source.task, pickled=True))
        if source.precision == AUTO_PRECISION and parts.body.device.type == "cpu":
            source = replace(source, precision=FLOAT32)
        return _load_embedded(parts, source, table)
    if handed_parts := Parts.of(given):
        return _load_embedded(handed_parts, replace(source, location=""), table)
    if source.on_disk and (model := _served_cross_encoder(source, probes)):
        return model
    if wrapped := unwrapped(given, source.task):
        return _load_wrapped(wrapped, source, probes)
    if is_wrapper(given):  # asked for something else than it was made for, so only its network counts
        source = replace(source, location=(given.model, given.tokenizer))
    elif not isinstance(given, torch.nn.Module) and (function := as_function(given)):  # a network takes no texts
        return _black_box(function, replace(source, location=""))
    classifier = load_transformer(source)  # first, since it tells what is wrong with the location
    if source.task.encoder:
        raise needless_encoder()
    check_precision(classifier)
    if not isinstance(classifier, Prompted):  # which is compared with `generate` when it is examined
        check_plain_answers(classifier, classifier.plain_answers, probes)
    return classifier


def load_transformer(source: ModelSource) -> Classifier:
    """Load a checkpoint from the hub or a folder, or take a (model, tokenizer) pair."""
    given = source.location
    if source.on_disk:
        return on_a_working_device(source.device, partial(_load_checkpoint, source))
    if not (isinstance(given, tuple | list) and len(given) == 2 and hasattr(_inner_network(given[0]), "config")):
        raise ExplainerError(
            "The model must be a hub id, a folder, a (model, tokenizer) pair or a pipeline from transformers, an "
            "(encoder, head) pair, or a function from texts to probabilities."
        )
    network, tokenizer = _prepare_handed_over(given[0], given[1], source)
    if type(network).__module__.startswith("transformers."):  # a class of the user's own may have any name
        (check_kind if source.task.prompt is None else check_writes)(type(network).__name__)
    location = network.name_or_path
    location = str(Path(location).resolve()) if location and Path(location).is_dir() else location
    return as_classifier(network, tokenizer, replace(source, location=location, revision=None))


def _load_checkpoint(source: ModelSource, device: str) -> Classifier:
    target = choose_device(device)
    checkpoint = read_checkpoint(source, target)
    source = replace(source, location=checkpoint.location, revision=checkpoint.revision)
    return as_classifier(move(checkpoint.network, target), checkpoint.tokenizer, source)


def _inner_network(network: Any) -> Any:
    """The network inside DataParallel or torch.compile, which change no answer, but hide its layers from hooks."""
    parallel = torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel
    network = network.module if isinstance(network, parallel) else network
    return getattr(network, "_orig_mod", network)


def _prepare_handed_over(network: Any, tokenizer: Any, source: ModelSource) -> tuple[Any, Any]:
    """The user's own network, and a copy of the tokenizer.

    The network is copied only to merge an adapter, or if the source asks for another device or precision.
    """
    network = _inner_network(network)
    check_config(network.config)
    check_tokenizer(tokenizer, network.name_or_path)
    device = input_device(network)
    target = device if source.device == "auto" else choose_device(source.device)
    precision = precision_of(network.dtype) if source.precision == AUTO_PRECISION else source.precision
    if getattr(network, "peft_config", None):
        network = move(merged_copy(network, precision), target)
    elif target != device or network.dtype != getattr(torch, precision):
        if is_quantised(network) or is_dispatched(network):
            raise ExplainerError(
                f"A model that is quantised, or spread by a device_map, runs only as it is: in "
                f"{precision_of(network.dtype)} on {device}, not in {precision} on {target}. Leave out device and "
                "precision, or load it as you want it."
            )
        network = move(convert(copy.deepcopy(network), precision), target)
    return network, copy.deepcopy(tokenizer)


def as_classifier(network: Any, tokenizer: Any, source: ModelSource) -> Classifier:
    """Wrap a network in the class that the source's task asks for: prompted, zero-shot or plain."""
    task = source.task
    if task.prompt is not None:
        source = replace(source, task=replace(task, framed=task.framed or framed(tokenizer, task.prompt)))
        return _build_classifier(
            Prompted, network, tokenizer, source, Head("softmax", tuple(task.answers)) if task.answers else _NO_HEAD
        )
    if task.zero_shot:
        return _build_classifier(ZeroShot, network, tokenizer, source, Head("softmax", task.zero_shot))
    return _build_classifier(Classifier, network, tokenizer, source, head_of(network.config, task))


def _build_classifier(
    kind: Callable[..., C], network: Any, tokenizer: Any, source: ModelSource, head: Head, head_weights: object = None
) -> C:
    """Check the source's fingerprints, make the choices that it leaves open, and construct `kind`.

    `head_weights` are those of a head outside the network, which belong in the fingerprint too.
    """
    weights_digest = fingerprint(network) if head_weights is None else digest(fingerprint(network), head_weights)
    if source.fingerprint not in (None, weights_digest):
        raise OtherModel(f"The weights of {source.location!r} are not those that made this run.")
    tokenizer_digest = tokenizer_fingerprint(tokenizer)
    if source.tokenizer_digest not in (None, tokenizer_digest):
        raise OtherModel(f"The tokenizer of {source.location!r} is not the one that made this run.")
    check_vocabulary(network, tokenizer)
    # The tokenizer is our own copy. It is told how the model reads, so that a model saved with it reads likewise.
    task = source.task
    if cuts_start := task.prompt is None and (task.cuts_start or tokenizer.truncation_side == "left"):
        tokenizer.truncation_side = tokenizer.init_kwargs["truncation_side"] = "left"
    tokenizer.model_max_length = task.max_tokens or tokenizer.model_max_length
    settled = replace(
        source,
        device=str(input_device(network)),
        precision=precision_of(network.dtype),
        head=source.head or head,
        max_tokens=source.max_tokens or token_limit(network, tokenizer, task.max_tokens),
        fingerprint=weights_digest,
        tokenizer_digest=tokenizer_digest,
        task=replace(
            task, cuts_start=cuts_start, quantised=is_quantised(network), no_gradients=not passes_gradients(network)
        ),
    )
    return kind(network, tokenizer, settled)


def _served_cross_encoder(source: ModelSource, probes: Sequence[str]) -> LoadedModel | None:
    """A checkpoint that sentence-transformers saved as a CrossEncoder, if that library has a say in its answers."""
    location, task = locate_model(source.location), source.task
    if not task.pairs or task.asks or is_adapter(Path(location)):
        return None
    serving = read_serving(location, source.revision)
    comparable = bool(probes) and find_spec("sentence_transformers") is not None
    if not (serving.is_cross_encoder and (serving.adds_steps or comparable or task.encoder)):
        return None
    encoder = read_cross_encoder(replace(source, location=location, revision=serving.revision))
    wrapped = unwrapped(encoder, task)
    assert wrapped is not None
    model = _load_wrapped(wrapped, source, probes)
    return model.read_as(location=location, revision=serving.revision)


def _load_wrapped(wrapped: Wrapped, source: ModelSource, probes: Sequence[str]) -> LoadedModel:
    """Load a wrapper's network if it answers as the wrapper does, and otherwise the wrapper as a black box."""
    task = wrapped.task
    is_checkpoint = "SequenceClassification" in type(wrapped.network).__name__ or task.zero_shot

    def predict(texts: list[str]) -> Any:
        return wrapped.predict([*map(halves, texts)] if task.pairs else texts)

    if task.encoder is None and is_checkpoint:
        pair = (wrapped.network, wrapped.tokenizer)
        with suppress(Unreadable):
            model = load_transformer(replace(source, location=pair, task=task, head=source.head or wrapped.head))
            check_behaviour(model, 1)
            with refusing_failures(model.family):
                if not differing_texts(model, predict, probes, _tolerance(model, wrapped.network)):
                    return model
    task = replace(task, zero_shot=(), hypothesis=None, max_tokens=None, score=wrapped.head.kind == "score")
    function_source = replace(source, location="", task=replace(task, classes=wrapped.head.classes))
    return _black_box_with_own_encoder(wrapped.predict, wrapped.network, wrapped.tokenizer, function_source)


def _load_embedded(parts: Parts, source: ModelSource, table: Table | None) -> LoadedModel:
    """Load an embedding model and its head: with gradients if the head is linear, and otherwise as a black box."""
    task = source.task
    _check_asks_nothing(task, "An embedding with a head")
    if task.pairs:
        cure = Cure("pair_column", "Leave out --pair-column, or hand it over as a function that takes pairs.")
        raise ExplainerError("An embedding with a head reads single texts, not pairs.", cure)
    if task.max_tokens not in (None, getattr(parts.body, "max_seq_length", None)):
        cure = Cure("max_tokens", "Leave out max_tokens, and set its max_seq_length instead.")
        raise ExplainerError("The embedding model decides how many tokens it reads.", cure)
    if table:
        parts.check_normalisation(table)
    classes = parts.classes_named(task.classes)
    function_source = replace(source, task=replace(task, classes=classes, max_tokens=None))
    if parts.transformer is None:
        return _black_box(parts.predict, function_source)
    if task.encoder is None and not task.score and (affine := parts.affine()):
        network, tokenizer = _prepare_handed_over(*parts.transformer, source)
        limit = source.max_tokens or parts.body.max_seq_length
        embedded_source = replace(source, max_tokens=limit, task=replace(task, embedded=True))
        kind = partial(Embedded, parts=parts, affine=affine)
        head_weights = [array.round(3).tolist() for array in affine]
        probes = probe_texts(table.texts) if table else []
        for head in heads_for(len(affine[1]), classes):
            model = _build_classifier(kind, network, tokenizer, embedded_source, head, head_weights)
            if not differing_texts(model, parts.predict, probes, _tolerance(model, parts.transformer[0])):
                return model
    return _black_box_with_own_encoder(parts.predict, *parts.transformer, function_source, parts.body.max_seq_length)


def _tolerance(model: LoadedModel, network: Any) -> float:
    """The gap in log-odds to allow between our model and a library's network, which may have another precision."""
    return tolerance_of(model.source) if network.dtype == torch.float32 else HALF_TOLERANCE


def _black_box_with_own_encoder(
    call: Callable[..., Any], network: Any, tokenizer: Any, source: ModelSource, max_tokens: int | None = None
) -> Function:
    """A library's `call` as a black box, with the network inside it as the stand-in that gives activations.

    The usual stand-in finds them where we cannot read that network, and so does an encoder that the user names.
    """
    if source.task.encoder in (None, OWN_ENCODER):
        with suppress(Unreadable):
            encoder_source = ModelSource("", max_tokens=max_tokens, task=Task(pairs=source.task.pairs))
            stand_in = _build_classifier(
                StandIn, *_prepare_handed_over(network, tokenizer, source), encoder_source, _NO_HEAD
            )
            check_activations(stand_in)
            task = replace(source.task, encoder=OWN_ENCODER)
            return _black_box(call, replace(source, precision=stand_in.source.precision, task=task), lambda: stand_in)
    return _black_box(call, source)


def _black_box(
    call: Callable[..., Any], source: ModelSource, stand_in: Callable[[], StandIn] | None = None
) -> Function:
    """`call` as a model. Without a `stand_in`, the task's encoder or the default one is loaded on first use."""
    _check_asks_nothing(source.task, "A function")
    if source.task.max_tokens:
        cure = Cure("max_tokens", "Leave out --max-tokens, and cut the texts inside it.")
        raise ExplainerError("A function gets whole texts, and we know nothing of its tokens.", cure)
    name = source.task.encoder or STAND_IN
    name = locate_model(name) if source.head is None and not stand_in else name
    precision = FLOAT32 if source.precision == AUTO_PRECISION else source.precision  # the stand-in's

    def load(device: str) -> StandIn:
        checkpoint = fetch(
            locate_model(name), read_encoder, precision=precision, trust_remote_code=source.trust_remote_code
        )
        network = move(checkpoint.network, choose_device(device))
        encoder_source = ModelSource(name, task=Task(pairs=source.task.pairs))
        return _build_classifier(StandIn, network, checkpoint.tokenizer, encoder_source, _NO_HEAD)

    settled = replace(source, task=replace(source.task, encoder=name), tokenizer_digest=digest(name))
    settled = replace(settled, device=str(choose_device(source.device)), precision=precision)
    return Function(call, stand_in or partial(on_a_working_device, source.device, load, gradients=False), settled)


def _check_asks_nothing(task: Task, what: str) -> None:
    """Refuse a prompt or zero-shot classes. `what` names the kind of model in the error."""
    if task.asks:
        cure = Cure("prompt", "Leave out --prompt, --answers and --zero-shot; --classes names its classes.")
        raise ExplainerError(f"{what} takes no prompt and no zero-shot classes.", cure)
