"""A function as the model: what it may return, what it costs, and who may load it."""

import re
import shutil
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import explainer
from explainer.core.errors import ExplainerError
from explainer.core.heads import probability
from explainer.core.settings import FUNCTION_TEXTS, NO_CODE_VARIABLE
from explainer.display.notes import warnings_of
from explainer.display.overview import notes
from explainer.model.kinds.function.replies import read_replies
from tests import flawed, kinds, tiny
from tests.plain_models import WordCounter

SHARES = [[0.2, 0.8], [0.9, 0.1], [0.5, 0.5]]
NOISE = np.random.default_rng(0)


def counting(texts):
    return probability(WordCounter().log_odds(texts))


@pytest.fixture
def explain_function(explain, planted):
    return lambda function, data=planted.csv, **options: explain(
        function, data, **{"classes": kinds.CLASSES, "encoder": planted.model} | options
    )


@pytest.mark.parametrize(
    "returned",
    [
        SHARES,
        np.array(SHARES),
        np.array(SHARES)[:, 1],
        np.array(SHARES)[:, 1:],
        pd.DataFrame(SHARES),
        pd.DataFrame(SHARES, columns=["a", "b"])[["b", "a"]],
        [{"b": b, "a": a} for a, b in SHARES],
        [[{"label": "b", "score": b}, {"label": "a", "score": a}] for a, b in SHARES],
        [{"label": "b", "score": 0.8}, {"label": "a", "score": 0.9}, {"label": "a", "score": 0.5}],
        [np.array(SHARES)[:, ::-1], np.array(SHARES)],
        ([["__label__b", "__label__a"]] * 3, [np.array([b, a]) for a, b in SHARES]),  # fastText
    ],
)
def test_the_usual_shapes_are_read(returned):
    assert_allclose(read_replies(returned, 3, ["a", "b"]).shares, SHARES)


def test_a_probability_that_is_rounded_past_1_counts_as_1():
    assert read_replies([[1.00001, 0.00001]], 1, ["a", "b"]).shares.tolist() == [[1, 0.00001]]


def test_probabilities_that_stop_adding_up_are_never_rescaled(explain_function):
    def mostly_adding_up(texts):
        return [[0.01, 0.02] if text == "hotel" else [0.3, 0.7] for text in texts]

    texts = tiny.corpus(60)["text"].tolist()
    texts[1] = "hotel"
    with pytest.raises(ExplainerError, match=r"add up to 0\.03 for 'hotel'.*--multi-label"):
        explain_function(mostly_adding_up, texts)
    run = explain_function(mostly_adding_up, texts, multi_label=True)
    assert_allclose(probability(run.results.texts.log_odds[1]), [0.01, 0.02], atol=1e-6)


def test_a_function_that_gives_all_classes_its_best_probability_is_refused(explain_function):
    with pytest.raises(ExplainerError, match="all classes the same probability"):
        explain_function(lambda texts: counting(texts).max(axis=1, keepdims=True).repeat(2, axis=1))


def test_a_long_wait_for_the_function_is_told(explain_function, monkeypatch, caplog):
    def hanging(texts):
        while "Still waiting for the function, which was asked about 8 texts" not in caplog.text:
            time.sleep(0.01)
        raise KeyboardInterrupt

    monkeypatch.setattr("explainer.core.progress.PATIENCE", 0.01)
    with pytest.raises(KeyboardInterrupt):
        explain_function(hanging)


def test_two_texts_rows_are_not_taken_for_two_labels():
    assert_allclose(read_replies([*np.array(SHARES[:2])], 2, ["a", "b"]).shares, SHARES[:2])


@pytest.mark.parametrize(
    "labels", [["b", " A", "a"], ["\n\nb\nS2", "\n\na", "a"], [1, 0, 0], np.array([True, False, False])]
)
def test_bare_labels_are_read(labels):
    assert read_replies(labels, 3, ["a", "b"]).shares.argmax(axis=1).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("returned", "classes", "message"),
    [
        (None, (), "returned None for a list of 3"),
        (SHARES[:2], (), "2 answers for 3 texts"),
        ([[1.5, -2.0]] * 3, (), "no probability.*softmax"),
        ([[np.nan, 0.5]] * 3, (), "nan, which is no probability"),
        ([[0.5], [0.5, 0.5], [1]], (), "a row of probabilities for each"),
        (SHARES, ("a", "b", "c"), "2 probabilities a text"),
        (["a", "b", "a"], (), "bare labels.*--classes"),
        (["a", "b", "maybe"], ("a", "b"), "the class 'maybe'"),
        ([{"label": "a", "score": 0.5}] * 3, ("a", "b", "c"), "top_k=None"),
    ],
)
def test_a_wrong_reply_is_named(returned, classes, message):
    with pytest.raises(ExplainerError, match=message):
        read_replies(returned, 3, classes)


def test_a_planted_word_is_found_in_a_pipeline_whose_coefficients_the_findings_follow(explain, planted):
    texts = tiny.corpus(600)
    texts.loc[1::4, "text"] = texts["text"][1::4].str.replace(
        "|".join(tiny.PLANTED["POSITIVE"]), "lantern", case=False, regex=True
    )
    pipeline = kinds.word_counts(texts)
    run = explain(pipeline.predict_proba, texts, encoder=planted.model, budget=3000)
    assert run.classes == list(kinds.CLASSES)
    assert_allclose(probability(run.results.texts.log_odds), pipeline.predict_proba(texts["text"]), atol=1e-5)
    weights = dict(zip(pipeline[0].get_feature_names_out(), pipeline[1].coef_[0], strict=True))
    found = run.findings(progress=False).query("kind in ('concept', 'phrase') and effect > 1")
    assert "lantern" in {word for words in found["words"] for word in words}
    for name, words in zip(found["class"], found["words"], strict=True):
        assert (weights[next(iter(words)).split()[-1]] > 0) == (name == "POSITIVE")
    assert set(run.concepts("POSITIVE")["words"][0]) & {*tiny.PLANTED["POSITIVE"], "lantern"}
    for needing_gradients in (lambda: run.concepts("POSITIVE", method="pattern"), lambda: run.gradients("POSITIVE")):
        with pytest.raises(ExplainerError, match="is a function"):
            needing_gradients()


@pytest.mark.parametrize("failing_at", [4, 12], ids=["in the run", "in the findings"])
def test_calls_are_announced_batched_and_capped_and_a_failure_resumes(explain_function, caplog, failing_at):
    calls = []

    def service(texts):
        assert "at most 416 texts, for the run, and then about at most 720 edited" in caplog.text
        calls.append(texts)
        if len(calls) == failing_at:
            raise ConnectionError("too many requests")
        return counting(texts)

    with pytest.raises(ExplainerError, match="failed with ConnectionError: too many requests"):
        explain_function(service, name="paid", budget=720)
    run = explain_function(service, name="paid", budget=720)
    assert len(run.findings(progress=False))
    assert max(map(len, calls)) == FUNCTION_TEXTS
    assert sum(map(len, calls)) <= 416 + 720 + FUNCTION_TEXTS + 32  # the failed call, and knowing the function again
    assert explainer.open_run("paid").findings(progress=False).equals(run.findings(progress=False))


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (lambda shares: np.round(shares), "exactly 0 or 1"),
        (lambda shares: [kinds.CLASSES[k] for k in shares.argmax(axis=1)], "labels without probabilities"),
        (lambda shares: kinds.softmax(np.log(shares) + NOISE.normal(0, 0.5, shares.shape)), "answers vary"),
    ],
)
def test_certain_bare_and_varying_answers_are_told_and_give_sound_findings(explain_function, reply, told):
    model = flawed.FlawedModel(("number", "marker"))
    run = explain_function(lambda texts: reply(probability(model.log_odds(texts))), flawed.texts(), budget=3000)
    assert told in " ".join(notes(run.results))
    assert set(run.findings(progress=False).query("suspect and kind == 'sign'")["name"]) == {"long numbers", "(Wire)"}


def test_without_findings_its_concepts_can_be_browsed_and_a_warning_says_so(explain_function, tmp_path):
    run = explain_function(counting, budget=0)
    assert run.concepts("POSITIVE")["tcav"].max() == 0
    assert "not measured yet" in " ".join(warnings_of(run.results))
    assert "not measured yet" in run.report(tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(ExplainerError, match="layers to erase"):
        run.erase([run.concepts("POSITIVE")["id"][0]], progress=False)


def test_two_functions_of_one_name_are_two_runs_and_compare_by_their_findings(explain_function):
    def made(flaws):
        return explain_function(
            lambda texts: probability(flawed.FlawedModel(flaws).log_odds(texts)), flawed.texts(400), budget=2500
        )

    changes = explainer.compare(made(()), made(("number",)), progress=False)
    assert changes.findings.query("suspect_after == True")["name_after"].tolist() == ["long numbers"]
    assert changes.concepts.empty


def test_a_file_is_loaded_only_where_the_user_asked_for_it(cli, planted, tmp_path, home, monkeypatch):
    (tmp_path / "service.py").write_text(
        f"import pathlib\npathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
        "def predict(texts): return [0.9 if 'great' in text.lower() else 0.2 for text in texts]"
    )
    options = "--data", planted.csv, "--encoder", planted.model, "--classes", "NEGATIVE,POSITIVE", "--name", "own"
    for model, message in [("service.py", "name the function"), ("service.py:predic", "Did you mean 'predict'")]:
        assert message in cli("run", "--model", tmp_path / model, *options).err
    assert cli("run", "--model", f"{tmp_path}/service.py:predict", *options).status == 0
    assert cli("text", "own", "great", "--json").json["probability"] == pytest.approx(0.9)

    (tmp_path / "ran").unlink()
    received = shutil.copytree(home / "runs" / "own", tmp_path / "received")
    assert re.search("runs as code.*--model", cli("text", received, "great").err, re.DOTALL)
    with pytest.raises(ExplainerError, match="dashboard never"):
        explainer.Run(home / "runs" / "own").explain_text("great")  # as the dashboard opens it
    monkeypatch.setenv(NO_CODE_VARIABLE, "1")
    assert "dashboard never" in cli("text", "own", "great").err
    assert not (tmp_path / "ran").exists()
