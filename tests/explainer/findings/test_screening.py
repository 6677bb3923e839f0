"""Successive halving, on a model whose every push is known."""

import numpy as np
import pytest

from explainer.core.progress import silent
from explainer.findings.budget import Budget, evenly
from explainer.findings.finding import Cause
from explainer.findings.kinds import intervention_of
from explainer.findings.measuring import hosts_outside
from explainer.findings.screening import ROUNDS, Lead, Screening
from tests import flawed

STRENGTHS = {f"w{number}x": 2 + number / 16 for number in range(64)}


@pytest.fixture
def race(monkeypatch):
    for word, strength in STRENGTHS.items():
        monkeypatch.setitem(flawed.FLAWS, word, (rf"\b{word}\b", strength))
    run = flawed.make_run("graded", tuple(STRENGTHS))
    causes = [Cause(kind="word", name=word, words={word: 1}, neutral=["table", "chair"]) for word in STRENGTHS]

    def raced(heats, calls=20_000):
        screening = Screening(run.results, budget := Budget(run.results, run.model, calls, silent), intervention_of)
        finalists, _ = screening.race([causes[heat] for heat in heats], [1])
        texts = [len(screening.changes(Lead(cause, 1))) for cause in causes]
        return [lead.cause.name for lead in finalists], texts, budget.spent

    return raced


def test_each_round_keeps_the_better_half_and_doubles_its_texts(race):
    finalists, texts, _ = race([slice(64)])
    assert finalists == ["w63x", "w62x"]
    assert texts == [2] * 32 + [4] * 16 + [8] * 8 + [16] * 4 + [32] * 4


def test_strong_candidates_do_not_crowd_out_the_best_of_another_heat(race):
    assert set(race([slice(16), slice(16, 64)])[0]) == {"w15x", "w14x", "w63x", "w62x"}


def test_a_small_budget_screens_all_on_fewer_texts_and_still_finds_the_best(race):
    finalists, texts, spent = race([slice(64)], calls=500)
    assert min(texts) == 1 and finalists[0] == "w63x" and max(texts) <= ROUNDS[-1]
    assert spent < 300  # the rest is kept for measuring


def test_lists_are_spread_evenly():
    assert evenly(["abcd", "XY"]) == [*"aXbcYd"]


def test_the_first_hosts_span_the_margins_more_evenly_than_random_ones(run):
    hosts, rng = hosts_outside(run.results, 1), np.random.default_rng(0)
    ranks = run.results.texts.log_odds[hosts, 1].argsort().argsort()
    assert (
        len(set(hosts))
        == len(hosts)
        == np.count_nonzero(run.results.texts.held_out & ~run.results.texts.predicted[:, 1])
    )

    def widest_gap(sample):
        return np.diff(np.sort([-1, *sample, len(ranks)])).max()

    assert widest_gap(ranks[:10]) < np.median([widest_gap(rng.permutation(ranks)[:10]) for _ in range(200)])
