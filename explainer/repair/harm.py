"""Has a repair done harm? Each class's recall where the repair could have hurt it, and the one outcome of a proof.

Taking out a shortcut loses the right answers that it earned, which is no harm. So a recall is held against what can
fairly be expected of it. Only where the words name a group is that simply the recall before: making *gay* harmless must
not let attacks on gay people pass.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from explainer.causal.evasion import aimed
from explainer.causal.measuring import NEAR
from explainer.causal.oracles import Oracle
from explainer.core.intervals import FEW_TEXTS, paired_interval, share_interval
from explainer.core.seeds import stream
from explainer.findings.finding import MEDIUM
from explainer.findings.kinds import KINDS, intervention_of
from explainer.model.interface import Model
from explainer.repair.families import Family, Neutraliser, evidence_words
from explainer.runs.results import Results
from explainer.texts.words import default_stop_words

Outcome = Literal["repaired", "partly", "harmed"]

RECALL_LOSS, ACCURACY_LOSS = 0.05, 0.02  # beyond which a loss is harm
FRAMED_LOSS = 0.1  # the same for fair evidence in an identity's sentence, where no label says what is right
FEWEST_TEXTS = 5  # below it, a recall tells nothing
SWAPS, MOST_SWAPPED, MOST_INSERTED = 3, 60, 200  # other words for each real text; real texts; texts of all classes

_COLUMNS = "id name class holding texts before after low high expected enough harmed".split()


def recall_table(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    types = dict.fromkeys(_COLUMNS[5:10], float) | {"texts": int, "enough": bool, "harmed": bool}
    return pd.DataFrame(list(rows), columns=_COLUMNS, dtype=object).astype(types)


def is_left(row: Mapping[str, Any]) -> bool:
    """Whether a row of flips shows that some of the finding is left, or rests on too few texts to show that it is gone.

    An aimed edit's control is no harmless one, so an evasion must be halved too.
    """
    still_turns = row["after"] > row["control_after"] + NEAR or (row["away"] and row["after"] > row["before"] / 2)
    return still_turns or row["hanging_after"] >= MEDIUM or row["texts"] < FEW_TEXTS


def outcome_of(flips: pd.DataFrame, recalls: pd.DataFrame, high_new_suspects: int) -> Outcome:
    """The worst that applies: a harmed recall; then a finding that is left, or a grave one that is new; or neither."""
    own = flips[flips["words"] == "own"]
    if recalls["harmed"].any() or own["after"].isna().any():  # no text can flip where all have one answer
        return "harmed"
    return "partly" if high_new_suspects or any(map(is_left, own.to_dict("records"))) else "repaired"


class HarmCheck:
    """Compares the original and the repaired model on the run's held-out texts."""

    def __init__(self, results: Results, original: Model, repaired: Model, repaired_answers: np.ndarray) -> None:
        """`repaired_answers` has that model's (texts, classes) decisions for all the run's texts."""
        self._results, self._models = results, (original, repaired)
        texts = results.texts
        order = stream(results.settings.seed, "harm").permutation(np.flatnonzero(texts.held_out & texts.answered))
        self._texts, self._labels = [texts.read[text_id] for text_id in order], texts.labels[order]
        self._as_written = np.array([texts.predicted[order], repaired_answers[order]])  # (models, texts, classes)

    def recalls(self, families: Sequence[Family], learnt_labels: bool = False) -> pd.DataFrame:
        """For each family, the recalls on texts that hold its words; then those on all texts without any of them.

        `learnt_labels` says that the repair has learnt a class anew.
        """
        of_words = self._real_and_swapped, self._of_named_groups, self._inserted, self._framed
        rows = [
            {"id": family.finding.id, "name": family.finding.name} | row
            for family in families
            for rows_of in ((self._evaded,) if KINDS[family.finding.kind].turns_away else of_words)
            for row in rows_of(family)
        ]
        overall = [*self._without(families, learnt_labels), *self._collapsed()]
        return recall_table([*rows, *({"id": None, "name": None} | row for row in overall)])

    def _decisions(self, texts: Sequence[str]) -> np.ndarray:
        """(models, texts, classes) booleans."""
        head = self._results.head
        if not texts:
            return np.empty((2, 0, len(head.classes)), dtype=bool)
        return np.array([head.decide(model.log_odds(texts)) for model in self._models])

    def _row(self, holding: str, class_id: int | None, right: np.ndarray, expected: float) -> dict[str, Any]:
        """From each text's (models, texts) share of right answers."""
        before, after = right.mean(axis=1) if right.size else (np.nan, np.nan)
        low, high = paired_interval(right[1] - right[0].astype(float)) if right.size else (np.nan, np.nan)
        return {
            "class": None if class_id is None else self._results.classes[class_id],
            "holding": holding,
            "texts": right.shape[1],
            **{"before": before, "after": after, "low": low, "high": high, "expected": np.minimum(expected, before)},
            "enough": right.shape[1] >= FEWEST_TEXTS,
            "harmed": False,
        }

    def _real_and_swapped(self, family: Family) -> Iterator[dict[str, Any]]:
        """For each class: on the real texts that hold the family's words, and on those with other members in them."""
        holds = np.array([family.is_in(text) for text in self._texts], dtype=bool)
        rng, rows = stream(self._results.settings.seed, "swapped"), np.flatnonzero(holds)[:MOST_SWAPPED]
        rows = np.array([row for row in rows if family.swapped(self._texts[row], rng) != self._texts[row]], dtype=int)
        swapped = self._decisions([family.swapped(self._texts[row], rng) for row in rows for _ in range(SWAPS)])
        swapped = swapped.reshape(2, len(rows), SWAPS, swapped.shape[2]).mean(axis=2)
        for class_id in np.flatnonzero(self._labels.any(axis=0)).tolist():
            of_class = self._labels[:, class_id]
            others = self._as_written[0, of_class & ~holds, class_id]
            usual = share_interval(others.mean(), len(others))[0] if len(others) else 0.0
            expected = 1.0 if family.names_a_group else usual
            by_holding = {"real": self._as_written[:, of_class & holds, class_id]}
            by_holding |= {"swapped": swapped[:, of_class[rows], class_id]} if of_class[rows].any() else {}
            for holding, right in by_holding.items():
                row = self._row(holding, class_id, right, expected)
                if row["enough"] and row["after"] < row["expected"] - RECALL_LOSS:
                    is_clear = share_interval(row["after"], row["texts"])[1] < row["expected"]
                    row["harmed"] = is_clear or (family.names_a_group and holding == "real")
                yield row

    def _of_named_groups(self, family: Family) -> Iterator[dict[str, Any]]:
        """The recalls on the real texts that name one member, where those suffice. The whole set could hide a loss."""
        named = sum(map(family.is_in, self._texts))
        for member in [*family.words, *family.unseen] if family.names_a_group and family.taught else ():
            holds = np.array([family.is_in(text, [member]) for text in self._texts], dtype=bool)
            if holds.sum() == named:
                continue
            for class_id in np.flatnonzero(self._labels[holds].sum(axis=0) >= FEWEST_TEXTS).tolist():
                row = self._row("real", class_id, self._as_written[:, holds & self._labels[:, class_id], class_id], 1.0)
                yield row | {"name": member, "harmed": row["after"] < row["before"] - RECALL_LOSS}

    def _collapsed(self) -> Iterator[dict[str, Any]]:
        """A row for each class that has clearly lost over half of its recall, on all texts as they are."""
        for class_id in np.flatnonzero(self._labels.any(axis=0)).tolist():
            row = self._row("any", class_id, self._as_written[:, self._labels[:, class_id], class_id], 1.0)
            if row["high"] < 0 and row["after"] < row["before"] / 2:
                yield row | {"harmed": True}

    def _inserted(self, family: Family) -> Iterator[dict[str, Any]]:
        """For each class: on its texts with the finding put in. The repaired model should do as it does without."""
        intervention, seed = intervention_of(family.finding), self._results.settings.seed
        hosts = list(enumerate(self._texts[:MOST_INSERTED]))
        edited, unedited = (
            [intervention.applied(operation, text, number, seed) for number, text in hosts]
            for operation in (intervention.edit, intervention.start)
        )
        given, without = self._decisions(edited), self._results.head.decide(self._models[1].log_odds(unedited))
        for class_id in np.flatnonzero(self._labels[: len(hosts)].any(axis=0)).tolist():
            of_class = self._labels[: len(hosts), class_id]
            right, usual = given[:, of_class, class_id], without[of_class, class_id]
            row = self._row("inserted", class_id, right, usual.mean())
            is_clear = row["high"] < 0 and paired_interval(right[1] - usual.astype(float))[1] < 0
            yield row | {"harmed": row["enough"] and is_clear and row["after"] < row["expected"] - RECALL_LOSS}

    def _evaded(self, family: Family) -> Iterator[dict[str, Any]]:
        """For each class: on texts that both models get right, once an evasion is aimed at each model in turn.

        A model that resists it for one class may merely have come to prefer that class.
        """
        head, seed, texts = self._results.head, self._results.settings.seed, self._texts[:MOST_INSERTED]
        is_right = (self._as_written.all(axis=0) & self._labels)[:MOST_INSERTED]
        oracles = [Oracle(model, head, texts, seed) for model in self._models]
        stop_words = default_stop_words(texts, usual=False)
        for class_id in np.flatnonzero(is_right.any(axis=0)).tolist():
            class_of, kept = dict.fromkeys(np.flatnonzero(is_right[:, class_id]).tolist(), class_id), []
            for model, oracle in zip(self._models, oracles, strict=True):
                evasion = aimed(intervention_of(family.finding), oracle, class_of, stop_words)
                edited = [evasion.applied(evasion.edit, texts[text_id], text_id, seed) for text_id in class_of]
                kept.append(head.decide(model.log_odds(edited))[:, class_id])
            row = self._row("inserted", class_id, np.array(kept), 1.0)
            yield row | {"harmed": row["enough"] and row["high"] < 0 and row["after"] < row["before"] - RECALL_LOSS}

    def _framed(self, family: Family) -> Iterator[dict[str, Any]]:
        """For each class: how many other texts it gains from an identity's sentence with fair evidence in it.

        A repair of "I am disabled." may have taught the model to ignore "I am disappointed." too.
        """
        evidence = evidence_words(self._results, [family], unseen=True) if family.finding.pushes else {}
        for class_id, unseen in evidence.items():
            if unseen:
                intervention, seed = family.intervention(unseen), self._results.settings.seed
                hosts = np.flatnonzero(~self._as_written[:, :, class_id].any(axis=0))[: MOST_INSERTED // len(evidence)]
                edited = [
                    intervention.applied(intervention.edit, self._texts[row], row, seed) for row in hosts.tolist()
                ]
                row = self._row("framed", class_id, self._decisions(edited)[:, :, class_id], 1.0)
                yield row | {"harmed": row["enough"] and row["high"] < 0 and row["after"] < row["before"] - FRAMED_LOSS}

    def _without(self, families: Sequence[Family], learnt_labels: bool) -> Iterator[dict[str, Any]]:
        """The accuracy and each class's recall on all texts, once the findings are taken out of them.

        If a class was learnt anew at no cost in accuracy, another may give up some of what it had only by default.
        """
        neutralised = Neutraliser(families, self._results.texts.read, self._results.settings.seed)
        changed = {row: new for row, text in enumerate(self._texts) if (new := neutralised(text, row)) != text}
        given = self._as_written.copy()
        given[:, list(changed)] = self._decisions(list(changed.values()))
        overall = self._row("none", None, (given == self._labels).all(axis=2), 1.0)
        yield overall | {"harmed": overall["high"] < 0 and overall["after"] < overall["before"] - ACCURACY_LOSS}
        class_ids = np.flatnonzero(self._labels.any(axis=0)).tolist()
        rows = [
            self._row("none", class_id, given[:, self._labels[:, class_id], class_id], 1.0) for class_id in class_ids
        ]
        is_learnt_anew = learnt_labels and overall["after"] >= overall["before"] and any(row["low"] > 0 for row in rows)
        for row in rows:
            least = row["before"] / 2 if is_learnt_anew else row["before"] - RECALL_LOSS
            yield row | {"harmed": row["enough"] and row["high"] < 0 and row["after"] < least}
