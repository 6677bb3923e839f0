"""The runs, models and rules that users kept from the second release work in every later one."""

import copy
import json
import shutil
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest

import explainer
from explainer.core.plain import plain
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from tests.explainer.release.stored_workspace import MODELS, QUIET, SENTENCES, answers
from tests.explainer.release.test_stored import assert_holds


@pytest.fixture
def released(tmp_path, home):
    """The release's answers. Its runs are in `home`, and its models and texts beside that, where no run looks."""
    shutil.unpack_archive(Path(__file__).with_name("format-1-workspace.zip"), tmp_path)
    return json.loads((tmp_path / "answers.json").read_text(encoding="utf-8"))


def assert_answers_without_models(released):
    """A comparison is not stored. It measures own and erased concepts anew, so a test with the models checks those."""
    given = answers(explainer.open_run("stored"), explainer.open_run("stored-repaired"), released["chosen"])
    expected = copy.deepcopy(released["runs"])
    followed = {row["id_before"] for row in expected["compare"]["concepts"] if row["followed"]}
    for comparison in (given["compare"], expected["compare"]):
        comparison["concepts"] = [row for row in comparison["concepts"] if row["id_before"] not in followed]
        del comparison["classes"]  # which counts those rows too
    for row in (*expected["findings"], *expected["repaired findings"]):
        row["sentence"] = row["control"] = ANY  # which are worded anew, from the figures that are compared
        row["reasons"] = [ANY] * len(row["reasons"])
    assert_holds(given, expected)


def test_the_runs_give_all_their_answers_without_their_models(released):
    with pytest.raises(explainer.ExplainerError, match="needs the run's model"):
        explainer.open_run("stored").model.load()
    assert_answers_without_models(released)


def test_the_runs_give_all_their_answers_from_a_read_only_folder(released, home, read_only):
    with read_only(home):
        assert_answers_without_models(released)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_answers_as_it_did(released, tmp_path, name):
    log_odds = load_model(ModelSource(tmp_path / name)).log_odds(SENTENCES)
    np.testing.assert_allclose(log_odds, released["models"][name], atol=1e-3)


@pytest.mark.parametrize(("name", "outcome"), [("model", "fail"), ("repaired", "pass")])
def test_the_rules_of_a_repair_fail_the_original_and_pass_the_repaired_model(released, tmp_path, name, outcome):
    check = explainer.check(tmp_path / name, tmp_path / "texts.csv", tmp_path / "repaired" / "rules.toml", **QUIET)
    assert check.outcome == released["checks"][name]["outcome"] == outcome
    assert [rule["rule"] for rule in plain(check.rules)] == [rule["rule"] for rule in released["checks"][name]["rules"]]


def test_with_its_model_a_run_takes_new_tests_and_keeps_the_old_ones(released, tmp_path):
    run = explainer.open_run("stored", model=tmp_path / "model")
    added = run.add_concept("later", words=["awful", "nasty"], **QUIET)
    tested = run.verify("NEGATIVE", concepts=[added], **QUIET).iloc[0]
    injected = run.inject("NEGATIVE", concepts=[added], words=[3], **QUIET).set_index("condition")
    assert tested["low"] > 0
    assert injected["after"]["top"] < injected["after"]["random"]

    reopened = explainer.open_run("stored")
    assert reopened.concepts("NEGATIVE", found_in="all").set_index("id")["effect"][added] == tested["effect"]
    reopened.remove_concept(added)
    assert_answers_without_models(released)


def test_with_their_models_two_runs_follow_the_same_concepts_and_see_the_repair(released, tmp_path):
    runs = {"stored": "model", "stored-repaired": "repaired"}
    compared = explainer.compare(*(explainer.open_run(run, model=tmp_path / runs[run]) for run in runs), **QUIET)
    now, then = (
        {(row["class"], row["id_before"]): row["change"] for row in rows if row["followed"]}
        for rows in (plain(compared.concepts), released["runs"]["compare"]["concepts"])
    )
    repaired = "POSITIVE", released["chosen"]["concept"]
    assert now.keys() == then.keys()
    assert now[repaired] == then[repaired] == "fell"
