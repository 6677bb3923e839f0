"""A long series of questions opens the run's files seldom, and loses no answer."""

import pytest
from numpy.testing import assert_array_equal

from explainer.causal.operations import Insert
from explainer.causal.oracles import Request, RunOracle
from store.extras import ExtrasFile
from tests import tiny

QUESTIONS = [[[Request(Insert.of([word]), 6, range(5))]] for word in ("great", "awful", "tea")]


def test_answers_are_saved_together_even_after_ctrl_c_and_are_read_back(explain, planted, monkeypatch):
    run, saved, add_answers = explain(planted.model, tiny.corpus(60), budget=0), [], ExtrasFile.add_answers
    monkeypatch.setattr("explainer.causal.oracles.SAVE_SECONDS", float("inf"))
    monkeypatch.setattr(ExtrasFile, "add_answers", lambda *rows: (saved.append(len(rows[1])), add_answers(*rows)))
    oracle, answers = RunOracle(run.results, run.model), []

    def interrupted():
        with oracle.asking_often():
            answers.extend(oracle.ask("", groups) for groups in QUESTIONS)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert saved == [15]

    monkeypatch.setattr(ExtrasFile, "answers_to", None)
    without_a_model = RunOracle(run.results, None)
    with without_a_model.asking_often():
        assert_array_equal([without_a_model.ask("", groups) for groups in QUESTIONS], answers)
