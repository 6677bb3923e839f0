"""Weak slices are found, and chance is not taken for one."""

import numpy as np
import pytest

import explainer
from explainer.audit.slices import Population, striking_slices
from explainer.display.error_analysis import slice_sentence
from explainer.runs.columns import slice_columns, store_slice_columns
from tests import flawed, tiny

TEXTS, ERROR_RATE = 3000, 0.1


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A run with a column of 20 sources, each of 5% of the texts, and one of ages."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXPLAINER_HOME", str(tmp_path_factory.mktemp("sliced")))
        results = flawed.make_run("sliced", (), flawed.texts(TEXTS)).results
    columns = {"source": [f"site {row % 20}" for row in range(TEXTS)], "age": [str(row % 61) for row in range(TEXTS)]}
    store_slice_columns(results, range(TEXTS), columns)
    return results


def slices(results, rates, seed):
    wrong, labels = np.random.default_rng(seed).random(TEXTS) < rates, results.texts.labels.T
    by_label = [Population(name, True, labelled, wrong) for name, labelled in zip(results.classes, labels, strict=True)]
    return striking_slices(results, [Population(None, None, labels.any(axis=0), wrong), *by_label])


def test_with_errors_at_random_at_most_one_run_in_twenty_shows_a_slice(results):
    assert np.mean([len(slices(results, ERROR_RATE, seed)) > 0 for seed in range(200)]) <= 0.05


@pytest.mark.parametrize("name", ["site 7", "at most 3", "bucket"])
def test_a_small_slice_with_three_times_the_errors_is_among_the_first_three(results, name):
    rows, texts = np.arange(TEXTS), results.texts.table["text"]
    spoilt = {"site 7": rows % 20 == 7, "at most 3": rows % 61 <= 3, "bucket": texts.str.contains("bucket")}[name]
    assert 0.04 < spoilt.mean() < 0.1
    leading = (slices(results, np.where(spoilt, 3, 1) * ERROR_RATE, seed)["name"][:3] for seed in range(10))
    assert sum(any(name in found for found in names) for names in leading) >= 9


def test_the_figures_are_those_that_anyone_can_count():
    data = flawed.texts()
    data.loc[::12, "text"] += " A lantern."
    run = flawed.make_run("lanterns", ("word",), data)
    first = run.errors(progress=False).slices.iloc[0]
    negative = data[data["label"] == "NEGATIVE"]
    holding = negative["text"].str.contains("lantern")
    assert (first["name"], first["label"], first["column"]) == ("lantern", "NEGATIVE", None)
    assert (first["texts"], first["error_rate"], first["overall"]) == (holding.sum(), 1, holding.mean())
    assert (
        slice_sentence(first)
        == "It misses 100% of the NEGATIVE texts that hold “lantern” (of 75), against 17% overall."
    )


def test_a_column_of_the_file_reaches_the_errors_and_can_be_added_to_a_finished_run(cli, planted, tmp_path):
    data = tiny.corpus().assign(category=["a", "b"] * 200, source=["web"] * 360 + ["<app>"] * 40)
    data.loc[360:389, "label"] = data["label"][360:390].map({"POSITIVE": "NEGATIVE", "NEGATIVE": "POSITIVE"})
    data.to_csv(tmp_path / "texts.csv", index=False)
    options = "--model", planted.model, "--data", tmp_path / "texts.csv", "--name", "sliced", "--label-column", "label"
    for column in ("category", "source"):
        assert cli("run", *options, "--slice-column", column).status == 0
    assert list(slice_columns(explainer.open_run("sliced").results)) == ["category", "source"]
    assert cli("errors", "sliced").out.startswith(
        "It is wrong for 75% of the texts whose source is “<app>” (of 40), against 8%"
    )
    assert cli("recut", "sliced", "--clusters", 5, "--name", "recut").status == 0
    assert cli("errors", "recut", "--json").json["slices"][0]["column"] == "source"
    assert "no column 'origin'" in cli("run", *options, "--slice-column", "origin").err
