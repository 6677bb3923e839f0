"""The protocols through which the rest of the code knows a model, and helpers over them. Nothing here needs torch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from explainer.core.errors import ExplainerError
from explainer.core.heads import Head
from explainer.core.notes import Note
from explainer.core.progress import log
from explainer.core.workers import Workers, WorkItem, shards
from explainer.model.source import ModelSource
from explainer.model.task import Task
from explainer.texts.edits import Edit

PROBES = 16  # calls by which a function is examined
SUGGESTED = 12  # related words that are suggested by default

Spans = Sequence[tuple[int, int]]


class Model(Protocol):
    """Texts to log-odds. Causal tests and checks need no more."""

    @property
    def head(self) -> Head: ...

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, classes), for any number of texts. A text's answer does not depend on the others."""


@dataclass(frozen=True)
class Encoded:
    """One text's activations and gradients. Layers and classes are those that were asked for, in that order."""

    offsets: np.ndarray  # (tokens, 2) in characters; empty for a token that stands for none
    read_to: int  # the model read text[:read_to]
    log_odds: np.ndarray  # (all classes,)
    activations: Sequence[np.ndarray]  # for each layer: (tokens, width)
    gradients: np.ndarray  # (classes, layers, width): of each class's log-odds, averaged over the tokens
    reached: np.ndarray  # (classes, layers, tokens): whether a token's own gradient is other than 0


class Encoder(Protocol):
    """Texts to activations at a layer, and their gradients. Discovery and TCAV need no more."""

    @property
    def head(self) -> Head: ...

    @property
    def layers(self) -> int:
        """The number of layers. Layers count from 1."""

    @property
    def width(self) -> int:
        """The length of an activation vector."""

    def encode(
        self, texts: Sequence[str], layers: Sequence[int], classes: Sequence[Sequence[int]] | None = None
    ) -> Iterator[tuple[int, Encoded]]:
        """Each text's position and encoding, in any order. `classes` has, for each text, those to take gradients of.

        A model with a stand-in has no gradients, and is asked for none.
        """


class LoadedModel(Model, Encoder, Protocol):
    """A model with all that a run needs: answers, activations, and a source to load it from again."""

    @property
    def source(self) -> ModelSource:
        """What loads this model again, to be read in the same way."""

    @property
    def family(self) -> str:
        """The model's type in transformers, such as "bert", or else "function"."""

    @property
    def open_head(self) -> bool:
        """Whether the model leaves it unsaid if a text may have several labels."""

    def read_as(self, **changes: Any) -> Self:
        """The same weights with another `head` or `max_tokens`. This model stays as it is."""


@runtime_checkable
class Tokenized(Protocol):
    """What a model with a vocabulary can do besides. The functions below serve models with and without one."""

    def masked_log_odds(self, texts: Sequence[str], masked: Sequence[Spans]) -> np.ndarray:
        """`log_odds`, with the mask token in the place of each token in a text's spans."""

    def truncated(self, texts: Sequence[str]) -> np.ndarray:
        """(texts,) booleans: whether the model leaves a part of each text unread."""

    def unknown_words(self, words: Sequence[str]) -> list[str]:
        """The words that the model reads, in whole or in part, as its unknown token."""

    def related_words(self, words: Sequence[str], limit: int) -> list[str]:
        """Up to `limit` other words with embeddings like these, the closest first. Give the commonest `words` first."""

    def vocabulary(self) -> list[str]:
        """The words and signs that are one token each, in the vocabulary's order, which has the commoner ones first."""

    def promising_words(self, contexts: Sequence[tuple[str, str]], class_id: int, limit: int) -> list[str]:
        """Words of the vocabulary that, by the gradient, push a class: the best `limit`, and some unlike those.

        A context is the text before the word and the text after it.
        """


@runtime_checkable
class Examined(Protocol):
    """A model that must meet some of its texts before it is known, such as a function of unknown shape."""

    def examined(self, texts: Sequence[str]) -> tuple[LoadedModel, list[Note]]:
        """The model with its head and task settled by trying these texts, and notes for the user."""


def examined(model: LoadedModel, texts: Sequence[str]) -> tuple[LoadedModel, list[Note]]:
    """Let a model that needs it try some texts, as `Examined` describes. Any other is returned as it is."""
    return model.examined(texts) if isinstance(model, Examined) else (model, [])


def without_answers(encoder: Encoder) -> Encoder:
    """The encoder to use when only activations are needed: a function's stand-in, which spares calls."""
    return getattr(encoder, "stand_in", encoder)


def edited_log_odds(model: Model, questions: Sequence[tuple[str, Edit]]) -> np.ndarray:
    """(questions, classes) log-odds of each text after its edit."""
    texts = [edit.apply(text) for text, edit in questions]
    if any(edit.masked for _, edit in questions):
        return masked_log_odds(model, texts, [edit.masked for _, edit in questions])
    row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    return model.log_odds(list(row_of))[[row_of[text] for text in texts]]


def spread_log_odds(
    workers: Workers,
    texts: Sequence[str],
    shard_size: int | None = None,
    advance: Callable[[int], None] = lambda done: None,
) -> np.ndarray:
    """(texts, classes) log-odds from the workers' model, in tasks of at most `shard_size` texts."""
    tasks = (WorkItem(shard.start, shard.stop - shard.start, (texts[shard],)) for shard in shards(texts, shard_size))
    parts = dict(workers.map(_log_odds, tasks, advance))
    return np.concatenate([parts[start] for start in sorted(parts)])


def _log_odds(model: Model, texts: list[str], _advance: Callable[[float], None]) -> np.ndarray:
    return model.log_odds(texts)


def masked_log_odds(model: Model, texts: Sequence[str], masked: Sequence[Spans]) -> np.ndarray:
    if not isinstance(model, Tokenized):
        raise ExplainerError("This model has no mask token. Delete the words instead.")
    return model.masked_log_odds(texts, masked)


def truncated(model: object, texts: Sequence[str]) -> np.ndarray:
    """(texts,) booleans: whether the model cuts each text short. All False for a function, where we cannot know."""
    return model.truncated(texts) if isinstance(model, Tokenized) else np.zeros(len(texts), dtype=bool)


def unknown_words(model: object, words: Sequence[str]) -> list[str]:
    return model.unknown_words(words) if isinstance(model, Tokenized) else []


def related_words(model: object, words: Sequence[str], limit: int = SUGGESTED) -> list[str]:
    return model.related_words(words, limit) if isinstance(model, Tokenized) else []


def vocabulary(model: object) -> list[str]:
    return model.vocabulary() if isinstance(model, Tokenized) else []


def promising_words(model: object, contexts: Sequence[tuple[str, str]], class_id: int, limit: int) -> list[str]:
    return model.promising_words(contexts, class_id, limit) if isinstance(model, Tokenized) else []


def encoded(encoder: Encoder, texts: Sequence[str], layer: int, class_id: int | None = None) -> list[Encoded]:
    """Encode a few texts at one layer, in their order, with the gradients of `class_id` if it is given."""
    by_row = dict(encoder.encode(texts, [layer], None if class_id is None else [[class_id]] * len(texts)))
    return [by_row[row] for row in range(len(texts))]


def announce_calls(task: Task, texts: int, purpose: str) -> None:
    """Tell the user how many texts a function is about to be asked, since each call may cost money."""
    if task.capabilities.costs_money and texts:
        log.warning(f"The function will be asked about at most {texts:,} texts, {purpose}.")
