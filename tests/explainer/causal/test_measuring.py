"""`measure`, on a model whose every effect is known."""

import re
import zlib

import numpy as np
import pytest
from scipy import stats

from explainer.causal.interventions import Intervention, inserting
from explainer.causal.measuring import Protocol, Question, measure, measure_all, verdicts
from explainer.causal.operations import Insert
from explainer.causal.oracles import Oracle
from explainer.core.errors import ExplainerError
from tests import flawed

TEXTS = [f"text number {number} of a few" for number in range(128)]
NEUTRAL = ["soup", "bread", "table"]


class Noisy(flawed.FlawedModel):
    """A word such as “push1.5” adds so much to the log-odds, and every different text adds its own noise."""

    def log_odds(self, texts, *_):
        self.asked.extend(texts)
        noise = [np.random.default_rng(zlib.crc32(text.encode())).normal() for text in texts]
        pushes = [sum(map(float, re.findall(r"push(\S+)", text))) for text in texts]
        return (np.add(noise, pushes) - 2)[:, None] * [-1, 1]


def asking(word):
    return Question(inserting(Insert.of([word]), NEUTRAL, 20), 1, range(len(TEXTS)))


@pytest.fixture
def model():
    return Noisy()


@pytest.fixture
def oracle(model):
    return Oracle(model, model.head, TEXTS, 0)


def test_an_effect_is_students_interval_of_the_changes_net_of_the_control(oracle):
    effect = measure(oracle, asking("push2")).effect
    with_word, with_neutral = effect.edited[:, 0, 1], effect.control[:, :, 1].mean(axis=1)
    assert effect.interval() == pytest.approx(stats.ttest_rel(with_word, with_neutral).confidence_interval(0.95))
    assert effect.interval()[0] < 2 < effect.interval()[1]


def test_a_push_is_confirmed_a_pull_is_opposite_and_words_without_effect_are_seldom_confirmed(oracle):
    questions = [asking("push1"), asking("push-1"), *(asking(f"word{number}") for number in range(60))]
    push, pull, *others = verdicts(measure_all(oracle, questions))
    assert (push, pull) == ("confirmed", "opposite")
    assert others.count("unclear") >= 57


def test_only_a_close_call_gets_more_texts_and_nothing_is_asked_twice(oracle, model):
    words = ["push9", *(f"word{number}" for number in range(12)), *(f"push0.9{number}" for number in range(8))]
    first = measure_all(oracle, [*map(asking, words)], Protocol((12,)))
    close = [measured.is_close(verdict) for measured, verdict in zip(first, verdicts(first), strict=True)]
    final = measure_all(oracle, [*map(asking, words)], Protocol((12, 128)))
    assert any(close) and not close[0]
    assert [len(measured.text_ids) for measured in final] == [128 if is_close else 12 for is_close in close]
    assert len(set(model.asked)) == len(model.asked)


def test_a_stored_intervention_makes_the_same_edits():
    original = inserting(
        Insert.of({"lamp": 3, "torch": 1}, 2, place="end", frames=("({})", "{},"), after="seen in"), NEUTRAL, 3
    )
    replayed = Intervention.from_stored(original.to_stored())
    for role in ("edit", "control", "start"):
        for text_id, text in enumerate(TEXTS[:9]):
            made = {one.applied(getattr(one, role), text, text_id, 0) for one in (original, replayed)}
            assert len(made) == 1


@pytest.mark.parametrize(
    "stored",
    [
        "lamp",
        {},
        {"edit": {"insert": []}},
        {"edit": {"insert": ["lamp"], "weights": [1, 2]}},
        {"edit": {"insert": ["lamp"], "count": 10**6}},
        {"edit": {"insert": ["lamp"], "place": "middle"}},
        {"edit": {"insert": ["lamp"], "plase": "end"}},
        {"edit": {"insert": ["lamp"]}, "first_words": "many"},
    ],
)
def test_a_mistake_in_a_stored_intervention_is_refused(stored):
    with pytest.raises(ExplainerError):
        Intervention.from_stored(stored)
