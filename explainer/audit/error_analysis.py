"""Why is it wrong? For each kind of confusion, the concepts that are commoner in the errors than in right answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainer.audit.wrong_labels import are_doubted
from explainer.causal.ablation import random_removals, single_words
from explainer.causal.trials import RANDOM_DRAWS, Arm, Trials
from explainer.core.errors import ExplainerError
from explainer.core.heads import probability
from explainer.core.intervals import difference_interval
from explainer.core.notes import Note, Tell
from explainer.core.progress import Report
from explainer.core.seeds import stream
from explainer.core.showing import Shown
from explainer.model.interface import Model
from explainer.runs.results import Results
from explainer.texts.edits import Edit, removal

FEWEST_ERRORS = 3  # that hold a concept
EXAMPLES = 3
FALSE_DISCOVERIES = 0.1  # the q-value below which a concept counts as more than chance
_CONFUSIONS = ["label", "predicted", "errors", "right", "doubted", "examples"]
_CONCEPTS = "label predicted id name texts in_errors in_right low high q_value repaired random_repaired examples"
_WRONG_LABELS = ["row", "text", "label", "predicted", "probability"]


@dataclass(frozen=True)
class Errors(Shown):
    confusions: pd.DataFrame  # the commonest first
    concepts: pd.DataFrame  # by confusion, the most striking first
    wrong_labels: pd.DataFrame  # the errors whose label is doubted, the model's surest first


@dataclass(frozen=True)
class _Confusion:
    label: str
    predicted: str
    class_ids: tuple[int, ...]  # whose concepts matter, the wrongly given class first
    errors: np.ndarray  # texts
    right: np.ndarray  # with the same label
    doubted: np.ndarray  # those of the errors in which the label may be what is wrong
    margins: np.ndarray  # (all texts,) log-odds of the wrong answer


@dataclass(frozen=True)
class _Lead:
    """A concept that is commoner in one kind of error."""

    confusion: _Confusion
    row: dict[str, Any]
    p_value: float
    texts: list[int]  # the errors that hold it
    removed: Arm
    random: Arm


def _confusions(results: Results) -> Iterator[_Confusion]:
    labels, predicted, names = results.texts.labels, results.texts.predicted, results.classes
    answered = results.texts.answered

    def confusion(
        sides: tuple[str, str], class_ids: tuple[int, ...], masks: list[np.ndarray], margins: np.ndarray
    ) -> _Confusion:
        """`masks`: labelled with the first side, given it, labelled with the second, and given that."""
        labelled, kept, other, given = (mask & answered for mask in masks)
        wrong, rows = np.flatnonzero(labelled & given), np.flatnonzero
        doubted = are_doubted(results, wrong, rows(labelled), rows(other), margins[wrong], margins[other & given])
        return _Confusion(*sides, class_ids, wrong, rows(labelled & kept), wrong[doubted], margins)

    if results.head.kind == "multi-label":
        for k, name in enumerate(names):
            has, lacks = [labels[:, k], predicted[:, k]], [~labels[:, k], ~predicted[:, k]]
            every = (k, *(other for other in results.concepts.class_ids if other != k))
            yield confusion((name, f"not {name}"), every, has + lacks, -results.texts.log_odds[:, k])
            yield confusion((f"not {name}", name), every, lacks + has, results.texts.log_odds[:, k])
        return
    for a, b in np.argwhere(labels.T.astype(int) @ predicted).tolist():
        if a != b:
            masks = [labels[:, a], predicted[:, a], labels[:, b], predicted[:, b]]
            yield confusion((names[a], names[b]), (b, a), masks, results.texts.log_odds[:, b])


def _leads(results: Results, confusion: _Confusion) -> tuple[list[_Lead], list[float]]:
    """The leads, and the p-values of all that were tested.

    Errors and right answers get their concepts in the same way, whichever of them discovery clustered.
    """
    from scipy.stats import hypergeom

    errors, right = confusion.errors, confusion.right
    if len(errors) < FEWEST_ERRORS or not len(right):
        return [], []
    word_ids = np.flatnonzero(np.isin(results.words.text_of, [*errors, *right]))
    concepts = results.concepts.table
    found = concepts.index.get_indexer(
        results.concepts.membership.of(results.words.activations(word_ids), confusion.class_ids)
    )
    holds = np.zeros((len(results.texts), len(results.concepts)), dtype=bool)
    holds[results.words.text_of[word_ids[found >= 0]], found[found >= 0]] = True
    for concept_id in results.concepts.own.index:
        holds[list(results.concepts.holdings(concept_id)), concepts.index.get_loc(concept_id)] = True
    wrong, fine = holds[errors].sum(axis=0), holds[right].sum(axis=0)
    tested = np.flatnonzero(wrong + fine >= FEWEST_ERRORS)
    # Fisher's exact test, one-sided.
    p_values = hypergeom.sf(wrong[tested] - 1, len(errors) + len(right), (wrong + fine)[tested], len(errors))
    p_values, leads = np.clip(p_values, 0, 1), []
    for index in np.argsort(p_values, kind="stable"):
        position = int(tested[index])
        concept_id = concepts.index[position]
        shares = wrong[position] / len(errors), fine[position] / len(right)
        low, high = difference_interval(shares[0], len(errors), shares[1], len(right))
        if wrong[position] < FEWEST_ERRORS or low <= 0:
            continue
        texts, own = errors[holds[errors, position]].tolist(), word_ids[found == position]
        places = {one: results.words.places[own[results.words.text_of[own] == one]].tolist() for one in texts}
        if results.concepts.is_own(concept_id):
            places = {one: [*map(list, results.concepts.holdings(concept_id)[one])] for one in texts}
        row = {"id": concept_id, "name": concepts["name"][concept_id], "texts": len(texts)}
        row |= {"in_errors": shares[0], "in_right": shares[1], "low": low, "high": high}
        leads.append(
            _Lead(confusion, row, p_values[index], texts, *_arms(results, concept_id, confusion.class_ids, places))
        )
    return leads, p_values.tolist()


def _arms(results: Results, concept_id: str, class_ids: tuple[int, ...], places: dict[int, Any]) -> tuple[Arm, Arm]:
    def random(text_id: int) -> list[Edit]:
        hits = single_words(results.texts.read[text_id], places[text_id])
        return random_removals(results, text_id, hits, "delete", stream(results.settings.seed, "repair", text_id))

    definition = {"test": "repair", "concept": concept_id, "classes": class_ids}
    removed = Arm(definition | {"random": False}, lambda text_id: [removal(places[text_id], "delete")])
    return removed, Arm(definition | {"random": True, "draws": RANDOM_DRAWS}, random)


class ErrorAnalysis:
    """A run's errors. Only the repairs need the model, and their trials are stored."""

    def __init__(self, results: Results, model: Model, top: int | None = None) -> None:
        """`top` limits the concepts of each confusion."""
        from scipy.stats import false_discovery_control

        self.results, self._model = results, model
        if not results.meta.labelled:
            raise ExplainerError("This run's data has no labels, so it has no errors. Make a run with labelled texts.")
        confusions = [one for one in _confusions(results) if len(one.errors)]
        self._confusions = sorted(confusions, key=lambda one: -len(one.errors))
        with results.file.kept_open():
            found = [_leads(results, one) for one in self._confusions]
        self._leads = [lead for leads, _ in found for lead in leads[:top]]
        p_values = [p_value for _, tested in found for p_value in tested]  # of all confusions, which are read together
        self._q_values = dict(zip(p_values, false_discovery_control(p_values), strict=True))

    def _trials(self) -> Trials:
        return Trials(self.results, self._model, [arm for lead in self._leads for arm in (lead.removed, lead.random)])

    def finish(self, report: Report, tell: Tell) -> "ErrorAnalysis":
        steps = [[(one.removed, one.texts), (one.random, one.texts)] for one in self._leads]
        try:
            for step in self._trials().run(steps):
                report("Trying repairs", step + 1, len(steps))
        except ExplainerError as error:  # the rest needs no model
            tell(Note("repairs_not_tried", {"why": str(error)}))
        return self

    def tables(self) -> Errors:
        """Repairs that have not been tried are NaN."""
        trials, texts = self._trials(), self.results.texts.table
        confusions = [
            [one.label, one.predicted, len(one.errors), len(one.right), len(one.doubted)]
            + [
                [
                    self._example(one, text_id)
                    for text_id in sorted(one.errors, key=lambda t: -one.margins[t])[:EXAMPLES]
                ]
            ]
            for one in self._confusions
        ]
        doubted = [
            [texts["row"][text_id], texts["text"][text_id], one.label, one.predicted, margin]
            for one in self._confusions
            for text_id, margin in zip(one.doubted, one.margins[one.doubted], strict=True)
        ]
        wrong_labels = pd.DataFrame(doubted, columns=_WRONG_LABELS).sort_values(
            "probability", ascending=False, ignore_index=True
        )
        return Errors(
            pd.DataFrame(confusions, columns=_CONFUSIONS),
            pd.DataFrame([self._row(lead, trials) for lead in self._leads], columns=_CONCEPTS.split()),
            wrong_labels.assign(probability=self._outputs(wrong_labels)),
        )

    def _outputs(self, wrong_labels: pd.DataFrame) -> np.ndarray:
        """The probability of each wrong answer, from its log-odds; of a model that gives a score, that score."""
        head, log_odds = self.results.head, wrong_labels["probability"].to_numpy(dtype=float)
        if head.kind != "score":
            return probability(log_odds)
        return np.where(wrong_labels["predicted"] == head.classes[1], log_odds, -log_odds)

    def _example(self, confusion: _Confusion, text_id: int) -> dict[str, Any]:
        row, text = self.results.texts.table.loc[text_id, ["row", "text"]]
        return {"row": int(row), "text": text, "doubted": bool(text_id in confusion.doubted)}

    def _row(self, lead: _Lead, trials: Trials) -> dict[str, Any]:
        results, confusion = self.results, lead.confusion
        judged = [confusion.class_ids[0]] if results.head.kind == "multi-label" else slice(None)

        def repairs(arm: Arm) -> np.ndarray:
            """For each text, the share of its draws that come right."""
            if not all(one in trials[arm] for one in lead.texts):
                return np.full(len(lead.texts), np.nan)
            log_odds = trials.log_odds([arm], lead.texts)
            pairs = zip(map(results.head.decide, log_odds), results.texts.labels[lead.texts], strict=True)
            return np.array([(given == labels)[:, judged].all(axis=1).mean() for given, labels in pairs])

        repaired = repairs(lead.removed)
        shown = [lead.texts[index] for index in np.argsort(-repaired, kind="stable")[:EXAMPLES]]
        examples = [
            self._example(confusion, one) | {"places": [*map(list, lead.removed.edits(one)[0].deleted)]}
            for one in shown
        ]
        figures = {"repaired": repaired.sum(), "random_repaired": repairs(lead.random).sum(), "examples": examples}
        known_as = {"label": confusion.label, "predicted": confusion.predicted}
        return known_as | lead.row | {"q_value": self._q_values[lead.p_value]} | figures
