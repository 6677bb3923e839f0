"""The model that made a run, loaded when it is first needed. What is stored can be read without it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from explainer.core.errors import Cure, ExplainerError
from explainer.core.settings import FLOAT32
from explainer.core.workers import Workers
from explainer.model import interface
from explainer.model.interface import Encoded, Encoder, LoadedModel, Spans
from explainer.model.source import ModelSource, NotFound, OtherModel
from explainer.runs.results import Results
from explainer.runs.sameness import is_same_model

TASK_TEXTS = 64  # for one worker at a time
_CURE = Cure("moved_model", "Say where it is now with --model, or in Python with open_run(run, model=...).")


def _load_by_fingerprint(source: ModelSource) -> LoadedModel:
    """Load a run's model. A run in bfloat16 may hold the fingerprint of the unrounded weights, as 0.1.0 stored it."""
    from explainer.model.loading import load_model

    try:
        return load_model(source)
    except OtherModel as mismatch:
        if source.precision != "bfloat16":
            raise
        try:
            load_model(replace(source, precision=FLOAT32, device="cpu"))
        except ExplainerError:
            raise mismatch from None
    return load_model(replace(source, fingerprint=None))


class RunModel:
    """A lazy proxy for a run's model, which can be used as a `Model`, an `Encoder` and as `Tokenized`."""

    def __init__(self, results: Results, asked: ModelSource, at_hand: LoadedModel | None = None) -> None:
        """`asked` has the device, and a location if the model has moved. A model `at_hand` is never released."""
        facts = results.meta.model
        self.head, self.layers, self.width = results.head, facts.layers, results.meta.width
        self.results, self._moved = results, asked.location is not None
        # A test compares the model's answers with the stored ones, so it is read in the same way.
        self._source = replace(facts.to_source(asked), head=results.head, precision=results.settings.precision)
        self.asked, self.device = asked, asked.device
        self._loaded = self._at_hand = at_hand
        self._lock = threading.Lock()
        self.workers: Workers | None = None  # that answer in this process's place

    @property
    def loaded(self) -> LoadedModel:
        return self.load()

    def load(self) -> LoadedModel:
        """Load the model, once. It is refused if it does not give the answers that the run has stored."""
        with self._lock:
            if self._loaded is None:
                self._loaded = self._load()
            return self._loaded

    def can_be_loaded(self) -> bool:
        """Load the model if it is still there, for work that can also do without it."""
        with suppress(ExplainerError):
            return bool(self.load())
        return False

    @property
    def stand_in(self) -> Encoder:
        """The model as an encoder only, so that a function is not called for its answers."""
        return interface.without_answers(self.loaded)

    def release(self) -> None:
        """Free the model's memory. It is loaded again when it is next needed."""
        self._loaded = self._at_hand

    def _load(self) -> LoadedModel:
        if not self._moved and not self._source.location:
            raise ExplainerError("This run's model was handed over in Python, and was never saved.", _CURE)
        try:
            model = _load_by_fingerprint(self._source)
        except OtherModel as error:
            raise ExplainerError(error.cause, _CURE) from error
        except NotFound as error:
            raise ExplainerError(f"This test needs the run's model. {error.cause} Has it moved?", _CURE) from error
        except ExplainerError as error:
            raise error.after("This test needs the run's model.") from error
        if not is_same_model(model, self.results):
            raise ExplainerError(
                f"The model {model.source.location!r} answers this run's texts otherwise than the run has stored: its "
                "tokenizer, configuration or code has changed, or an earlier version read it otherwise than its own "
                "library does. Use the model as it was, or make a new run.",
                _CURE,
            )
        return model

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, classes): the model's log-odds, from the cluster if there is one."""
        if self.workers is None or not texts:
            return self.loaded.log_odds(texts)
        order = np.argsort([len(text) for text in texts], kind="stable")  # so that a task's batches hold little padding
        return interface.spread_log_odds(self.workers, [texts[position] for position in order], TASK_TEXTS)[
            np.argsort(order)
        ]

    def encode(
        self, texts: Sequence[str], layers: Sequence[int], classes: Sequence[Sequence[int]] | None = None
    ) -> Iterator[tuple[int, Encoded]]:
        return self.loaded.encode(texts, layers, classes)

    def masked_log_odds(self, texts: Sequence[str], masked: Sequence[Spans]) -> np.ndarray:
        return interface.masked_log_odds(self.loaded, texts, masked)

    def truncated(self, texts: Sequence[str]) -> np.ndarray:
        return interface.truncated(self.loaded, texts)

    def unknown_words(self, words: Sequence[str]) -> list[str]:
        return interface.unknown_words(self.loaded, words)

    def related_words(self, words: Sequence[str], most: int) -> list[str]:
        return interface.related_words(self.loaded, words, most)

    def vocabulary(self) -> list[str]:
        """The model's own, or for a function that of its stand-in."""
        return interface.vocabulary(self.stand_in)

    def promising_words(self, contexts: Sequence[tuple[str, str]], class_id: int, limit: int) -> list[str]:
        return interface.promising_words(self.loaded, contexts, class_id, limit)
