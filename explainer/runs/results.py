"""A finished run, opened. Nothing here needs the model."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from explainer.concepts.discovery import Tree
from explainer.concepts.tcav import Scores, default_threshold, sensitivities
from explainer.core.errors import Cure, ExplainerError, find_class
from explainer.core.heads import Head
from explainer.core.settings import MEASURED
from explainer.runs.cavs import Cavs
from explainer.runs.concepts import Concepts
from explainer.runs.differences import DIFFERENCES, OWN_DIFFERENCES, Differences
from explainer.runs.metadata import Metadata
from explainer.runs.texts import Texts, Words
from store.extras import ExtrasFile
from store.measures import NO_CLASS, Measure, T
from store.results import ResultsFile

MOST_KEPT_TEXTS = 10_000  # above it, scores take hundreds of megabytes, so only one class's are cached


class Results:
    """A finished run's texts, words, concepts, scores and verdicts, read from its folder when first asked for.

    If `redacted`, its concepts, findings and repairs name nothing that only a few of the texts hold.
    """

    def __init__(self, folder: Path, *, redacted: bool = False) -> None:
        self.folder, self.redacted = folder, redacted
        self.file, self.extras = ResultsFile(folder), ExtrasFile(folder)
        self.meta = Metadata.from_stored(self.file.meta)
        self.settings, self.layer, self.task = self.meta.settings, self.meta.layer, self.meta.model.task
        self.head = Head(self.meta.head, self.file.classes(), self.settings.cutoffs)
        self.classes = self.head.classes
        self.texts = Texts(self.file, self.head)
        self.words = Words(self.file, self.texts)
        self.cavs = Cavs(self.file, self.extras, self.texts, self.words, self.settings.seed)
        self.concepts = Concepts(self.file, self.extras, self.texts, self.words, self.cavs, redacted)
        self._scores = lru_cache(maxsize=8)(self._score_by_gradients)
        self._differences = lru_cache(maxsize=8)(self._read_differences)
        self._measured_scores = lru_cache(maxsize=8)(self._score_by_differences)
        self._verdicts = lru_cache(maxsize=1)(self._read_verdicts)
        self._unsaved = threading.local()

    @cached_property
    def truncated(self) -> np.ndarray:
        """(texts,) booleans: whether the model left a part of each text unread."""
        cut = (self.texts.table["read_to"] < self.texts.table["text"].str.len()).to_numpy(copy=True)
        cut[self.meta.diagnostics.cut_at_start] = True
        return cut

    @property
    def accuracy_split(self) -> str | None:
        """The split that accuracy is measured on: "test", else "validation". None if the run's source has neither."""
        return next((split for split in ("test", "validation") if split in self.meta.data.split_rows), None)

    @cached_property
    def counts_for_accuracy(self) -> np.ndarray:
        """(texts,) booleans: the texts of `accuracy_split`, or all of them if there is no such split."""
        rows, split = self.texts.table["row"].to_numpy(), self.accuracy_split
        return np.isin(rows, self.meta.data.split_rows[split]) if split else np.ones(len(rows), dtype=bool)

    def class_id(self, name: str) -> int:
        return find_class(name, self.classes)

    def found_in(self, class_id: int) -> str | None:
        return None if class_id == NO_CLASS else self.classes[class_id]

    def gradients(self, class_id: int, method: str) -> np.ndarray:
        """(texts, width): the gradients of a class's log-odds, for the texts that this method scores."""
        if not self.task.capabilities.has_gradients:
            raise ExplainerError(
                f"The {method} method needs gradients, and this run's model is a function or quantised, and has none. "
                f"Use the {MEASURED} method."
            )
        text_ids, gradients = self.file.gradients(class_id)
        return gradients[self.texts.labels[text_ids, class_id]] if method == "paper" else gradients

    def scores(self, class_id: int, method: str) -> Scores:
        if method == MEASURED:
            return self._measured_scores(class_id, self.extras.stamp())
        return self._scores(class_id, method, tuple(self.concepts.own.index))

    @property
    def is_measured(self) -> bool:
        """Whether the `measured` method can rank this run's concepts."""
        return self.differences(min(self.concepts.class_ids, default=0)) is not None

    def differences(self, class_id: int) -> Differences | None:
        return self._differences(class_id, self.extras.stamp())

    def _read_differences(self, class_id: int, _stamp: object) -> Differences | None:
        return self.extras.read(DIFFERENCES.of_class(class_id))

    def _score_by_differences(self, class_id: int, _stamp: object) -> Scores:
        differences = self.differences(class_id)
        if differences is None and not self.task.capabilities.has_gradients:  # no other method could show its concepts
            differences = Differences([0], [[0.0, 0.0]], {})
        if differences is None:
            raise ExplainerError(
                f"The concepts of the run {self.folder.name!r} have not been measured on the model.",
                Cure("findings", "`explainer findings RUN` measures them; if it has, raise its --budget."),
            )
        changes = {stored.id: stored.changes.get(class_id, []) for stored in self.extras.read_all(OWN_DIFFERENCES)}
        own_changes = [changes.get(concept_id, []) for concept_id in self.concepts.own.index]
        return differences.scores(self.concepts.discovered.index.tolist(), own_changes)

    def _score_by_gradients(self, class_id: int, method: str, _own_ids: tuple[str, ...]) -> Scores:
        gradients, count = self.gradients(class_id, method), len(self.concepts.discovered)
        if len(gradients) > MOST_KEPT_TEXTS:
            self._scores.cache_clear()
        # In two products, so that not even the rounding of the others' scores depends on the user's concepts.
        discovered, added = (sensitivities(gradients, cavs) for cavs in np.split(self.concepts.cavs(method), [count]))
        threshold = default_threshold(discovered, method)
        concepts = np.hstack([discovered, added]) if added.shape[1] else discovered
        return Scores(concepts, sensitivities(gradients, self.cavs.random(method)), threshold, count)

    def tree(self, class_id: int) -> Tree:
        word_ids, linkage = self.file.tree(class_id)
        return Tree(word_ids, self.concepts.membership.class_means[class_id], linkage)

    def cached(self, measure: Measure[T], compute: Callable[[], T]) -> T:
        """The stored value, which is computed and stored first if it is missing.

        It is computed again each time if the run's folder is read-only, or if it comes out as None.
        """
        if (stored := self.extras.read(measure)) is not None:
            return stored
        if (computed := compute()) is None:
            return computed
        row = measure.holding(computed)
        with self.caching_together():
            self._unsaved.rows[row.name, row.class_id] = row
        return measure.from_json(json.loads(row.value))  # the first answer is then the same as every later one

    @contextmanager
    def caching_together(self) -> Iterator[None]:
        """Store all that `cached` computes in this block, in this thread, with a single write at its end."""
        if hasattr(self._unsaved, "rows"):
            yield
            return
        self._unsaved.rows = {}
        try:
            yield
        finally:
            if rows := vars(self._unsaved).pop("rows"):
                with suppress(ExplainerError):
                    self.extras.write(*rows.values())

    @property
    def verdicts(self) -> pd.DataFrame:
        """The verdicts, indexed by (concept_id, class_id). Read again whenever any process has added to the run."""
        return self._verdicts(self.extras.stamp())

    def _read_verdicts(self, _stamp: object) -> pd.DataFrame:
        rows = self.extras.verdicts()
        rows = rows[rows["concept_id"].isin(self.concepts.table.index)]  # a concept may be removed during its test
        return rows.astype({"concept_id": object}).set_index(["concept_id", "class_id"])

    def verdicts_for(self, class_id: int) -> pd.DataFrame:
        """The verdicts for one class, indexed by concept id."""
        verdicts = self.verdicts
        return verdicts[verdicts.index.get_level_values("class_id") == class_id].droplevel("class_id").rename_axis(None)
