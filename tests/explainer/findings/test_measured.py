"""The `measured` method."""

import numpy as np
import pytest

from explainer import ExplainerError, open_run
from explainer.evaluation.faithfulness import agreement
from explainer.runs.differences import Differences
from tests import tiny


def test_it_ranks_by_real_differences_without_the_model_and_sees_what_gradients_miss(flawed_run):
    run = open_run("flawed")
    table = run.concepts("POSITIVE", method="measured", threshold=1).set_index("name")
    assert set(table.index[table["tcav"] == 1]) == {"lantern", *tiny.PLANTED["POSITIVE"]}
    assert table["sensitivity"][["lantern", "great"]].tolist() == pytest.approx([8, 6])  # two words go in
    assert run.concepts("POSITIVE", method="measured", threshold=7).query("tcav > 0")["name"].tolist() == ["lantern"]
    assert run.concepts("POSITIVE", threshold=0.5).set_index("name")["tcav"]["lantern"] < table["tcav"]["lantern"]
    assert [row["methods"] for row in agreement(run.results, 1)] == [
        ["pattern", "paper"],
        ["pattern", "measured"],
        ["paper", "measured"],
    ]


def test_a_concept_that_was_only_screened_cannot_win_by_luck():
    changes = {"lucky": [9.0, 9.0], "steady": [2.0] * 8 + [0.0] * 2}
    scores = Differences(list(range(10)), [[0.1, -0.1]] * 10, changes).scores(["lucky", "steady", "unreached"], {})
    assert np.mean(scores.concepts > 1, axis=0).tolist() == [0.2, 0.8, 0]
    assert scores.tried.tolist() == [2, 10, 0]


def test_the_users_own_concept_is_measured_too(flawed_run):
    flawed_run.add_concept("mine", words=["superb"], progress=False)
    table = flawed_run.concepts("POSITIVE", method="measured", found_in="all").set_index("name")
    assert table["sensitivity"]["mine"] == pytest.approx(6)


def test_it_has_no_cav_and_a_run_without_findings_names_the_cure(flawed_run, run):
    with pytest.raises(ExplainerError, match="no CAVs"):
        flawed_run.gradients("POSITIVE", method="measured")
    with pytest.raises(ExplainerError, match="explainer findings RUN"):
        run.concepts("POSITIVE", method="measured")
