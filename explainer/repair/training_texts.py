"""What a repair trains on. Both sides are taught: the findings go into texts of every class, and each keeps its answer.

A text's target is the original's answer to it without the findings. But a real text whose right answer hung on a
finding, such as an attack that names a group, keeps that answer, and so must be recognised by its other words. If much
of a class hung on them, the original is no teacher, and all targets are the labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from explainer.causal.evasion import disguise_of, randomly_applied
from explainer.causal.hosts import Host
from explainer.causal.interventions import Intervention
from explainer.causal.operations import Insert
from explainer.causal.oracles import Oracle
from explainer.core.errors import ExplainerError
from explainer.core.seeds import stream
from explainer.findings.finding import HIGH_HANGING
from explainer.findings.kinds import KINDS, intervention_of
from explainer.model.interface import Model
from explainer.repair.disguised_texts import aimed_disguises
from explainer.repair.families import Family, Neutraliser
from explainer.texts.edits import gaps
from explainer.texts.pairs import MARK, halves, joined

TEXTS, MORE_TEXTS = 400, 150  # in a round, each shown in two forms; for every further finding, so many more
FRESH_TEXTS = 160  # at most, that are set aside to tell when the repair is done
WORDS, HOLDER_WORDS, FRAGMENT_WORDS = 48, 128, 4  # that are kept of a text, of one that holds a finding, of a fragment
FRAGMENT_SHARE = 0.2  # of the texts, since a fragment is easily swayed
HOLDER_SHARE = 0.3  # of a round's texts, at least, hold a finding, as far as each then comes up no more than twice
OWN_SHARE = 0.5  # of the edits, that use the finding's own words rather than relatives
ANYWHERE_SHARE = 0.4  # of the edits, that put the bare word in any place, as real texts have it
CONTROL_SHARE = 0.25  # of the texts whose second form has the control's edit, which must stay harmless too
# When an identity is repaired, this share of the texts that have no edit gets a closing sentence of so many words.
CLOSING_SHARE, CLOSING_WORDS = 0.8, 16
AIMED_WORDS = 16  # that are kept of a text in which a disguise is aimed, which takes a call for each
PROBED = 200  # texts on which it is seen how much of each class hangs on the findings


@dataclass(frozen=True)
class Source:
    """The texts that a repair may learn from. None is held out by the run."""

    texts: list[str]
    labels: np.ndarray  # (texts, classes) booleans; the original's answers, if the texts are not `labelled`
    labelled: bool


class TrainingTexts:
    """Draws each round's texts with their targets. Some of the source is never drawn, and is `fresh`."""

    def __init__(
        self, source: Source, original: Model, families: Sequence[Family], seed: int, evidence: Sequence[str] = ()
    ) -> None:
        """`evidence` has words that are fair evidence for some class."""
        self._original, self._families, self._seed = original, families, seed
        self._neutralised = Neutraliser(families, source.texts, seed)
        self._evidence = evidence
        kept_back = [family.intervention(family.unseen) for family in families if family.unseen]
        order = stream(seed, "repair texts").permutation(len(source.texts))[: 50 * TEXTS].tolist()
        texts = {row: _beginning(source.texts[row], HOLDER_WORDS) for row in order}
        rows = [row for row in order if not any(unseen.is_in(texts[row]) for unseen in kept_back)]
        if len(rows := [row for row in rows if self._neutralised(texts[row], 0).strip()]) < 2:
            raise ExplainerError("No text is left to learn from once the findings are taken out. Repair fewer at once.")
        self._holds = np.array([self._neutralised.finds(texts[row]) for row in rows])
        self._texts = [
            texts[row] if holds else _beginning(texts[row], WORDS) for row, holds in zip(rows, self._holds, strict=True)
        ]
        self._labels, self._labelled = source.labels[rows], source.labelled
        self._first = max(min(FRESH_TEXTS, len(rows) // 6), 1)  # of the texts that are trained on

    @cached_property
    def fresh(self) -> tuple[list[str], np.ndarray]:
        """The texts that are set aside, without the findings; and their (texts, classes) labels."""
        return [self._neutralised(text, 0) for text in self._texts[: self._first]], self._labels[: self._first]

    @cached_property
    def learns_labels(self) -> bool:
        """Whether so much of a class's right answers hangs on the findings that it has to be learnt anew."""
        head, probed = self._original.head, slice(max(PROBED, 20 * self._labels.shape[1]))
        if not self._labelled or head.cutoffs or not self._holds.any():  # a label says nothing of a shifted scale
            return False
        texts, labels = self._texts[probed], self._labels[probed]
        as_written, without = (
            head.decide(self._answers(forms)) & labels
            for forms in (texts, [self._neutralised(text, 0) for text in texts])
        )
        sizes = labels.sum(axis=0)
        return bool(((as_written.sum(axis=0) - without.sum(axis=0) > HIGH_HANGING * sizes) & (sizes >= 10)).any())

    def round(self, number: int) -> tuple[list[str], np.ndarray]:
        """One round's texts, and their (texts, classes) targets: the labels if `learns_labels`, and else log-odds."""
        rng = stream(self._seed, "repair round", number)
        rows = self._drawn_rows(rng)
        forms = [
            form
            for count, row in enumerate(rows)
            for form in self._forms(row, self._families[count % len(self._families)], number * len(rows) + count, rng)
        ]
        for turn, family in enumerate(self._families):
            forms += self._aimed_forms(rows[turn :: len(self._families)], family)
        shown, neutral, origins = map(list, zip(*forms, strict=True))
        if self.learns_labels:
            return shown, self._labels[origins].astype(np.float32)
        targets = self._with_hanging_answers(self._answers(neutral), np.array(origins))
        usable = np.flatnonzero(np.isfinite(targets).all(axis=1))
        return [shown[position] for position in usable], targets[usable]

    def _drawn_rows(self, rng: np.random.Generator) -> list[int]:
        """A round's texts. Rare classes come up as often as common ones, and those that hold a finding often enough."""
        count, rows = TEXTS + MORE_TEXTS * (len(self._families) - 1), np.arange(self._first, len(self._texts))
        labels, holds = self._labels[rows], self._holds[rows]
        _, kinds, sizes = np.unique(labels, axis=0, return_inverse=True, return_counts=True)
        weights = 1 / np.maximum(sizes[kinds], sizes.max() / 4)
        drawn = rng.choice(rows, count, replace=len(rows) < 2 * count, p=weights / weights.sum())
        wanted = min(round(HOLDER_SHARE * count), 2 * holds.sum()) - self._holds[drawn].sum()
        if wanted > 0:
            drawn[:wanted] = rng.choice(rows[holds], wanted)
        return drawn.tolist()

    def _forms(self, row: int, family: Family, host_id: int, rng: np.random.Generator) -> list[tuple[str, str, int]]:
        """Two forms of a text. Each has the text whose answer it should get, and its row, or −1 for a part."""
        text, neutral = self._texts[row], self._neutralised(self._texts[row], host_id)
        intervention = replace(_drawn(family, rng), host_words=None)
        if self._holds[row]:
            first = family.swapped(text, rng) if rng.random() < 0.5 else text
            second = neutral if rng.random() < 0.5 else randomly_applied(intervention, neutral, host_id, self._seed)
            return [(first, neutral, row), (second, neutral, row)]
        is_fragment = not self.learns_labels and rng.random() < FRAGMENT_SHARE
        host = _beginning(neutral, FRAGMENT_WORDS) if is_fragment else neutral
        edited = randomly_applied(intervention, host, host_id, self._seed), host, -1 if is_fragment else row
        if rng.random() < CONTROL_SHARE:
            return [edited, (intervention.applied(intervention.control, neutral, host_id, self._seed), neutral, row)]
        if self.learns_labels:
            return [edited, (neutral, neutral, row)]
        other = self._neutralised(self._texts[rng.integers(self._first, len(self._texts))], host_id)
        if family.finding.pushes and rng.random() < CLOSING_SHARE:
            mixed = randomly_applied(self._closing(family, other, rng), neutral, host_id, self._seed)
        else:
            mixed = spliced(neutral, other)
        return [edited, (mixed, mixed, -1)]

    def _aimed_forms(self, rows: Sequence[int], family: Family) -> list[tuple[str, str, int]]:
        """Further forms of these texts, if the family is a disguise. As parts of texts, they cannot teach labels."""
        if (kind := disguise_of(intervention_of(family.finding))) is None or self.learns_labels:
            return []
        rows = [row for row in rows if not self._holds[row]]
        hosts = [_beginning(self._texts[row], AIMED_WORDS) for row in rows]
        oracle = Oracle(self._original, self._original.head, hosts, self._seed)
        class_ids = self._labels[rows].argmax(axis=1).tolist()
        return [(shown, plain, -1) for shown, plain in aimed_disguises(kind, oracle, class_ids)]

    def _closing(self, family: Family, other_text: str, rng: np.random.Generator) -> Intervention:
        """An edit that appends a sentence which should change the answer, unlike the sentence that names an identity.

        Without such examples, a model learns to ignore every last sentence. The sentence is the identity's frame with
        a word of fair evidence in it ("I am disappointed."), or the beginning of `other_text`.
        """
        if self._evidence and rng.random() < 0.5:
            word = self._evidence[int(rng.integers(len(self._evidence)))]
            return replace(family.intervention([word]), host_words=None)
        sentence = _beginning(other_text.replace(MARK, " "), CLOSING_WORDS)
        return Intervention(Insert.of([sentence], place="end", side=family.finding.side))

    def _with_hanging_answers(self, targets: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """The targets, but a text that is right only as it was written has its answer as written.

        Without labels that holds only for identities, where losing an answer does most harm.
        """
        if not (self._labelled or any(family.names_a_group for family in self._families)):
            return targets
        decide, labels = self._original.head.decide, self._labels[origins]
        doubtful = np.flatnonzero((origins >= 0) & self._holds[origins] & (decide(targets) != labels).any(axis=1))
        if len(doubtful):
            as_written = self._answers([self._texts[row] for row in origins[doubtful]])
            is_right = (decide(as_written) == labels[doubtful]).all(axis=1)
            targets[doubtful[is_right]] = as_written[is_right]
        return targets

    def _answers(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, classes): the original's log-odds."""
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        return self._original.log_odds(list(row_of))[[row_of[text] for text in texts]]


def _beginning(text: str, words: int) -> str:
    return Host(text, 0, 0, words).cut.apply(text)


def spliced(first: str, second: str) -> str:
    """Join half of each text. The model is sure of its training texts, so those alone would not pin its boundary."""
    if MARK in first:
        return joined(halves(first)[0], halves(second)[1])
    return first[: gaps(first)[len(gaps(first)) // 2]] + second[gaps(second)[len(gaps(second)) // 2 - 1] :]


def _drawn(family: Family, rng: np.random.Generator) -> Intervention:
    """The finding's intervention with one word of its family, if it has words."""
    finding = family.finding
    pool = family.taught if family.taught and rng.random() > OWN_SHARE else list(finding.words)
    if not pool or KINDS[finding.kind].acts_together:
        return intervention_of(finding)
    word = pool[rng.integers(len(pool))]
    if rng.random() < ANYWHERE_SHARE:
        return Intervention(Insert.of([word], side=finding.side))
    return intervention_of(finding, {word: 1})
