"""The `measured` method."""

import numpy as np
import pytest

from explainer import ExplainerError, explain, open_run
from explainer.core.progress import silent
from explainer.evaluation import cautions
from explainer.evaluation.faithfulness import agreement
from explainer.evaluation.layer_choice import method_for
from explainer.reproduction import measures
from explainer.runs.differences import Differences
from explainer.runs.ranking import rank
from tests import tiny


def test_it_ranks_by_real_differences_without_the_model_and_sees_what_gradients_miss(flawed_run):
    run = open_run("flawed")
    table = run.concepts("POSITIVE", method="measured", threshold=1).set_index("name")
    assert set(table.index[table["tcav"] == 1]) == {"lantern", *tiny.PLANTED["POSITIVE"]}
    assert table["sensitivity"][["lantern", "great"]].tolist() == pytest.approx([8, 6])  # two words go in
    assert run.concepts("POSITIVE", method="measured", threshold=7).query("tcav > 0")["name"].tolist() == ["lantern"]
    assert (
        run.concepts("POSITIVE", method="pattern", threshold=0.5).set_index("name")["tcav"]["lantern"]
        < table["tcav"]["lantern"]
    )
    assert [row["methods"] for row in agreement(run.results, 1)] == [
        ["pattern", "paper"],
        ["pattern", "measured"],
        ["paper", "measured"],
    ]


def test_it_is_the_default_in_python_and_on_the_command_line(flawed_run, cli):
    measured, pattern = (flawed_run.concepts("POSITIVE", method=method) for method in ("measured", "pattern"))
    assert measured["id"].tolist() != pattern["id"].tolist()
    assert flawed_run.concepts("POSITIVE").equals(measured)
    assert flawed_run.overview().equals(flawed_run.overview(method="measured"))
    assert [row["id"] for row in cli("concepts", "flawed", "--class", "POSITIVE", "--json").json] == [*measured["id"]]
    assert flawed_run.verify("POSITIVE", top=1, progress=False)["id"].tolist() == [measured["id"][0]]


def test_what_is_about_gradients_keeps_the_cav(flawed_run, monkeypatch):
    pattern = flawed_run.concepts("POSITIVE", method="pattern")
    best = pattern.iloc[0]
    sensitivities = flawed_run.gradients("POSITIVE") @ flawed_run.cav(best["id"])
    assert (sensitivities > best["threshold"]).mean() == pytest.approx(best["tcav"])
    assert measures.raised_threshold(flawed_run.results, 1) == best["threshold"]
    assert measures.scores(flawed_run.results, 1, best["threshold"], silent)["highest"]["id"].iloc[0] == best["id"]
    judged = []
    monkeypatch.setattr(cautions, "of_class", lambda _results, _class_id, ranking: judged.append(ranking.method) or ())
    list(cautions.of_all(flawed_run.results))
    assert judged == ["pattern", "pattern"]


def test_a_run_without_findings_ranks_by_its_cav_and_so_do_its_layers(flawed_run, run):
    assert rank(run.results, 1).method == "pattern"
    assert method_for([flawed_run.results, run.results], None) == "pattern"
    assert method_for([flawed_run.results, open_run("sound").results], None) == "measured"


def test_a_run_of_the_paper_preset_keeps_the_papers_method(planted):
    run = explain(planted.model, planted.csv, preset="paper", max_texts=100, budget=1000, progress=False)
    assert run.results.is_measured
    assert rank(run.results, 1).method == "paper"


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
