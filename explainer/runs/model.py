"""The model that made a run, loaded when it is first needed. What is stored can be read without it."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from explainer.core.errors import Cure, ExplainerError
from explainer.core.heads import probability
from explainer.core.progress import log
from explainer.core.settings import PRECISIONS
from explainer.core.workers import Workers
from explainer.model import interface
from explainer.model.interface import Encoded, Encoder, LoadedModel, Spans
from explainer.model.source import ModelSource, NotFound, OtherModel, UnusedWeights
from explainer.runs.results import Results

COMPARED_TEXTS, COMPARED_CHARACTERS = 32, 4000
TASK_TEXTS = 64  # for one worker at a time
COMPARED_CALLS = 8  # of a function
_CURE = Cure("moved_model", "Say where it is now with --model, or in Python with open_run(run, model=...).")


def answers_alike(model: LoadedModel, texts: Sequence[str], stored: np.ndarray, calls: int = COMPARED_CALLS) -> bool:
    """Whether it gives a few of these texts their stored log-odds, but for the rounding of another device.

    That shows what no fingerprint holds, such as an edited config.json. A function is asked about `calls` texts.
    """
    task = model.source.task
    rows = np.unique(np.linspace(0, len(stored) - 1, calls if task.is_function else COMPARED_TEXTS).astype(int))
    if task.varies:
        return True
    if task.is_function:  # near 0 and 1, a service's rounding is large in log-odds
        now = model.log_odds([texts[row] for row in rows])
        return np.allclose(probability(now), probability(stored[rows]), atol=0.02)
    rows = rows[: 1 + np.searchsorted(np.cumsum([len(texts[row]) for row in rows]), COMPARED_CHARACTERS)]
    slack = 0.05 if model.source.precision == PRECISIONS[0] else 1.0
    return np.allclose(model.log_odds([texts[row] for row in rows]), stored[rows], slack, slack, equal_nan=True)


class RunModel:
    """It stands in for that model as a Model, an Encoder and as Tokenized."""

    def __init__(self, results: Results, asked: ModelSource, at_hand: LoadedModel | None = None) -> None:
        """`asked` has the device, and a location if the model has moved. A model `at_hand` is never let go of."""
        facts = results.meta.model
        self.head, self.layers, self.width = results.head, facts.layers, results.meta.width
        self._texts, self._moved = results.texts, asked.location is not None
        # A test compares the model's answers with the stored ones, so it is read in the same way.
        self._source = replace(facts.to_source(asked), head=results.head, precision=results.settings.precision)
        if at_hand and at_hand.source.split_own_tokens != self._source.split_own_tokens:
            at_hand = at_hand.read_as(split_own_tokens=self._source.split_own_tokens)
        self.asked, self.device = asked, asked.device
        self._loaded = self._at_hand = at_hand
        self._lock = threading.Lock()
        self.workers: Workers | None = None  # that answer in this process's place

    @property
    def loaded(self) -> LoadedModel:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._load()
            return self._loaded

    @property
    def stand_in(self) -> Encoder:
        return interface.without_answers(self.loaded)

    def release(self) -> None:
        """Let go of the model. It is loaded again when it is next needed."""
        self._loaded = self._at_hand

    def _load(self) -> LoadedModel:
        if not self._moved and not self._source.location:
            raise ExplainerError("This run's model was handed over in Python, and was never saved.", _CURE)
        from explainer.model.loading import load_model

        first_release = self._source.tokenizer_digest is None  # its runs are warned of what a later one is refused for
        try:
            model = load_model(self._source)
        except UnusedWeights as error:
            if not first_release:
                raise
            log.warning(error.cause)
            model = error.model
        except OtherModel as error:
            raise ExplainerError(error.cause, _CURE) from error
        except NotFound as error:
            raise ExplainerError(f"This test needs the run's model. {error.cause} Has it moved?", _CURE) from error
        except ExplainerError as error:
            raise error.after("This test needs the run's model.") from error
        if not answers_alike(model, self._texts.table["text"].tolist(), self._texts.log_odds):
            changed = (
                f"The model {model.source.location!r} answers this run's texts otherwise than it did, so its "
                "tokenizer, configuration or code has changed."
            )
            if not first_release:
                raise ExplainerError(f"{changed} Use the model as it was, or make a new run.", _CURE)
            log.warning(f"{changed} New tests of this run will be wrong: make a new run.")
        return model

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        if self.workers is None or not texts:
            return self.loaded.log_odds(texts)
        order = np.argsort([len(text) for text in texts], kind="stable")  # so that a task's batches hold little padding
        return interface.spread_log_odds(self.workers, [texts[at] for at in order], TASK_TEXTS)[np.argsort(order)]

    def encode(
        self, texts: Sequence[str], layers: Sequence[int], classes: Sequence[Sequence[int]] | None = None
    ) -> Iterator[tuple[int, Encoded]]:
        return self.loaded.encode(texts, layers, classes)

    def masked_log_odds(self, texts: Sequence[str], masked: Sequence[Spans]) -> np.ndarray:
        return interface.masked_log_odds(self.loaded, texts, masked)

    def unknown_words(self, words: Sequence[str]) -> list[str]:
        return interface.unknown_words(self.loaded, words)

    def related_words(self, words: Sequence[str], most: int) -> list[str]:
        return interface.related_words(self.loaded, words, most)
