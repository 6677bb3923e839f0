"""Models of the tiny corpus that are no transformers, and whose every answer is known."""

import re
import zlib
from dataclasses import dataclass, replace

import numpy as np

from explainer.core.heads import Head
from explainer.model.interface import Encoded
from explainer.model.source import ModelSource
from tests import tiny

HEAD = Head("softmax", tiny.class_names(2))
# Of POSITIVE's log-odds. One of its words outweighs one of the other class, and a text with neither is NEGATIVE.
WEIGHTS = dict.fromkeys(tiny.PLANTED["POSITIVE"], 3.0) | dict.fromkeys(tiny.PLANTED["NEGATIVE"], -2.0)
BIAS = -0.5
SIGNS = np.array([-1.0, 1.0])  # by class
SOURCE = ModelSource("", device="cpu", head=HEAD, fingerprint="plain")


class WordCounter:
    """A Model, and no more."""

    head = HEAD

    def log_odds(self, texts):
        scores = [BIAS + sum(WEIGHTS.get(word, 0) for word in re.findall(r"\w+", text.lower())) for text in texts]
        return np.outer(scores, SIGNS)


class WordVectors:
    """An Encoder, and no more. It answers as `WordCounter` does, by adding up its vectors' first entries."""

    head, layers, width = HEAD, 1, 16

    def encode(self, texts, layers, classes=None):
        for row in reversed(range(len(texts))):  # any order is allowed
            yield row, self._encoded(texts[row], len(layers), list(classes[row]) if classes else [])

    def _encoded(self, text, layers, classes):
        words = list(re.finditer(r"\w+", text))
        vectors = np.array([self._vector(word[0].lower()) for word in words], np.float32).reshape(-1, self.width)
        return Encoded(
            offsets=np.array([word.span() for word in words], dtype=int).reshape(-1, 2),
            read_to=len(text),
            log_odds=(BIAS + vectors[:, 0].sum()) * SIGNS,
            activations=[vectors] * layers,
            gradients=SIGNS[classes, None, None] * np.eye(self.width)[[0] * layers],
            reached=np.ones((len(classes), layers, len(words)), dtype=bool),
        )

    def _vector(self, word):
        return [WEIGHTS.get(word, 0), *np.random.default_rng(zlib.crc32(word.encode())).normal(size=self.width - 1)]


@dataclass(frozen=True)
class PlainModel(WordCounter, WordVectors):
    """Both, as a LoadedModel that a run can be made from."""

    source: ModelSource = SOURCE
    family, open_head = "plain", False

    @property
    def head(self):
        return self.source.head

    def read_as(self, **changes):
        return PlainModel(replace(self.source, **changes))
