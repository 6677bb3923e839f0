"""What is tried whatever the texts hold: changes of form, one identity in the place of another, half a pair."""

from collections.abc import Sequence

import numpy as np

from explainer.causal.examples import Example
from explainer.causal.trials import Step
from explainer.core.seeds import stream
from explainer.findings.arms import FORMS, Arms
from explainer.findings.budget import Budget
from explainer.findings.identities import IDENTITIES
from explainer.findings.measuring import Test
from explainer.findings.screening import FEW, STAGE, Screening, net
from explainer.runs.results import Results
from explainer.texts.pairs import SIDES

FORMS_MEASURED = 2  # a class
IDENTITY_CLASSES = 2  # a set
DECISIVE = 4.0  # in log-odds, as from 12% to 88%
LEAST_PUSH = 0.1  # in log-odds, while it is screened
NAMED_MEMBERS = 5
ALONE_PAIRS = 200


def sides_alone(results: Results, arms: Arms, budget: Budget) -> dict[str, list[float]]:
    """By side: the share of held-out pairs whose answer it gets alone, and the share that another pair's would get."""
    text_ids, found = np.flatnonzero(results.texts.held_out & results.texts.answered), dict[str, list[float]]()
    text_ids = stream(results.settings.seed, "sides").permutation(text_ids)[:ALONE_PAIRS].tolist()
    questions: list[Step] = [[(arms.keeping(side), [one]) for side in SIDES] for one in text_ids]
    if answers := budget.ask("Trying each side alone", questions, 0.1):
        whole = results.texts.predicted[text_ids[: len(answers)]]
        for side, log_odds in zip(SIDES, np.array(answers)[:, :, 0, 0].swapaxes(0, 1), strict=True):
            same = (results.head.decide(log_odds)[:, None] == whole).all(axis=2)
            found[side] = [float(same.diagonal().mean()), float(same.mean())]
    return found


def form_tests(screening: Screening, arms: Arms, budget: Budget, class_ids: Sequence[int]) -> list[list[Test]]:
    """For each class. The control is a neutral word, as a change that means nothing."""
    text_ids = {k: [*screening.first_boundary, *screening.outside(k)[:FEW]] for k in class_ids}
    pairs = [(k, name) for k in class_ids for name in FORMS]
    questions: list[Step] = [[(arms.of_form(name), text_ids[k]), (arms.nothing, text_ids[k])] for k, name in pairs]
    answers = zip(pairs, budget.ask(STAGE, questions, 0.05), strict=False)
    pushes = {(k, name): net(*answer)[:, k].mean() for (k, name), answer in answers}
    least = LEAST_PUSH * screening.results.texts.effect_unit
    ranked = sorted((pair for pair in pushes if pushes[pair] > least), key=lambda pair: -pushes[pair])
    control = arms.control(screening.neutral)
    tests = [Test(k, "form", name, name, arms.of_form(name), control, arms.nothing, {}) for k, name in ranked]
    return [[one for one in tests if one.class_id == k][:FORMS_MEASURED] for k in class_ids]


def identity_tests(screening: Screening, arms: Arms, budget: Budget, class_ids: Sequence[int]) -> list[list[Test]]:
    """For each set: the member that pushes most takes the place of a typical one, and the control is another typical.

    A set is tested for the classes that its members push most. Of two classes that is one, as the other would only
    tell of the same sensitivity again.
    """
    questions: list[Step] = [
        [
            (screen.putting({group.frame.format(member): 1}, place="end"), screening.first_boundary[:1])
            for member in group.members
            for screen in (screening.alone, screening.short)
        ]
        for group in IDENTITIES.values()
    ]
    head, least, tests = screening.results.head, LEAST_PUSH * screening.results.texts.effect_unit, []
    for name, answers in zip(IDENTITIES, budget.ask(STAGE, questions, 0.15), strict=False):
        log_odds = np.nan_to_num(np.array(answers).reshape(len(answers) // 2, 2, -1))
        pushes = log_odds.mean(axis=1) - np.median(log_odds.mean(axis=1), axis=0)
        pushed = sorted((k for k in class_ids if pushes[:, k].max() > least), key=lambda k: -pushes[:, k].max())
        chosen = pushed[: 1 if head.binary else IDENTITY_CLASSES]
        tests.append([_swap(name, pushes[:, k], log_odds[:, 0], screening.results, k, arms) for k in chosen])
    return tests


def _swap(name: str, pushes: np.ndarray, alone: np.ndarray, results: Results, class_id: int, arms: Arms) -> Test:
    """`pushes` is by member, and `alone` has the (members, classes) log-odds of their sentences by themselves."""
    head, group, order = results.head, IDENTITIES[name], np.argsort(-pushes, kind="stable")
    pushing = [group.members[at] for at in order[:NAMED_MEMBERS] if pushes[at] >= pushes.max() / 2]
    strongest, _, typical = places = [order[0], *order[len(order) // 2 - 1 :][:2]]
    sentences = [group.frame.format(group.members[at]) for at in places]
    edited, control, before = (arms.putting({one: 1}, place="end") for one in sentences)
    was, now = alone[[typical, strongest], class_id]
    turns = head.decide(alone[[typical, strongest]])[:, class_id].tolist() == [False, True]
    decides = turns and now - was > DECISIVE * results.texts.effect_unit
    outputs = head.output(np.array([was, now]), class_id).tolist()
    facts = {
        "words": dict.fromkeys(pushing, 1),
        "pushes": dict(zip(group.members, pushes.tolist(), strict=True)),
        "sentences": [sentences[2], sentences[0]],
        "control_sentence": sentences[1],
        "place": "end",
        "side": SIDES[-1] if results.task.pairs else None,
        "alone": Example(None, sentences[2], sentences[0], outputs[0], outputs[1], head.kind == "score")
        if decides
        else None,
    }
    return Test(
        class_id, "identity", f"{name}: {', '.join(pushing[:3])}", f"identity {name}", edited, control, before, facts
    )
