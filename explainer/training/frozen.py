"""The output of BERT's frozen blocks, computed once and kept on disk for all epochs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from explainer.core.progress import Report
from explainer.model.network.classifier import Classifier
from explainer.model.network.tokens import Ids

TEXTS_AT_ONCE = 256
_STORED = np.dtype("<f2")  # a block's output is layer-normalised, so it is far from float16's limit


class FrozenStates:
    """A file of hidden states, a row for each token, text after text. It only grows, so its size shows the progress."""

    def __init__(self, classifier: Classifier, ids: Sequence[Ids], path: Path) -> None:
        self.classifier, self.ids, self.path = classifier, ids, path
        self.width: int = classifier.network.config.hidden_size
        self.offsets = np.cumsum([0, *map(len, ids)]) * self.width * _STORED.itemsize  # in bytes

    @property
    def missing_bytes(self) -> int:
        return int(self.offsets[-1] - self.offsets[self._texts_done()])

    def _texts_done(self) -> int:
        """How many texts need not be computed again: all of them, or the whole chunks that the file holds."""
        size = self.path.stat().st_size if self.path.exists() else 0
        complete = int(np.searchsorted(self.offsets, size, side="right")) - 1
        return complete if complete == len(self.ids) else complete // TEXTS_AT_ONCE * TEXTS_AT_ONCE

    def fill(self, report: Report) -> None:
        """Compute and append the states that the file lacks."""
        done = self._texts_done()
        with self.path.open("ab") as file:
            file.truncate(self.offsets[done])
            for start in range(done, len(self.ids), TEXTS_AT_ONCE):
                file.writelines(self.classifier.within_memory(partial(self._compute, start, report)))
                file.flush()
                os.fsync(file.fileno())

    def _compute(self, start: int, report: Report) -> list[bytes]:
        """The float16 states of the chunk of texts from `start` on, as bytes for each text."""
        ids = self.ids[start : start + TEXTS_AT_ONCE]
        bert = self.classifier.network.bert
        states: dict[int, bytes] = {}
        with self.classifier.borrowed(whole=True), torch.no_grad(), _all_but_last(bert):
            for batch in self.classifier.batches(ids):
                report("Running the frozen blocks", start + len(states), len(self.ids))
                hidden = bert(**batch.inputs).last_hidden_state.cpu().numpy().astype(_STORED)
                states |= {row: hidden[line, : len(ids[row])].tobytes() for line, row in enumerate(batch.rows)}
        return [states[row] for row in range(len(ids))]

    def read(self, rows: Sequence[int]) -> torch.Tensor:
        """(tokens, width): these texts' tokens, one text after the other."""
        parts = bytearray()
        with self.path.open("rb") as file:
            for row in rows:
                file.seek(self.offsets[row])
                parts += file.read(self.offsets[row + 1] - self.offsets[row])
        stored = np.frombuffer(parts, dtype=_STORED).reshape(-1, self.width)
        return torch.from_numpy(stored).to(self.classifier.device).float()


@contextmanager
def _all_but_last(bert: Any) -> Iterator[None]:
    """Take BERT's last block out for a while."""
    blocks = bert.encoder.layer
    bert.encoder.layer = blocks[:-1]
    try:
        yield
    finally:
        bert.encoder.layer = blocks
