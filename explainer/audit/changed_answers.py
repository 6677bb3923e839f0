"""What two models do with the texts that both runs have: accuracy, recalls, and the answers that changed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from explainer.audit.slices import Population, striking_slices
from explainer.core.intervals import paired_interval
from explainer.model.record import REPAIR_RECORD
from explainer.runs.results import Results

_ACCURACY = "measure class texts before after low high".split()
_CHANGED = "row text label before after".split()


@dataclass(frozen=True)
class SharedTexts:
    """The texts that both runs have and both models answered, by their ids in the later run."""

    after: Results
    text_ids: np.ndarray
    earlier: np.ndarray  # (texts, later classes) booleans: the earlier model's answers
    earlier_names: list[str]  # the same in words, which may name a class that the later model lacks

    @classmethod
    def of(cls, before: Results, after: Results) -> "SharedTexts":
        old_id = {
            text: text_id for text_id, text in enumerate(before.texts.table["text"]) if before.texts.answered[text_id]
        }
        shared = {
            text_id: old_id[text]
            for text_id, text in enumerate(after.texts.table["text"])
            if text in old_id and after.texts.answered[text_id]
        }
        given = before.texts.predicted[list(shared.values())]
        same_class = np.equal.outer(*([name.casefold() for name in run.classes] for run in (before, after)))
        return cls(after, np.array(list(shared), dtype=int), given @ same_class, _names(before, given))

    @property
    def differs(self) -> np.ndarray:
        """(texts,) booleans: whether the two answers differ."""
        return (self.earlier != self.after.texts.predicted[self.text_ids]).any(axis=1)

    def accuracy(self) -> pd.DataFrame:
        """The accuracy and each class's recall by the later run's labels, with the change's paired 95% interval."""
        after, rows = self.after, []
        counted = after.counts_for_accuracy[self.text_ids] & after.meta.labelled
        if Path(after.meta.model.source, REPAIR_RECORD).is_file():  # a repair has learnt from all the others
            counted &= after.texts.held_out[self.text_ids]
        labels, weights = after.texts.labels[self.text_ids], after.texts.table["weight"].to_numpy()[self.text_ids]
        given = np.array([self.earlier, after.texts.predicted[self.text_ids]])
        measures: list[tuple[str | None, np.ndarray, np.ndarray]] = [(None, (given == labels).all(axis=2), counted)]
        measures += [(name, given[:, :, place], counted & labels[:, place]) for place, name in enumerate(after.classes)]
        for class_name, right, among in measures:
            if among.any():
                old, new = right[:, among].astype(float)
                shares = np.average([old, new], axis=1, weights=weights[among])
                interval = paired_interval(new - old, weights[among])
                rows.append(["recall" if class_name else "accuracy", class_name, len(old), *shares, *interval])
        return pd.DataFrame(rows, columns=_ACCURACY, dtype=object).astype(dict.fromkeys(_ACCURACY[3:], float))

    def changed(self) -> pd.DataFrame:
        """The texts whose answer changed."""
        after, text_ids = self.after, self.text_ids[self.differs]
        texts = after.texts.table.iloc[text_ids]
        labels = _names(after, after.texts.labels[text_ids]) if after.meta.labelled else [None] * len(text_ids)
        earlier = [name for name, differs in zip(self.earlier_names, self.differs, strict=True) if differs]
        columns = (
            texts["row"].tolist(),
            texts["text"].tolist(),
            labels,
            earlier,
            _names(after, after.texts.predicted[text_ids]),
        )
        return pd.DataFrame(list(zip(*columns, strict=True)), columns=_CHANGED, dtype=object)

    def slices(self) -> pd.DataFrame:
        """What the changed texts share: the slices in which clearly more answers changed than elsewhere."""
        shared, differs = np.zeros((2, len(self.after.texts)), dtype=bool)
        shared[self.text_ids], differs[self.text_ids] = True, self.differs
        slices = striking_slices(self.after, [Population(None, None, shared, differs)])
        return slices.drop(columns=["label", "missed"]).rename(columns={"error_rate": "changed"})


def _names(results: Results, given: np.ndarray) -> list[str]:
    """(texts, classes) booleans as the names of each text's classes."""
    names = np.array(results.classes, dtype=object)
    return [", ".join(names[row]) for row in given]
