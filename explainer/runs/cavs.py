"""The CAVs of a run's discovered concepts and of its random word sets. The paper's are fitted when first needed."""

import threading
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from explainer.concepts.cavs import neutral_pools, paper_cavs, with_random_sets
from explainer.core.errors import ExplainerError
from explainer.core.progress import log
from explainer.core.seeds import stream
from explainer.runs.texts import Texts, Words
from store.database import changing
from store.extras import ExtrasFile
from store.results import ResultsFile
from store.vectors import Activations, RowFile

_WORDS_AT_ONCE = 20_000


class Cavs:
    """Reads a run's CAVs by method. They are kept in memory once read."""

    def __init__(self, file: ResultsFile, extras: ExtrasFile, texts: Texts, words: Words, seed: int) -> None:
        self._file, self._extras, self._texts, self._words, self._seed = file, extras, texts, words, seed
        self._width: int = file.meta["width"]
        self._both, self._lock = lru_cache(maxsize=2)(self._read), threading.Lock()  # so that only one thread fits
        self._has_svms = lru_cache(maxsize=1)(lambda _stamp: self._stored("paper") is not None)
        self.may_fit = True  # a read-only dashboard does not, and offers the paper's method only if it `has_svms`

    @property
    def has_svms(self) -> bool:
        """Whether the paper's CAVs are stored."""
        return self._has_svms(self._extras.stamp())

    def discovered(self, method: str) -> np.ndarray:
        """(discovered concepts, width), in the order of their ids."""
        with self._lock:
            return self._both(method)[0]

    def random(self, method: str) -> np.ndarray:
        """(random word sets, width)."""
        with self._lock:
            return self._both(method)[1]

    def _read(self, method: str) -> list[np.ndarray]:
        if (vectors := self._stored(method)) is None:
            vectors = self._fit_svms().astype(np.float32)
            with suppress(ExplainerError):  # in a read-only folder, each process fits them anew
                self._extras.set_paper_cavs(vectors)
        return np.split(vectors, [self._count])

    @cached_property
    def _count(self) -> int:
        return self._file.sizes()["concepts"]

    def _stored(self, method: str) -> np.ndarray | None:
        """The concepts' CAVs and then the random sets'; None if they are yet to be fitted."""
        with self._file.kept_open():
            if len(published := self._file.cavs(method)) == self._count:
                return np.vstack([published, self._file.random_cavs(method)])
        fitted = self._extras.paper_cavs(self._width)
        return fitted if len(fitted) else None

    def _fit_svms(self) -> np.ndarray:
        """The paper's CAVs, exactly as a run with the paper's preset fits them at once."""
        log.warning("The paper's method needs an SVM for each concept. They are fitted now, once.")
        texts, text_of = self._texts, self._words.text_of
        all_words = np.flatnonzero(~texts.held_out[text_of])
        clustered = [self._file.tree(class_id)[0] for class_id in range(texts.labels.shape[1])]
        with TemporaryDirectory() as scratch:
            return paper_cavs(
                self._copied_activations(Path(scratch, "activations.f16")),
                with_random_sets(self._file.members(), all_words, self._seed),
                neutral_pools(clustered, all_words, texts.labels.sum(axis=1)[text_of] > 0),
                stream(self._seed, "neutral words"),
            )

    def _copied_activations(self, path: Path) -> Activations:
        """All words' activations, in a plain file. Scattered rows are read from it far sooner than from DuckDB."""
        word_ids, scales = np.arange(len(self._words)), []
        with changing(path), path.open("wb") as file, self._file.kept_open():
            for first in range(0, len(word_ids), _WORDS_AT_ONCE):
                part = self._file.activations(word_ids[first : first + _WORDS_AT_ONCE])
                file.write(part.half[:].tobytes())
                scales.append(part.scale)
        return Activations(RowFile(path, (len(word_ids), self._width)), np.concatenate(scales))
