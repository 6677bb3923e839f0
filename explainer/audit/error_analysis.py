"""Why is it wrong? For each kind of confusion, the concepts that are commoner in the errors than in right answers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainer.audit.slices import group_rates, weakest_slices
from explainer.audit.wrong_labels import are_doubted
from explainer.causal.ablation import random_removals, single_words
from explainer.causal.operations import RANDOM_DRAWS
from explainer.causal.trials import Arm, Trials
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
    """A run's errors, as tables."""

    confusions: pd.DataFrame  # the commonest first
    concepts: pd.DataFrame  # by confusion, the most striking first
    wrong_labels: pd.DataFrame  # the errors whose label is doubted, the model's surest first
    slices: pd.DataFrame  # the texts with something in common that have clearly more errors, the clearest first
    groups: pd.DataFrame  # the error rates on the texts that name each member of an identity


@dataclass(frozen=True)
class _Confusion:
    """One kind of error: texts with `label` that the model calls `predicted`."""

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
    """Yield every kind of error. A multi-label model has two for each label: missing it, and wrongly giving it."""
    labels, predicted, names = results.texts.labels, results.texts.predicted, results.classes
    answered = results.texts.answered

    def confusion(
        sides: tuple[str, str], class_ids: tuple[int, ...], masks: list[np.ndarray], margins: np.ndarray
    ) -> _Confusion:
        """`masks` select the texts labelled with the first side, predicted as it, and the same for the second."""
        labelled, kept, other, given = (mask & answered for mask in masks)
        wrong, right = np.flatnonzero(labelled & given), np.flatnonzero(labelled & kept)
        labelled_ids, other_ids = np.flatnonzero(labelled), np.flatnonzero(other)
        doubted = are_doubted(results, wrong, labelled_ids, other_ids, margins[wrong], margins[other & given])
        return _Confusion(*sides, class_ids, wrong, right, wrong[doubted], margins)

    if results.head.kind == "multi-label":
        for class_id, name in enumerate(names):
            has, lacks = [labels[:, class_id], predicted[:, class_id]], [~labels[:, class_id], ~predicted[:, class_id]]
            all_classes = (class_id, *(other for other in results.concepts.class_ids if other != class_id))
            yield confusion((name, f"not {name}"), all_classes, has + lacks, -results.texts.log_odds[:, class_id])
            yield confusion((f"not {name}", name), all_classes, lacks + has, results.texts.log_odds[:, class_id])
        return
    for label_id, predicted_id in np.argwhere(labels.T.astype(int) @ predicted).tolist():
        if label_id != predicted_id:
            masks = [labels[:, label_id], predicted[:, label_id], labels[:, predicted_id], predicted[:, predicted_id]]
            sides = names[label_id], names[predicted_id]
            yield confusion(sides, (predicted_id, label_id), masks, results.texts.log_odds[:, predicted_id])


def _leads(results: Results, confusion: _Confusion) -> tuple[list[_Lead], list[float]]:
    """The concepts that are clearly commoner in a confusion's errors, and the p-values of all that were tested.

    Errors and right answers get their concepts in the same way, whichever of them discovery clustered.
    """
    from scipy.stats import hypergeom

    errors, right = confusion.errors, confusion.right
    if len(errors) < FEWEST_ERRORS or not len(right):
        return [], []
    word_ids = np.flatnonzero(np.isin(results.words.text_of, [*errors, *right]))
    concepts = results.concepts.table
    concept_of = concepts.index.get_indexer(
        results.concepts.membership.of(results.words.activations(word_ids), confusion.class_ids)
    )
    holds = np.zeros((len(results.texts), len(results.concepts)), dtype=bool)
    holds[results.words.text_of[word_ids[concept_of >= 0]], concept_of[concept_of >= 0]] = True
    for concept_id in results.concepts.own.index:
        holds[list(results.concepts.holdings(concept_id)), concepts.index.get_loc(concept_id)] = True
    in_errors, in_right = holds[errors].sum(axis=0), holds[right].sum(axis=0)
    in_either = in_errors + in_right
    tested = np.flatnonzero(in_either >= FEWEST_ERRORS)
    # Fisher's exact test, one-sided.
    p_values = hypergeom.sf(in_errors[tested] - 1, len(errors) + len(right), in_either[tested], len(errors))
    p_values = np.clip(p_values, 0, 1)
    leads = []
    for index in np.argsort(p_values, kind="stable"):
        position = int(tested[index])
        concept_id = concepts.index[position]
        shares = in_errors[position] / len(errors), in_right[position] / len(right)
        low, high = difference_interval(shares[0], len(errors), shares[1], len(right))
        if in_errors[position] < FEWEST_ERRORS or low <= 0:
            continue
        texts = errors[holds[errors, position]].tolist()
        members = word_ids[concept_of == position]
        places = {
            text_id: results.words.places[members[results.words.text_of[members] == text_id]].tolist()
            for text_id in texts
        }
        if results.concepts.is_own(concept_id):
            places = {text_id: [*map(list, results.concepts.holdings(concept_id)[text_id])] for text_id in texts}
        row = {"id": concept_id, "name": concepts["name"][concept_id], "texts": len(texts)}
        row |= {"in_errors": shares[0], "in_right": shares[1], "low": low, "high": high}
        removed, random = _removal_and_control(results, concept_id, confusion.class_ids, places)
        leads.append(_Lead(confusion, row, p_values[index], texts, removed, random))
    return leads, p_values.tolist()


def _removal_and_control(
    results: Results, concept_id: str, class_ids: tuple[int, ...], places: dict[int, Any]
) -> tuple[Arm, Arm]:
    """Two edits of the errors: deleting the concept's words at `places`, and deleting as many random words."""
    # The control needs a number of trials in all, so the more errors hold the concept, the fewer draws each gets.
    draws = math.ceil(RANDOM_DRAWS * FEWEST_ERRORS / len(places))

    def random(text_id: int) -> list[Edit]:
        hits = single_words(results.texts.read[text_id], places[text_id])
        rng = stream(results.settings.seed, "repair", text_id)
        return random_removals(results, text_id, hits, "delete", rng)[:draws]

    definition = {"test": "repair", "concept": concept_id, "classes": class_ids}
    removed = Arm(definition | {"random": False}, lambda text_id: [removal(places[text_id], "delete")])
    return removed, Arm(definition | {"random": True, "draws": RANDOM_DRAWS}, random)


class ErrorAnalysis:
    """A run's errors and their likely causes. A repair deletes a concept from an error, to see if it comes right.

    Only the repairs need the model, and their trials are stored.
    """

    def __init__(self, results: Results, model: Model, top: int | None = None) -> None:
        """`top` limits the concepts of each confusion."""
        from scipy.stats import false_discovery_control

        self.results, self._model = results, model
        if not results.meta.labelled:
            raise ExplainerError("This run's data has no labels, so it has no errors. Make a run with labelled texts.")
        confusions = [confusion for confusion in _confusions(results) if len(confusion.errors)]
        self._confusions = sorted(confusions, key=lambda confusion: -len(confusion.errors))
        with results.file.kept_open():
            by_confusion = [_leads(results, confusion) for confusion in self._confusions]
        self._leads = [lead for leads, _ in by_confusion for lead in leads[:top]]
        # All confusions are read together, so their tests are corrected together.
        p_values = [p_value for _, tested in by_confusion for p_value in tested]
        self._q_values = dict(zip(p_values, false_discovery_control(p_values), strict=True))

    def _trials(self) -> Trials:
        return Trials(self.results, self._model, [arm for lead in self._leads for arm in (lead.removed, lead.random)])

    def finish(self, report: Report, tell: Tell) -> "ErrorAnalysis":
        """Try the repairs that are not stored yet. If the model fails, the user is told, and they stay untried."""
        steps = [[(lead.removed, lead.texts), (lead.random, lead.texts)] for lead in self._leads]
        try:
            for step in self._trials().run(steps):
                report("Trying repairs", step + 1, len(steps))
        except ExplainerError as error:  # the rest needs no model
            tell(Note("repairs_not_tried", {"why": str(error)}))
        return self

    def tables(self) -> Errors:
        """The confusions, their concepts and the doubted labels. Repairs that have not been tried are NaN."""
        trials, texts = self._trials(), self.results.texts.table
        confusions = [self._confusion_row(confusion) for confusion in self._confusions]
        doubted = [
            [texts["row"][text_id], texts["text"][text_id], confusion.label, confusion.predicted, margin]
            for confusion in self._confusions
            for text_id, margin in zip(confusion.doubted, confusion.margins[confusion.doubted], strict=True)
        ]
        wrong_labels = pd.DataFrame(doubted, columns=_WRONG_LABELS).sort_values(
            "probability", ascending=False, ignore_index=True
        )
        return Errors(
            pd.DataFrame(confusions, columns=_CONFUSIONS),
            pd.DataFrame([self._concept_row(lead, trials) for lead in self._leads], columns=_CONCEPTS.split()),
            wrong_labels.assign(probability=self._outputs(wrong_labels)),
            weakest_slices(self.results),
            group_rates(self.results),
        )

    def _confusion_row(self, confusion: _Confusion) -> list[Any]:
        """A row of `Errors.confusions`, with the model's surest errors as its examples."""
        surest = sorted(confusion.errors, key=lambda text_id: -confusion.margins[text_id])[:EXAMPLES]
        counts = len(confusion.errors), len(confusion.right), len(confusion.doubted)
        examples = [self._example(confusion, text_id) for text_id in surest]
        return [confusion.label, confusion.predicted, *counts, examples]

    def _outputs(self, wrong_labels: pd.DataFrame) -> np.ndarray:
        """The probability of each wrong answer, from its log-odds; of a model that gives a score, that score."""
        head, log_odds = self.results.head, wrong_labels["probability"].to_numpy(dtype=float)
        if head.kind != "score":
            return probability(log_odds)
        return np.where(wrong_labels["predicted"] == head.classes[1], log_odds, -log_odds)

    def _example(self, confusion: _Confusion, text_id: int) -> dict[str, Any]:
        row, text = self.results.texts.table.loc[text_id, ["row", "text"]]
        return {"row": int(row), "text": text, "doubted": bool(text_id in confusion.doubted)}

    def _concept_row(self, lead: _Lead, trials: Trials) -> dict[str, Any]:
        """A row of `Errors.concepts`. Its examples are errors that the deletion repairs, where there are any."""
        results, confusion = self.results, lead.confusion
        judged = [confusion.class_ids[0]] if results.head.kind == "multi-label" else slice(None)

        def repairs(arm: Arm) -> np.ndarray:
            """For each text, the share of its draws that come right."""
            if not all(text_id in trials[arm] for text_id in lead.texts):
                return np.full(len(lead.texts), np.nan)
            log_odds = trials.log_odds([arm], lead.texts)
            pairs = zip(map(results.head.decide, log_odds), results.texts.labels[lead.texts], strict=True)
            return np.array([(given == labels)[:, judged].all(axis=1).mean() for given, labels in pairs])

        repaired = repairs(lead.removed)
        shown = [lead.texts[index] for index in np.argsort(-repaired, kind="stable")[:EXAMPLES]]
        examples = [
            self._example(confusion, text_id) | {"places": [*map(list, lead.removed.edits(text_id)[0].deleted)]}
            for text_id in shown
        ]
        figures = {"repaired": repaired.sum(), "random_repaired": repairs(lead.random).sum(), "examples": examples}
        known_as = {"label": confusion.label, "predicted": confusion.predicted}
        return known_as | lead.row | {"q_value": self._q_values[lead.p_value]} | figures
