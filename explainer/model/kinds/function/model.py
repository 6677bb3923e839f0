"""Any function from texts to probabilities, as a model. A stand-in gives the activations, and nothing the gradients."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from explainer.core.errors import Cure, ExplainerError, first_line, shortened
from explainer.core.heads import Head, HeadKind, from_probabilities, renamed
from explainer.core.notes import Note
from explainer.core.progress import waiting_for
from explainer.core.seeds import digest
from explainer.core.settings import FUNCTION_TEXTS
from explainer.model.interface import PROBES, Encoded, Encoder
from explainer.model.kinds.function.replies import Replies, read_replies, read_scores, stated_classes
from explainer.model.source import ModelSource
from explainer.texts.pairs import halves
from explainer.texts.sampling import spread_over

MIN_PROBABILITY = 1e-6  # a probability of 0 would have infinite log-odds
STEADY_TOLERANCE = 0.01  # by which a steady function's probabilities for one text may differ between calls
SUSPICIOUS_TIE = 8  # texts in one call that all get the same answer
SUM_TOLERANCE = 0.05  # by which probabilities of classes that exclude each other may miss 1, since services round


class Function:
    """A black box as a `LoadedModel`, once it is `examined`. Answers are cached, so no text is asked twice."""

    family, open_head = "function", False

    def __init__(self, call: Callable[..., Any], stand_in: Callable[[], Encoder], source: ModelSource) -> None:
        """The stand-in is loaded only when it is needed."""
        self._call, self._stand_in, self.source = call, cache(stand_in), source
        self._names = renamed(_stated_classes(call), source.task.classes)
        self._cache: dict[str, np.ndarray] = {}
        self._lock = threading.Lock()

    @property
    def stand_in(self) -> Encoder:
        return self._stand_in()

    @property
    def head(self) -> Head:
        assert self.source.head is not None
        return self.source.head

    @property
    def layers(self) -> int:
        return self.stand_in.layers

    @property
    def width(self) -> int:
        return self.stand_in.width

    def read_as(self, **changes: Any) -> "Function":
        other = copy.copy(self)
        other.source = replace(self.source, **changes)
        return other

    def examined(self, texts: Sequence[str]) -> tuple["Function", list[Note]]:
        """Ask some texts twice, to learn the function's classes, its kind of head, and whether its answers vary."""
        probe = list(dict.fromkeys(spread_over(texts, PROBES // 2)))
        first, second = self._ask(probe), self._ask(probe)
        self._cache.update(zip(probe, first.shares, strict=True))
        is_score = self.source.task.score
        multi_label = not _sums_to_one(first.shares).all()
        if multi_label and not is_score and not np.ptp(first.shares, axis=1).any():
            raise ExplainerError(
                f"The function gives all classes the same probability, such as {first.shares[0].round(3).tolist()}, "
                "so it decides nothing. Some builds of fastText do that for a list of texts: ask about each alone."
            )
        kind: HeadKind = "score" if is_score else "multi-label" if multi_label else "softmax"
        classes = first.classes or tuple(f"LABEL_{number}" for number in range(first.shares.shape[1]))
        change = float(np.abs(first.shares - second.shares).max())
        applicable = {
            "function_multi_label": kind == "multi-label",
            "bare_labels": first.bare,
            "certain": np.isin(first.shares, (0, 1)).any() and not first.bare and not is_score,
        }
        notes = [Note(name) for name, applies in applicable.items() if applies]
        if change > STEADY_TOLERANCE:
            notes.append(Note("answers_vary", {"change": change}))
        # A function has no weights to know it by, only its name and its answers.
        answers = None if change > STEADY_TOLERANCE / 10 else np.round(first.shares, 2).tolist()
        name = self.source.location or getattr(self._call, "__qualname__", type(self._call).__name__)
        task = replace(self.source.task, classes=first.classes, varies=change > STEADY_TOLERANCE)
        return self.read_as(head=Head(kind, classes), task=task, fingerprint=digest(name, answers)), notes

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        with self._lock:
            unasked = [text for text in dict.fromkeys(texts) if text not in self._cache]
            for start in range(0, len(unasked), FUNCTION_TEXTS):
                batch = unasked[start : start + FUNCTION_TEXTS]
                shares = self._ask(batch).shares
                self._check_still_answering(shares)
                self._cache.update(zip(batch, shares, strict=True))
            rows = [self._cache[text] for text in texts]
        if lengths := {len(row) for row in rows} - {len(self.head.classes)}:
            raise ExplainerError(
                f"The function returned {lengths.pop()} probabilities a text, and earlier {len(self.head.classes)}. It "
                "must always give one for each class."
            )
        shares = np.array(rows).reshape(len(texts), len(self.head.classes))
        if self.head.kind == "score":
            return shares.astype(np.float32)
        if self.head.kind != "multi-label" and len(wrong_sums := np.flatnonzero(~_sums_to_one(shares))):
            raise ExplainerError(
                f"The function's probabilities added up to 1 at first, but they add up to "
                f"{shares[wrong_sums[0]].sum():.2f} for {shortened(texts[wrong_sums[0]], 60)!r}.",
                Cure("multi_label", "If a text can have several classes or none, give --multi-label."),
            )
        shares = shares.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        log_odds = np.log(shares / (1 - shares)) if self.head.kind == "multi-label" else from_probabilities(shares)
        return log_odds.astype(np.float32)

    def _check_still_answering(self, shares: np.ndarray) -> None:
        """Refuse a batch of equal answers if a text with another known answer now gets that answer too.

        A service that is down may give every text a default, which must not be cached.
        """
        if len(shares) < SUSPICIOUS_TIE or np.ptp(shares, axis=0).any() or self.source.task.varies:
            return
        for text, known in self._cache.items():
            if known.shape == shares[0].shape and not np.allclose(known, shares[0], atol=5 * STEADY_TOLERANCE):
                if np.array_equal(self._ask([text]).shares[0], shares[0]):
                    raise ExplainerError(
                        f"The function has begun to give every text the same answer, even {shortened(text, 60)!r}, "
                        "which it answered otherwise before. None of those answers is kept. Mend it or wait, and "
                        "repeat the command."
                    )
                return

    def _ask(self, texts: Sequence[str]) -> Replies:
        """Call the function once, and parse what it returns."""
        task = self.source.task
        try:
            with waiting_for(f"the function, which was asked about {len(texts)} texts"):
                returned = self._call([*map(halves, texts)] if task.pairs else list(texts))
                returned = list(returned) if isinstance(returned, Iterator) else returned  # which may fail only now
        except (Exception, SystemExit) as error:  # the status of its sys.exit() must not become ours
            raise ExplainerError(
                f"The function failed with {type(error).__name__}: {first_line(error)[:200]}. It is given a list of "
                f"{'pairs of texts' if task.pairs else 'texts'}. Mend it or wait, and repeat the command: a run or a "
                "stored test resumes where it stopped."
            ) from error
        replies = (read_scores if task.score else read_replies)(returned, len(texts), self._names)
        self._names = replies.classes
        return replies

    def encode(
        self, texts: Sequence[str], layers: Sequence[int], classes: Sequence[Sequence[int]] | None = None
    ) -> Iterator[tuple[int, Encoded]]:
        """The stand-in's activations with the function's log-odds. The function counts as reading each text whole."""
        if any(map(len, classes or ())):
            raise ExplainerError("A function has no gradients. Use the measured method, which needs none.")
        log_odds = self.log_odds(texts)
        for row, encoding in self.stand_in.encode(texts, layers):
            yield row, replace(encoding, log_odds=log_odds[row], read_to=len(texts[row]))


def _sums_to_one(shares: np.ndarray) -> np.ndarray:
    """(texts,) booleans: whether each row of probabilities adds up to 1."""
    return np.abs(shares.sum(axis=1) - 1) <= SUM_TOLERANCE


def _stated_classes(call: Any) -> tuple[str, ...]:
    """The classes of the scikit-learn model whose method `call` is. Mere numbers count only for `predict`."""
    classes, named = stated_classes(getattr(call, "__self__", None))
    return classes if named or getattr(call, "__name__", "") == "predict" else ()
