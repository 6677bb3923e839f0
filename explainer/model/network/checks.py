"""Refusing, by name and before any long work, a model that cannot be explained."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import transformers

from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError, first_line, listed, shortened
from explainer.core.settings import HALF_PRECISIONS
from explainer.model.agreement import Predict, differing_texts, tolerance_of
from explainer.model.interface import LoadedModel, encoded
from explainer.model.network.weights import read_weight
from explainer.model.source import NoTokenizer, Unreadable

_SUPPORTED = "Use a BERT-style or GPT-style text classifier, or hand it over as a pipeline or a function"
_TRAIN = Cure("train", "Or make one with `explainer train`.")
_PROMPT = Cure("prompt", "Or ask this one, with --prompt and --answers, or make one with `explainer train`.")
_NO_PROMPT = Cure("no_prompt", "Give a language model, or leave out --prompt and --answers.")

# Weights that a classifier's checkpoint may hold without using them.
_LEFTOVERS = re.compile(
    r"(^|\.)pooler\."
    # The heads of pretraining: BERT, RoBERTa and GPT, DistilBERT, ALBERT, DeBERTa, ELECTRA, ModernBERT.
    r"|^(cls\.(predictions|seq_relationship)|lm_head|vocab_(transform|layer_norm|projector)|predictions|sop_classifier"
    r"|(lm|mask|discriminator|generator)_predictions|generator_lm_head)\.|^decoder\.(weight|bias)$"
    # Constants that earlier versions saved, and a loss's class weights.
    r"|(position_ids|token_type_ids|inv_freq|masked_bias|\.(attn|attention)\.bias|class_weights?|pos_weight)$"
    r"|^(loss\w*|criterion)\.|^deberta\.embeddings\.(position_embeddings\.|word_embeddings\._)"
)


def check_config(config: Any) -> None:
    """Refuse a model without transformer layers, with several regression outputs, or with too many classes."""
    family = config.model_type
    if not isinstance(getattr(config.get_text_config(), "num_hidden_layers", None), int):
        raise Unreadable(f"A {family} model has no stack of transformer layers. {_SUPPORTED}.")
    if config.problem_type == "regression" and config.num_labels > 1:
        raise ExplainerError(
            f"This {family} model predicts several numbers (regression).",
            Cure("cutoff", "Hand over the one that you want as a function, with its --cutoff."),
        )
    if config.num_labels > limits.MAX_CLASSES:
        raise ExplainerError(
            f"This model has {config.num_labels:,} classes; the limit is {limits.MAX_CLASSES:,}. Use one with fewer."
        )


def check_kind(name: str) -> None:
    """Refuse a transformers class, given by name, that does not classify whole texts."""
    if "Classification" not in name or any(other in name for other in ("Token", "Image", "Audio", "Video")):
        raise no_head(f"A {name}", prompt=writes_text(name))


def writes_text(name: str) -> bool:
    """Whether the transformers class of this name generates text."""
    return name.endswith(("ConditionalGeneration", "CausalLM", "LMHeadModel"))


def check_writes(name: str) -> None:
    """Refuse a transformers class, given by name, that generates no text."""
    if not writes_text(name):
        raise no_head(f"A {name}", writes=True)


def no_head(model: str, missing: Iterable[str] = (), writes: bool = False, prompt: bool = False) -> ExplainerError:
    """The error for a model that lacks the head it needs.

    `writes` means that it was asked to generate text, and `prompt` that it could take a prompt instead.
    """
    lacks = f" (it lacks {listed(sorted(missing), 3)})" if missing else ""
    if writes:
        return ExplainerError(f"{model} writes no text{lacks}, so it takes no prompt.", _NO_PROMPT)
    return ExplainerError(
        f"{model} has no trained head that classifies texts{lacks}, so its predictions would be random. Use a model "
        "that was fine-tuned for text classification.",
        _PROMPT if prompt else _TRAIN,
    )


def unused_weights(unexpected: Iterable[str]) -> list[str]:
    """Of a checkpoint's weights that were not loaded, those without which the model may answer otherwise."""
    return sorted(key for key in unexpected if not _LEFTOVERS.search(key))


def check_tokenizer(tokenizer: Any, source: str) -> None:
    """Refuse a tokenizer of an unknown type, or one with hardly more than its special tokens."""
    if not (getattr(tokenizer, "is_fast", False) or isinstance(tokenizer, transformers.PreTrainedTokenizer)):
        raise ExplainerError(
            f"The tokenizer of {source!r} is a {type(tokenizer).__name__}, which cannot tell where its tokens lie in "
            "a text. Use one that AutoTokenizer loads from a tokenizer.json."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 2:
        raise no_tokenizer(source)


def no_tokenizer(source: str) -> NoTokenizer:
    return NoTokenizer(
        f"The model {source!r} has no tokenizer files, so every word would be unknown to it. Save the tokenizer "
        "into the same folder with tokenizer.save_pretrained."
    )


def check_vocabulary(network: Any, tokenizer: Any) -> None:
    """Refuse a tokenizer with more tokens than the network has embeddings."""
    with refusing_failures(network.config.model_type):
        rows = len(read_weight(network.get_input_embeddings()))
    if tokenizer.vocab_size > rows:
        raise ExplainerError(
            f"The tokenizer knows {tokenizer.vocab_size:,} tokens, and this {network.config.model_type} model only "
            f"{rows:,}. Use the tokenizer that the model was trained with."
        )


@contextmanager
def refusing_failures(family: str) -> Iterator[None]:
    """Turn any failure of a model's first passes into `Unreadable`: an unknown architecture can fail in any way."""
    try:
        yield
    except ExplainerError:
        raise
    except Exception as error:
        raise Unreadable(
            f"This {family} model cannot be explained: {first_line(error)[:200]}. {_SUPPORTED}."
        ) from error


def check_plain_answers(model: LoadedModel, plain_answers: Predict, texts: Sequence[str]) -> None:
    """Refuse a network that answers these texts otherwise in our batches than by a plain call of transformers."""
    with refusing_failures(model.family):
        differing = differing_texts(model, plain_answers, texts, tolerance_of(model.source))
    if differing:
        raise answers_otherwise(model.family, differing, len(texts))


def answers_otherwise(family: str, differing: Sequence[str], compared: int) -> ExplainerError:
    """The error for a model whose answers in our batches differ from those of transformers alone."""
    return ExplainerError(
        f"This {family} model answers {len(differing)} of {compared} texts otherwise in our batches, which are padded "
        f"on the right, than transformers does alone, such as {shortened(differing[0], 60)!r}. So we would explain "
        "another model. Hand it over as a function."
    )


def check_activations(model: LoadedModel) -> None:
    """Refuse an encoder whose layers do not give one vector for each token of a text."""
    with refusing_failures(model.family):
        texts = encoded(model, ["we saw a film today", "we saw a film today ."], model.layers)
    if any(len(text.activations[0]) != len(text.offsets) for text in texts):
        raise Unreadable(f"The layers of this {model.family} model do not follow its tokens. {_SUPPORTED}.")


def check_behaviour(model: LoadedModel, layer: int) -> None:
    """Refuse a model that fails on a short text, gives NaN, or changes its answer when the text is padded."""
    if model.source.task.encoder:  # a function has been examined on real texts
        return
    family = model.family
    text = " ".join(["we saw the film today"] * 4)  # long enough to share a batch with a slightly longer one
    texts = [text, f"{text} ."]
    with refusing_failures(family):
        together, alone = (encoded(model, texts[:count], layer, _first_class(model))[0] for count in (2, 1))
    if not np.isfinite(alone.log_odds).all():
        raise ExplainerError(
            f"This {family} model's output is not a number. Its weights are damaged: save or train it again."
        )
    tolerance = tolerance_of(model.source) / 2
    if not np.allclose(together.log_odds, alone.log_odds, atol=tolerance, rtol=tolerance):
        raise Unreadable(f"This {family} model's answer changes when a text is padded on the right. {_SUPPORTED}.")


def _first_class(model: LoadedModel) -> int | None:
    """The class whose gradient a trial takes; None for a model without gradients."""
    return 0 if model.source.task.capabilities.has_gradients else None


def check_precision(model: LoadedModel) -> None:
    """Refuse a half precision in which the model fails on its device, or overflows."""
    if model.source.precision not in HALF_PRECISIONS:
        return
    try:
        (trial,) = encoded(model, ["we saw a film today"], 1, _first_class(model))
        if not np.isfinite(trial.log_odds).all():
            raise OverflowError("its output is not a number")
    except (RuntimeError, TypeError, OverflowError) as error:
        raise ExplainerError(
            f"This model cannot run in {model.source.precision} on {model.source.device}: {first_line(error)[:200]}.",
            Cure("precision", "Give --precision float32."),
        ) from error
