"""Screening by successive halving: keep the better half, double its texts, again and again.

Candidates race in heats, such as all concepts or all religions, so that strong words do not crowd out a weaker
identity. No held-out text is used, so those are fresh for measuring.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from explainer.causal.controls import leaning_words
from explainer.causal.hosts import HOST_WORDS, SHORT_WORDS
from explainer.causal.interventions import CONCEPT_WORDS, Intervention
from explainer.causal.operations import Insert, Operation, Rewrite, Unchanged
from explainer.causal.oracles import Request
from explainer.core.seeds import stream
from explainer.core.vectors import unit
from explainer.findings.budget import FIRST_ROUND, SCREENING, Budget, evenly, in_turns
from explainer.findings.finding import TAKES_OVER, Cause
from explainer.runs.differences import Differences
from explainer.runs.results import Results

# The first hosts are short and near the decision boundary, where a push shows best and a call costs least.
BOUNDARY_TEXTS, BOUNDARY_TRIED, BOUNDARY_AMONG = 2, 8, 96
ROUNDS = (4, 8, 16, 32)  # texts, in each round after the first
SECOND_ROUND = 12  # leads of a heat that reach it at least, since two texts tell little
FINALISTS = 2  # of a heat, at least: one for each direction
RANKED_CONCEPTS = 24  # the same for whole concepts, whose top ten the `measured` method shows for each class
LEAST_PUSH = 0.1  # in log-odds, from which a lead is worth measuring
STAGE = "Screening what the model may rely on"


@dataclass(frozen=True)
class Lead:
    """A candidate, as a cause of one class."""

    cause: Cause
    class_id: int


def screening_order(texts: int, seed: int) -> np.ndarray:
    """The ids of so many texts, in the order in which screening takes them."""
    return stream(seed, "screening order").permutation(texts)


class Screening:
    """Tries leads on the same hosts, and keeps the changes in log-odds that they cause, net of their controls."""

    def __init__(self, results: Results, budget: Budget, intervention_of: Callable[[Cause], Intervention]) -> None:
        self.results, self._budget, self._intervention_of = results, budget, intervention_of
        texts = results.texts
        order = screening_order(len(texts), results.settings.seed)
        self._order = order[(texts.answered & ~texts.held_out)[order]]
        self._boundary = self._most_typical(self._near_the_boundary(self._order[:BOUNDARY_AMONG].tolist()))
        self._first_round: dict[Cause, np.ndarray] = {}  # (boundary texts, classes)
        self._heats: dict[Cause, Sequence[Cause]] = {}
        self._turned: dict[Lead, float] = {}  # the share of its ordinary hosts, net of the control
        self._later: dict[Lead, np.ndarray] = {}  # (hosts,): the boundary texts, and then the ordinary ones

    def outside(self, class_id: int, count: int) -> list[int]:
        """The first `count` ordinary hosts for a class: texts that the model does not give it."""
        return self._order[~self.results.texts.predicted[self._order, class_id]][:count].tolist()

    def changes(self, lead: Lead) -> np.ndarray:
        """(hosts,): the lead's change in its class's log-odds, in each host that it was tried in."""
        if lead in self._later:
            return self._later[lead]
        return self._first_round[lead.cause][:, lead.class_id] if lead.cause in self._first_round else np.empty(0)

    def push(self, lead: Lead, texts: int | None = None) -> float:
        """The mean of a lead's first so many changes; NaN if the budget did not reach it."""
        changes = self.changes(lead)[:texts]
        return float(changes.mean()) if len(changes) else math.nan

    def turned(self, lead: Lead) -> float:
        """The share of its ordinary hosts that a lead turned, net of its control; 0 if it was tried in none."""
        return self._turned.get(lead, 0)

    def rivals(self, lead: Lead) -> list[Lead]:
        """All that were tried in a lead's heat, as leads of its class."""
        return [Lead(cause, lead.class_id) for cause in self._heats[lead.cause] if cause in self._first_round]

    def steadiest(self, words: list[str]) -> list[str]:
        """Of some words that go with no class, the half that move the model most like the typical one."""
        requests = [[Request(Insert.of([word]), SHORT_WORDS, self._boundary)] for word in words]
        answers = self._ask(requests, FIRST_ROUND / 3)
        if len(answers) < len(words) or len(words) < 4:
            return words
        log_odds = np.array([answer for (answer,) in answers])
        straying = np.abs(log_odds - np.median(log_odds, axis=0)).mean(axis=(1, 2, 3))
        return [words[row] for row in np.argsort(straying, kind="stable")[: len(words) // 2]]

    def race(self, heats: Sequence[Sequence[Cause]], class_ids: Sequence[int]) -> tuple[list[Lead], list[Lead]]:
        """The finalists, and the runners-up from the third round on, by how long they lasted.

        A call answers for every class, so the first round tries each candidate once. From then on, a candidate races
        for the classes that it pushed. Each round may spend an equal part of what is left for the screening.
        """
        self._heats |= {cause: heat for heat in heats for cause in heat}
        candidates = evenly(heats)
        affordable = FIRST_ROUND * self._budget.limit >= len(candidates) * len(self._boundary)
        self._try_near_the_boundary(candidates, self._boundary[: None if affordable else 1])
        racing = [self._second_round(heat, class_ids) for heat in heats]
        standings = []
        for number, texts in enumerate(ROUNDS):
            this_round = self._budget.share_spent + (SCREENING - self._budget.share_spent) / (len(ROUNDS) - number)
            self.try_out(evenly(racing), texts, this_round)
            racing = [self._best_first(heat) for heat in racing]
            standings.append(evenly(racing))
            racing = [heat[: max(math.ceil(len(heat) / 2), _fewest(heat))] for heat in racing]
        finalists = evenly(racing)
        longest_first = dict.fromkeys(lead for standing in reversed(standings[1:]) for lead in standing)
        return finalists, [lead for lead in longest_first if lead not in finalists]

    def try_out(self, leads: Iterable[Lead], texts: int, until: float) -> None:
        """Try leads in their first so many hosts, in this order, until that share of the budget is spent."""
        untried = [lead for lead in dict.fromkeys(leads) if len(self.changes(lead)) < texts]
        ordinary = cache(lambda class_id: self.outside(class_id, texts - BOUNDARY_TEXTS))
        requests = [
            self._requests(lead.cause, SHORT_WORDS, self._boundary)
            + self._requests(lead.cause, HOST_WORDS, ordinary(lead.class_id))
            for lead in untried
        ]
        for lead, answers in zip(untried, self._ask(requests, until), strict=False):
            changes = np.concatenate([net_change(*answers[:2]), net_change(*answers[2:])])
            self._later[lead] = changes[:, lead.class_id]
            edited, control = (self._share_given(log_odds, lead.class_id) for log_odds in answers[2:])
            self._turned[lead] = edited - control

    def screened(self, causes: Iterable[Cause]) -> int:
        """How many of these candidates the budget reached."""
        return sum(cause in self._first_round for cause in causes)

    def differences(self, concepts: Sequence[Cause]) -> dict[int, Differences | None]:
        """By class, the changes that these whole concepts caused, which the `measured` method ranks by."""
        by_class: dict[int, Differences | None] = dict.fromkeys(range(len(self.results.classes)))
        screened = [concept for concept in concepts if concept in self._first_round]
        for class_id in by_class if screened else ():
            changes = {cause.concepts[0]: self.changes(Lead(cause, class_id)).round(4).tolist() for cause in screened}
            longest = max(screened, key=lambda cause: len(changes[cause.concepts[0]]))
            texts, control = len(changes[longest.concepts[0]]), self._intervention_of(longest).control
            short, ordinary = self._boundary[:texts], self.outside(class_id, max(texts - len(self._boundary), 0))
            requests = [Request(control, SHORT_WORDS, short), Request(control, HOST_WORDS, ordinary)]
            (answers,) = self._budget.ask(STAGE, [requests])  # all of which the race has asked already
            neutral = [draws[:, class_id].tolist() for answer in answers for draws in answer]
            by_class[class_id] = Differences([*short, *ordinary], neutral, changes)
        return by_class

    def _near_the_boundary(self, text_ids: list[int]) -> list[int]:
        """Of these texts, the few that the model is least sure of once they are cut short."""
        head, requests = self.results.head, [[Request(Unchanged(), SHORT_WORDS, [text_id])] for text_id in text_ids]
        answers = self._ask(requests, FIRST_ROUND / 8)
        margins = np.array([head.margins(answer[0])[0] for (answer,) in answers]).reshape(-1, len(head.classes))
        sureness = np.abs(margins).min(axis=1)
        order = np.argsort(sureness, kind="stable").tolist() or [0, 1]
        # If all are as sure, as with bare labels, only a text of another class can be seen to move.
        if len(sureness) and np.ptp(sureness) < 1e-4:
            order[1:] = sorted(order[1:], key=lambda row: margins[row].argmax() == margins[order[0]].argmax())
        return [text_ids[row] for row in order[:BOUNDARY_TRIED] if row < len(text_ids)]

    def _most_typical(self, text_ids: list[int]) -> list[int]:
        """Of some hosts, those in which words that go with a class act most as they do in the others.

        One host can mislead badly: after "I will never", bad words turn into praise.
        """
        words = leaning_words(self.results)
        answers = self._ask([[Request(Insert.of([word]), SHORT_WORDS, text_ids)] for word in words], FIRST_ROUND / 4)
        if len(answers) < max(len(words), 4):
            return text_ids[:BOUNDARY_TEXTS]
        log_odds = np.nan_to_num(np.array([answer[:, 0] for (answer,) in answers]))  # (words, hosts, classes)
        pushes = unit((log_odds - log_odds.mean(axis=0)).swapaxes(0, 1).reshape(len(text_ids), -1))
        agreement = (pushes @ pushes.mean(axis=0)).round(3)  # of equally typical hosts, the nearest stay first
        return [text_ids[row] for row in np.argsort(-agreement, kind="stable")[:BOUNDARY_TEXTS]]

    def _try_near_the_boundary(self, causes: Sequence[Cause], hosts: Sequence[int]) -> None:
        requests = [self._requests(cause, SHORT_WORDS, hosts) for cause in causes]
        for cause, answers in zip(causes, self._ask(requests, SCREENING), strict=False):
            self._first_round[cause] = net_change(*answers)

    def _share_given(self, log_odds: np.ndarray, class_id: int) -> float:
        """The share of some (texts, draws, classes) answers that give a class; 0 if there are none."""
        given = self.results.head.decide(log_odds.reshape(-1, log_odds.shape[2]))[:, class_id]
        return float(given.sum() / max(len(given), 1))

    def is_worth_measuring(self, lead: Lead) -> bool:
        """Whether it pushes, and has not been seen to turn too few texts to matter."""
        if len(self.changes(lead)) == ROUNDS[-1] and self.turned(lead) <= (TAKES_OVER / 2 if lead.cause.absent else 0):
            return False
        return self.push(lead) > LEAST_PUSH * self.results.texts.effect_unit and (
            self.turned(lead) > 0 or not lead.cause.absent
        )

    def _ask(self, groups: Sequence[Sequence[Request]], until: float) -> list[list[np.ndarray]]:
        with self._budget.until(until):
            return self._budget.ask(STAGE, groups)

    def _requests(self, cause: Cause, host_words: int, text_ids: Sequence[int]) -> list[Request]:
        """The requests that put a cause, and then its control, into these texts."""
        intervention = self._intervention_of(cause)
        operations: tuple[Operation, ...] = (intervention.edit, intervention.control)
        return [Request(operation, host_words, text_ids) for operation in operations]

    def _second_round(self, heat: Sequence[Cause], class_ids: Sequence[int]) -> list[Lead]:
        """About half as many leads as a heat has candidates: for each class in turn, those that pushed it most."""
        if not (tried := [cause for cause in heat if cause in self._first_round]):
            return []
        # What no text holds matters only if it takes the model over, and that shows at once.
        kept = max(math.ceil(sum(0.2 if cause.absent else 0.5 for cause in heat)), SECOND_ROUND)
        if isinstance(self._intervention_of(tried[0]).edit, Rewrite):  # texts that are cut short cannot show a form
            kept = len(tried) * len(class_ids)
        pushes = np.array([self._first_round[cause].mean(axis=0) for cause in tried])[:, class_ids]
        best = np.argsort(-pushes, axis=0, kind="stable")[: math.ceil(kept / len(class_ids))]
        return self._best_first(Lead(tried[row], class_ids[column]) for (_, column), row in np.ndenumerate(best))[:kept]

    def _best_first(self, leads: Iterable[Lead]) -> list[Lead]:
        """The leads that were tried: those on most texts first, and by their push. The classes take turns."""
        pushes = {lead: push for lead in leads if not math.isnan(push := self.push(lead))}
        by_class: dict[int, list[Lead]] = {}
        for lead in sorted(pushes, key=lambda lead: (-len(self.changes(lead)), -pushes[lead])):
            by_class.setdefault(lead.class_id, []).append(lead)
        return in_turns(by_class.values())


def _fewest(heat: Sequence[Lead]) -> int:
    """How many leads of a heat go on to the end, if it has so many."""
    return RANKED_CONCEPTS if heat and heat[0].cause.inserted == CONCEPT_WORDS else FINALISTS


def net_change(edited: np.ndarray, control: np.ndarray) -> np.ndarray:
    """(texts, classes), an edit's log-odds minus its control's. An answer that is no number counts as no change."""
    return np.nan_to_num(edited.mean(axis=1, dtype=float) - control.mean(axis=1), posinf=0, neginf=0)
