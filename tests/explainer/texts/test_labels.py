import numpy as np
import pandas as pd
import pytest

from explainer import ExplainerError
from explainer.core.heads import Head
from explainer.display import overview
from explainer.evaluation.accuracy import accuracy
from explainer.texts.labels import label_texts
from explainer.texts.reading import read_table
from tests import reference, tiny

TWO, THREE = ("NEGATIVE", "POSITIVE"), ("NEGATIVE", "NEUTRAL", "Very_Good")


def classes_of(labels, classes, **label_map):
    table = read_table(pd.DataFrame({"text": "some words here", "label": labels}))
    return label_texts(table, Head("softmax", classes), label_map).matrix[:].argmax(axis=1).tolist()


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        ([" very good", "negative", "Neutral "], THREE, [2, 0, 1]),
        ([2, 0, 1], THREE, [2, 0, 1]),
        ([3, 1, 2], THREE, [2, 0, 1]),
        ([1, -1, 0], ("positive", "negative", "neutral"), [0, 1, 2]),
        ([True, False], ("toxic", "non-toxic"), [0, 1]),
        (["01", "02", "03"], ("03", "01", "02"), [1, 2, 0]),
        (["2.0", "0.0"], THREE, [2, 0]),
        (["LABEL_1", "LABEL_0"], TWO, [1, 0]),
        (["__label__2", "__label__1"], TWO, [1, 0]),
        ([1, -1], TWO, [1, 0]),
        (["pos", "neg"], TWO, [1, 0]),
        ([True, False], TWO, [1, 0]),
        ([5, 1], ("1 star", "2 stars", "3 stars", "4 stars", "5 stars"), [4, 0]),
        ([1, 0], ("1", "0"), [0, 1]),
    ],
)
def test_labels_match_across_case_spacing_and_numbering(labels, classes, expected):
    assert classes_of(labels, classes) == expected


@pytest.mark.parametrize(
    ("labels", "classes", "message"),
    [
        (["negative", "meh"], TWO, "'meh', first seen in row 1.*--label-map meh="),
        ([1, 2], THREE, "'NEUTRAL' if labels count from 0, and 'NEGATIVE' if from 1.*--label-map"),
        ([1, 2, 3, 4, 5], TWO, "'1', '2', '3', '4', '5'"),
        ([0, 4], TWO, "'4'"),
        (["TRUE", "FALSE"], ("true", "fake"), "'FALSE'"),
        (["yes", "no"], ("spam", "ham"), "'yes', 'no'"),
    ],
)
def test_what_is_unknown_or_ambiguous_is_named(labels, classes, message):
    with pytest.raises(ExplainerError, match=message):
        classes_of(labels, classes)


def test_a_yes_or_a_1_means_the_class_that_the_column_names():
    table = read_table(pd.DataFrame({"text": "some words here", "is_spam": [1, 0, 1, 0, 0, 0]}))
    assert label_texts(table, Head("softmax", ("spam", "ham")), {}).class_of == {"0": 1, "1": 0}


def test_a_map_settles_it():
    assert classes_of(["meh", "Good", "negative"], TWO, meh="negative", good="1") == [0, 1, 0]
    with pytest.raises(ExplainerError, match="no label 'god'"):
        classes_of(["negative"], TWO, god="POSITIVE")


@pytest.mark.parametrize("names", [("bad", "good"), ("ugly", "fine"), ("1", "5")])
def test_unnamed_classes_take_the_files_names_in_the_models_order(explain, planted, names):
    model, tokenizer = reference.load(planted.model)
    model.config.id2label = {0: "LABEL_0", 1: "LABEL_1"}
    run = explain((model, tokenizer), tiny.corpus(60).replace(dict(zip(TWO, names, strict=True))))
    assert (run.classes, accuracy(run.results)) == (list(names), 1)
    assert f"LABEL_0 is {names[0]!r}" in " ".join(overview.notes(run.results))
    assert run.concepts("LABEL_1").equals(run.concepts(names[1]))


def test_swapped_labels_are_noticed_and_the_suggested_map_mends_them(cli, planted, tmp_path):
    tiny.corpus(60).replace({"NEGATIVE": "1", "POSITIVE": "0"}).to_csv(tmp_path / "a.csv", index=False)
    command = ["run", "--model", planted.model, "--data", tmp_path / "a.csv", "--json"]
    warning = cli(*command).err
    assert "may be swapped" in warning
    mended = cli(*command, "--label-map", warning.partition("--label-map ")[2].split()[0])
    assert mended.json["accuracy"] == 1
    assert "swapped" not in mended.err


def test_a_cutoff_moves_a_binary_decision():
    log_odds = np.log([[0.8 / 0.2, 0.2 / 0.8], [0.6 / 0.4, 0.4 / 0.6], [np.nan, np.nan]])
    assert Head("softmax", TWO, {"POSITIVE": 0.3}).decide(log_odds).tolist() == [[1, 0], [0, 1], [0, 0]]
    with pytest.raises(ExplainerError, match="--cutoff"):
        Head("softmax", THREE, {"NEUTRAL": 0.3})
