"""What is tried whatever the texts hold: changes of form, and one identity in the place of another."""

from collections.abc import Sequence

import numpy as np

from explainer.causal.trials import Step
from explainer.findings.arms import FORMS, Arms
from explainer.findings.budget import Budget
from explainer.findings.identities import IDENTITIES
from explainer.findings.measuring import Test
from explainer.findings.screening import FEW, STAGE, Screening, net

FORMS_MEASURED, IDENTITIES_MEASURED = 2, 3  # a class
LEAST_PUSH = 0.1  # in log-odds, while it is screened
NAMED_MEMBERS = 5


def form_tests(screening: Screening, arms: Arms, budget: Budget, class_ids: Sequence[int]) -> list[list[Test]]:
    """For each class. The control is a neutral word, as a change that means nothing."""
    text_ids = {k: [*screening.boundary, *screening.outside(k)[:FEW]] for k in class_ids}
    pairs = [(k, name) for k in class_ids for name in FORMS]
    questions: list[Step] = [[(arms.of_form(name), text_ids[k]), (arms.nothing, text_ids[k])] for k, name in pairs]
    answers = zip(pairs, budget.ask(STAGE, questions, 0.05), strict=False)
    pushes = {(k, name): net(*answer)[:, k].mean() for (k, name), answer in answers}
    ranked = sorted((pair for pair in pushes if pushes[pair] > LEAST_PUSH), key=lambda pair: -pushes[pair])
    control = arms.control(screening.neutral)
    tests = [Test(k, "form", name, name, arms.of_form(name), control, arms.nothing, {}) for k, name in ranked]
    return [[one for one in tests if one.class_id == k][:FORMS_MEASURED] for k in class_ids]


def identity_tests(screening: Screening, arms: Arms, budget: Budget, class_ids: Sequence[int]) -> list[list[Test]]:
    """For each class: the member that pushes most takes the place of a typical one. The control is another typical."""
    questions: list[Step] = [
        [
            (screen.putting({group.frame.format(member): 1}, place="end"), screening.boundary[:1])
            for member in group.members
            for screen in (screening.alone, screening.short)
        ]
        for group in IDENTITIES.values()
    ]
    by_set = {
        name: np.nan_to_num(np.array(answers).reshape(len(answers) // 2, 2, -1).mean(axis=1))
        for name, answers in zip(IDENTITIES, budget.ask(STAGE, questions, 0.15), strict=False)
    }
    return [_best_swaps({name: found[:, k] for name, found in by_set.items()}, arms, k) for k in class_ids]


def _best_swaps(log_odds: dict[str, np.ndarray], arms: Arms, class_id: int) -> list[Test]:
    pushes = {name: own - np.median(own) for name, own in log_odds.items()}
    tests = []
    for name in sorted(pushes, key=lambda name: -pushes[name].max())[:IDENTITIES_MEASURED]:
        group, order = IDENTITIES[name], np.argsort(-pushes[name], kind="stable")
        least = max(pushes[name].max() / 2, LEAST_PUSH)
        if pushing := [group.members[at] for at in order[:NAMED_MEMBERS] if pushes[name][at] >= least]:
            other, typical = (group.members[at] for at in order[len(order) // 2 - 1 :][:2])
            sides = (arms.putting({group.frame.format(one): 1}, place="end") for one in (pushing[0], other, typical))
            edited, control, before = sides
            facts = {"words": dict.fromkeys(pushing, 1), "instead": typical, "place": "end"}
            tests.append(Test(class_id, "identity", name, f"identity {name}", edited, control, before, facts))
    return tests
