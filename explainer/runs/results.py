"""A finished run, opened. Nothing here needs the model."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explainer.concepts.discovery import Tree
from explainer.concepts.tcav import Scores, default_threshold, sensitivities
from explainer.core.errors import Cure, ExplainerError, find_class
from explainer.core.heads import Head
from explainer.core.settings import MEASURED
from explainer.runs.concepts import Concepts
from explainer.runs.differences import STORED_AS, Differences
from explainer.runs.metadata import Metadata
from explainer.runs.texts import Texts, Words
from store.extras import NO_CLASS, ExtrasFile
from store.results import ResultsFile

MOST_KEPT_TEXTS = 10_000  # the scores of more take hundreds of megabytes, so one class's are kept at a time


class Results:
    def __init__(self, folder: Path, *, redacted: bool = False) -> None:
        """If `redacted`, its concepts, findings and repairs name nothing that only a few of the texts hold."""
        self.folder, self.redacted = folder, redacted
        self.file, self.extras = ResultsFile(folder), ExtrasFile(folder)
        self.meta = Metadata.from_stored(self.file.meta)
        self.settings, self.layer, self.task = self.meta.settings, self.meta.layer, self.meta.model.task
        self.head = Head(self.meta.head, self.file.classes(), self.settings.cutoffs)
        self.classes = self.head.classes
        self.texts = Texts(self.file, self.head)
        self.words = Words(self.file, self.texts)
        self.concepts = Concepts(self.file, self.extras, self.texts, self.words, self.meta.width, redacted)
        self._scores = lru_cache(maxsize=8)(self._score)
        self._differences = lru_cache(maxsize=8)(self._read_differences)
        self._measured = lru_cache(maxsize=8)(self._measure)
        self._random_cavs = lru_cache(maxsize=2)(self.file.random_cavs)
        self._verdicts = lru_cache(maxsize=1)(self._read_verdicts)
        self._unsaved = threading.local()

    @cached_property
    def truncated(self) -> np.ndarray:
        """(texts,) booleans: whether the model left a part of each text unread."""
        cut = (self.texts.table["read_to"] < self.texts.table["text"].str.len()).to_numpy(copy=True)
        cut[self.meta.diagnostics.cut_at_start] = True
        return cut

    def class_id(self, name: str) -> int:
        return find_class(name, self.classes)

    def found_in(self, class_id: int) -> str | None:
        return None if class_id == NO_CLASS else self.classes[class_id]

    def gradients(self, class_id: int, method: str) -> np.ndarray:
        """(texts, width) for the texts that this method scores."""
        if not self.task.capabilities.has_gradients:
            raise ExplainerError(
                f"The {method} method needs gradients, and this run's model is a function, which has none. Use the "
                f"{MEASURED} method."
            )
        text_ids, gradients = self.file.gradients(class_id)
        return gradients[self.texts.labels[text_ids, class_id]] if method == "paper" else gradients

    def scores(self, class_id: int, method: str) -> Scores:
        if method == MEASURED:
            return self._measured(class_id, self.extras.stamp())
        return self._scores(class_id, method, tuple(self.concepts.own.index))

    @property
    def is_measured(self) -> bool:
        """Whether the `measured` method can rank its concepts."""
        return self.differences(min(self.concepts.class_ids, default=0)) is not None

    def differences(self, class_id: int) -> Differences | None:
        return self._differences(class_id, self.extras.stamp())

    def _read_differences(self, class_id: int, _stamp: object) -> Differences | None:
        stored = self.extras.measure(STORED_AS, class_id)
        return Differences(**stored) if stored else None

    def _measure(self, class_id: int, _stamp: object) -> Scores:
        differences = self.differences(class_id)
        if differences is None and not self.task.capabilities.has_gradients:  # no other method could show its concepts
            differences = Differences([0], [[0.0, 0.0]], {})
        if differences is None:
            raise ExplainerError(
                f"The concepts of the run {self.folder.name!r} have not been measured on the model.",
                Cure("findings", "`explainer findings RUN` measures them; if it has, raise its --budget."),
            )
        stored = {one["id"]: one["changes"] for one in self.extras.measures(STORED_AS)}
        own = {one: stored.get(one, {}).get(str(class_id), []) for one in self.concepts.own.index}
        return differences.scores(self.concepts.discovered.index.tolist(), own)

    def _score(self, class_id: int, method: str, _own_ids: tuple[str, ...]) -> Scores:
        gradients, count = self.gradients(class_id, method), len(self.concepts.discovered)
        if len(gradients) > MOST_KEPT_TEXTS:
            self._scores.cache_clear()
        # In two products, so that not even the rounding of the others' scores depends on the user's concepts.
        discovered, own = (sensitivities(gradients, part) for part in np.split(self.concepts.cavs(method), [count]))
        threshold = default_threshold(discovered, method)
        concepts = np.hstack([discovered, own]) if own.shape[1] else discovered
        return Scores(concepts, sensitivities(gradients, self._random_cavs(method)), threshold, count)

    def tree(self, class_id: int) -> Tree:
        word_ids, linkage = self.file.tree(class_id)
        return Tree(word_ids, self.concepts.membership.class_means[class_id], linkage)

    def remembered(self, name: str, class_id: int, compute: Callable[[], Any]) -> Any:
        """A measure that JSON can hold, computed once. On a read-only disk, or if it is None, it is computed again."""
        value = self.extras.measure(name, class_id)
        if value is None and (value := compute()) is not None:
            with self.remembering_together():
                self._unsaved.measures[name, class_id] = value
        return value

    @contextmanager
    def remembering_together(self) -> Iterator[None]:
        """What this thread computes meanwhile is stored at the end, in one write."""
        if hasattr(self._unsaved, "measures"):
            yield
            return
        self._unsaved.measures = {}
        try:
            yield
        finally:
            if measures := vars(self._unsaved).pop("measures"):
                with suppress(ExplainerError):
                    self.extras.set_measures(measures)

    @property
    def verdicts(self) -> pd.DataFrame:
        """By (concept_id, class_id). Read again whenever any process has added to the run."""
        return self._verdicts(self.extras.stamp())

    def _read_verdicts(self, _stamp: object) -> pd.DataFrame:
        rows = self.extras.verdicts()
        rows = rows[rows["concept_id"].isin(self.concepts.table.index)]  # one may have been removed while it was tested
        return rows.astype({"concept_id": object}).set_index(["concept_id", "class_id"])

    def verdicts_for(self, class_id: int) -> pd.DataFrame:
        """By concept."""
        verdicts = self.verdicts
        return verdicts[verdicts.index.get_level_values("class_id") == class_id].droplevel("class_id").rename_axis(None)
