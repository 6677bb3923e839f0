"""The paper's CAVs, which a run fits only when they are asked for."""

import duckdb
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import explainer
from explainer.runs import cavs
from explainer.runs.ranking import methods_of
from tests import tiny


@pytest.fixture
def run(explain, planted):
    return explain(planted.model, tiny.corpus(200), budget=0)


def test_they_are_fitted_once_and_then_read(run, monkeypatch):
    assert not run.results.cavs.has_svms
    first = run.concepts("POSITIVE", method="paper")
    monkeypatch.setattr(cavs, "paper_cavs", None)

    again = explainer.open_run(run.folder)
    assert again.results.cavs.has_svms
    assert len(first)
    assert again.concepts("POSITIVE", method="paper").equals(first)


def test_late_ones_equal_those_that_the_paper_preset_fits_at_once(explain, planted):
    run = explain(planted.model, tiny.corpus(200), preset="paper", budget=0)
    assert run.results.cavs.has_svms
    at_once = run.results.cavs.discovered("paper"), run.results.cavs.random("paper")
    with duckdb.connect(run.folder / "results.duckdb") as connection:
        connection.execute("DELETE FROM cavs WHERE method = 'paper'")

    late = explainer.open_run(run.folder).results.cavs
    assert not late.has_svms
    assert_allclose(np.linalg.norm(at_once[0], axis=1), 1, rtol=1e-5)
    assert_array_equal(late.discovered("paper"), at_once[0])
    assert_array_equal(late.random("paper"), at_once[1])


def test_a_reader_who_may_not_fit_them_is_offered_the_method_once_another_has(run):
    run.results.cavs.may_fit = False
    assert methods_of(run.results) == ("pattern",)
    explainer.open_run(run.folder).concepts("POSITIVE", method="paper")
    assert methods_of(run.results) == ("pattern", "paper")
