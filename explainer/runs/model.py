"""The model that made a run, loaded when it is first needed. What is stored can be read without it."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from explainer.core.errors import ExplainerError
from explainer.model import interface
from explainer.model.interface import Encoded, LoadedModel, Spans
from explainer.model.source import ModelSource, NeedsOwnCode, OtherModel
from explainer.runs.results import Results

_CURE = "Say where it is now with --model, or in Python with open_run(run, model=...)."


class RunModel:
    """It stands in for that model as a Model, an Encoder and as Tokenized."""

    def __init__(self, results: Results, asked: ModelSource, at_hand: LoadedModel | None = None) -> None:
        """`asked` has the device, and a location if the model has moved. A model `at_hand` is never let go of."""
        facts = results.meta.model
        self.head, self.layers, self.width = results.head, facts.layers, results.meta.width
        self._moved = asked.location is not None
        # A test compares the model's answers with the stored ones, so it is read in the same way.
        self._source = replace(facts.to_source(asked), head=results.head, precision=results.settings.precision)
        self._loaded = self._at_hand = at_hand
        self._lock = threading.Lock()

    @property
    def loaded(self) -> LoadedModel:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._load()
            return self._loaded

    def release(self) -> None:
        """Let go of the model. It is loaded again when it is next needed."""
        self._loaded = self._at_hand

    def _load(self) -> LoadedModel:
        if not self._moved and not self._source.location:
            raise ExplainerError(f"This run's model was handed over in Python, and was never saved. {_CURE}")
        from explainer.model.loading import load_model

        try:
            return load_model(self._source)
        except OtherModel as error:
            raise ExplainerError(f"{error} {_CURE}") from error
        except ExplainerError as error:
            moved = "" if isinstance(error, NeedsOwnCode) else f" Has it moved? {_CURE}"
            raise ExplainerError(f"This test needs the run's model. {error}{moved}") from error

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        return self.loaded.log_odds(texts)

    def encode(
        self, texts: Sequence[str], layers: Sequence[int], classes: Sequence[Sequence[int]] | None = None
    ) -> Iterator[tuple[int, Encoded]]:
        return self.loaded.encode(texts, layers, classes)

    def masked_log_odds(self, texts: Sequence[str], masked: Sequence[Spans]) -> np.ndarray:
        return interface.masked_log_odds(self.loaded, texts, masked)

    def unknown_words(self, words: Sequence[str]) -> list[str]:
        return interface.unknown_words(self.loaded, words)

    def related_words(self, words: Sequence[str]) -> list[str]:
        return interface.related_words(self.loaded, words)
