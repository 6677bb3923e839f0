"""The model pass: one sweep over a shard of texts gives predictions, word activations and gradients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from explainer.concepts.chunks import Chunk, LayerChunk
from explainer.core.heads import Head, probability
from explainer.core.settings import Settings
from explainer.model.interface import Encoder
from explainer.texts.words import Word, find_words
from store.vectors import Activations


@dataclass(frozen=True)
class PassOptions:
    """What the model pass extracts."""

    layers: tuple[int, ...]
    stop_words: frozenset[str]
    each_token: bool = False  # each token is a word of its own
    probability: bool = False  # gradients of the probability, not of the log-odds
    gradients: bool = True  # a function has none


def pass_options(settings: Settings, *layers: int) -> PassOptions:
    choices = settings.choices
    return PassOptions(layers, frozenset(settings.stop_words or ()), choices.tokens, choices.probability)


def run_shard(
    encoder: Encoder,
    texts: Sequence[str],
    scored: np.ndarray | None,
    options: PassOptions,
    advance: Callable[[float], None] = lambda share: None,
) -> Chunk:
    """Run the model on a shard of texts. `scored[text, class]` says which gradients are wanted.

    `advance` hears the share that is done.
    """
    head = encoder.head
    scored = np.zeros((len(texts), len(head.classes)), dtype=bool) if scored is None else scored
    targets = [_gradient_classes(head, wanted) for wanted in scored]
    log_odds, read_to = np.empty(scored.shape, dtype=np.float32), np.empty(len(texts), dtype=int)
    words: dict[int, list[Word]] = {}
    activations: dict[int, list[np.ndarray]] = {}
    gradients: dict[int, dict[int, np.ndarray]] = {}  # by text and class: (layers, width)
    for row, encoding in encoder.encode(texts, options.layers, targets):
        log_odds[row], read_to[row] = encoding.log_odds, encoding.read_to
        words[row] = list(find_words(texts[row], encoding.offsets, options.stop_words, options.each_token))
        activations[row] = [_word_means(layer, words[row]) for layer in encoding.activations]
        gradients[row] = dict(zip(targets[row], encoding.gradients, strict=True))
        advance(len(words) / len(texts))

    pairs = np.argwhere(scored).tolist()
    factors = _chain_factors(head, log_odds, options)
    layers = {}
    for index, layer in enumerate(options.layers):
        vectors = np.concatenate([activations[row][index] for row in range(len(texts))])
        slopes = [
            gradients[row][0 if head.binary else class_id][index] * factors[row, class_id] for row, class_id in pairs
        ]
        layers[layer] = LayerChunk(
            Activations.pack(vectors), np.array(slopes, dtype=np.float32).reshape(len(pairs), vectors.shape[1])
        )
    places = [(row, word.start, word.end) for row in range(len(texts)) for word in words[row]]
    return Chunk(log_odds, read_to, np.array(places, dtype=np.int32).reshape(-1, 3), layers)


def _gradient_classes(head: Head, wanted: np.ndarray) -> list[int]:
    """The classes whose gradients a text needs. Of two, the first is enough: the other's is its negative."""
    return [0] if head.binary and wanted.any() else np.flatnonzero(wanted).tolist()


def _chain_factors(head: Head, log_odds: np.ndarray, options: PassOptions) -> np.ndarray:
    """(texts, classes) factors from computed gradients to stored ones: the chain rule, and a second class's sign."""
    # The slope p(1 − p) is taken here in float64, since in the model's float32 it is 0 for a confident text.
    factors = probability(log_odds) * probability(-log_odds) if options.probability else np.ones(log_odds.shape)
    return factors * [1, -1] if head.binary else factors


def _word_means(hidden: np.ndarray, words: Sequence[Word]) -> np.ndarray:
    """(words, width): the mean of each word's tokens. Most words are a single token."""
    means = hidden[np.array([word.tokens[0] for word in words], dtype=int)]
    for index, word in enumerate(words):
        if len(word.tokens) > 1:
            means[index] = hidden[word.tokens].mean(axis=0)
    return means
