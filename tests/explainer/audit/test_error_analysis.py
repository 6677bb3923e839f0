import pandas as pd
import pytest
from scipy.stats import fisher_exact

import explainer
from explainer.audit import error_analysis
from explainer.core.intervals import difference_interval
from explainer.display.error_analysis import headline
from tests import tiny

MISLED, MISLABELLED = 16, 6


@pytest.fixture(scope="module")
def data():
    """Some NEGATIVE texts also hold "superb" twice, which misleads the model; then some have the wrong label."""
    frame = tiny.corpus(400)
    negative = frame.index[frame["label"] == "NEGATIVE"]
    frame.loc[negative[:MISLED], "text"] = "Superb superb " + frame["text"][negative[:MISLED]]
    wrong = pd.DataFrame({"text": [f"The {word} lovely splendid" for word in tiny.FILLERS[:MISLABELLED]]})
    return pd.concat([frame, wrong.assign(label="NEGATIVE")], ignore_index=True)


def test_the_misleading_concept_leads_and_doubted_labels_stay_among_the_errors(explain, planted, data):
    run = explain(planted.model, data)
    found = run.errors(progress=False)

    assert found.confusions[["label", "predicted"]].to_numpy().tolist() == [["NEGATIVE", "POSITIVE"]]
    assert set(data["text"][-MISLABELLED:]) <= set(found.wrong_labels["text"])
    assert len(found.wrong_labels) <= MISLABELLED + 1
    assert found.confusions.loc[0, ["errors", "doubted"]].tolist() == [MISLED + MISLABELLED, len(found.wrong_labels)]
    assert all(
        one["doubted"] == (one["text"] in set(found.wrong_labels["text"])) for one in found.confusions["examples"][0]
    )
    best = found.concepts.iloc[0]
    assert "superb" in best["name"]
    assert best["in_right"] == 0
    assert best["low"] < best["in_errors"] <= best["high"]
    assert best["random_repaired"] < best["texts"] / 2 < best["repaired"]
    table = [[best["texts"], found.confusions["errors"][0] - best["texts"]], [0, found.confusions["right"][0]]]
    assert fisher_exact(table, alternative="greater").pvalue <= best["q_value"] < 1e-6
    assert {one["text"][slice(*one["places"][0])].lower() for one in best["examples"]} == {"superb"}
    assert "superb" in headline(found)


def test_the_headline_prefers_a_concept_that_repairs_and_says_if_it_is_of_another_error():
    confusions = pd.DataFrame({"label": ["a", "c"], "predicted": ["b", "d"], "errors": [30, 10]})
    shared = {"texts": 6, "in_errors": 0.6, "in_right": 0.1, "random_repaired": 1}
    own = {"id": ["c1", "c2"], "name": ["marks", "causes"], "q_value": [0.001, 0.01], "repaired": [0, 5]}
    told = headline(error_analysis.Errors(confusions, confusions.assign(**shared, **own), *[pd.DataFrame()] * 3))
    assert "In another kind of error, the concept “causes” (c2) is in 60% of the c texts that are called d" in told


def test_the_command_prints_the_same(cli, explain, planted, data):
    found = explain(planted.model, data, name="misled").errors(progress=False)
    assert [row["id"] for row in cli("errors", "misled", "--json").json["concepts"]] == found.concepts["id"].tolist()
    printed = cli("errors", "misled").out
    assert "NEGATIVE called POSITIVE" in printed
    assert "the label may be wrong" in printed


def test_without_its_model_a_run_gives_all_but_the_repairs(explain, planted, data, caplog):
    found = explainer.open_run(explain(planted.model, data).folder, model="./moved").errors(progress=False)
    assert "superb" in found.concepts["name"][0]
    assert found.concepts["repaired"].isna().all()
    assert "not tried" in caplog.text


def test_a_model_without_errors_says_so(cli, run):
    found = cli("errors", "tiny", "--json").json
    assert [found[key] for key in ("confusions", "concepts", "wrong_labels", "slices")] == [[]] * 4
    assert "no errors" in cli("errors", "tiny").out


def test_a_multi_label_model_has_two_confusions_a_label(explain):
    pair = tiny.random_model(problem_type="multi_label_classification")
    run = explain(pair, tiny.corpus(120))
    found = run.errors(top=1, progress=False)
    wrong = (run.results.texts.predicted != run.results.texts.labels).sum()
    assert found.confusions["errors"].sum() == wrong > 0
    assert all(f"not {min(pair, key=len)}" in pair for pair in found.confusions[["label", "predicted"]].to_numpy())


def test_without_labels_there_are_no_errors(explain, planted):
    with pytest.raises(explainer.ExplainerError, match="no labels"):
        explain(planted.model, tiny.corpus(60)[["text"]]).errors()


def test_the_interval_of_a_difference_is_newcombes():
    assert difference_interval(56 / 70, 70, 48 / 80, 80) == pytest.approx((0.0524, 0.3339), abs=1e-4)
