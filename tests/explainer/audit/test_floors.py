"""Floors fail a model that breaks no limit because it is useless."""

import tomllib

import numpy as np
import pytest

import explainer
from explainer import ExplainerError
from explainer.audit.guarding import floor_rule
from explainer.audit.rules import Floor, Rule, read_rules, to_toml
from explainer.core.progress import silent
from tests import flawed, tiny
from tests.plain_models import WordCounter

CLASSES = ["NEGATIVE", "POSITIVE"]
EXAMPLES = [{"text": "A great film", "class": "positive"}, {"text": "Awful", "class": "NEGATIVE"}]


def sound(texts):
    return 1 / (1 + np.exp(-WordCounter().log_odds(texts)[:, 1]))


def useless(texts):
    return [0.1 + len(text) % 7 / 50 for text in texts]


def check(model, rule, data=None):
    return explainer.check(model, tiny.corpus() if data is None else data, [rule], classes=CLASSES, progress=False)


@pytest.mark.parametrize(
    ("rule", "values"),
    [
        ({"min_accuracy": 0.9}, [0.5]),
        ({"min_recall": 0.9}, [1, 0]),
        ({"min_recall": 0.9, "class": "positive"}, [0]),
        ({"min_recall": {"POSITIVE": 0.9}}, [0]),
        ({"min_share": 0.3, "class": "POSITIVE"}, [0]),
        ({"examples": EXAMPLES}, [0.5]),
        ({"words": ["Peru"], "class": "POSITIVE", "max_flipped": 0.1, "min_accuracy": 0.9}, [0, 0.5]),
    ],
)
def test_a_model_that_always_gives_one_class_fails(rule, values):
    failed = check(useless, rule)
    assert (check(sound, rule).outcome, failed.outcome, failed.rules["value"].tolist()) == ("pass", "fail", values)


def test_a_floor_counts_the_test_split_and_cannot_tell_from_few_texts():
    data = tiny.corpus().assign(split=["train"] * 300 + ["test"] * 100)
    data.loc[:299, "label"] = data["label"][:300].to_numpy()[::-1]
    (row,) = check(sound, {"min_accuracy": 0.9}, data).rules.to_dict("records")
    assert (row["outcome"], row["value"], row["texts"]) == ("pass", 1, 100)
    assert check(sound, {"min_accuracy": 0.5}, tiny.corpus(20)).outcome == "unclear"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"min_accuracy": 90}, "share above 0 and below 1"),
        ({"min_share": 0.2}, "needs a class"),
        ({"examples": []}, "examples are a list"),
        ({"examples": [{"text": "a"}]}, "names no class"),
        ({"examples": [{"text": "a", "class": "spam"}]}, "no class 'spam'"),
        ({"min_recall": 0.5}, "these texts have no labels"),
        ({"words": ["a"], "class": "POSITIVE", "min_share": 0.2}, "It has no limit"),
    ],
)
def test_a_mistake_is_named(rule, message):
    with pytest.raises(ExplainerError, match=message):
        check(sound, rule, tiny.corpus()["text"].tolist())


def test_the_command_words_each_floor_and_the_example_that_fails(cli, planted, tmp_path):
    (tmp_path / "rules.toml").write_text(
        '[[rule]]\nmin_accuracy = 0.9\n[[rule]]\nexamples = [{ text = "awful", class = "POSITIVE" }]'
    )
    ended = cli("check", "--model", planted.model, "--data", planted.csv, "--rules", tmp_path / "rules.toml")
    assert ended.status == 1
    assert "the floor is 90%" in ended.out and "This one is not called POSITIVE: “awful”" in ended.out


@pytest.mark.parametrize("labelled", [True, False])
def test_a_repairs_floors_pass_its_model_on_other_texts_and_fail_a_useless_one(labelled):
    results = flawed.make_run("plain", (), tiny.corpus() if labelled else tiny.corpus()["text"].tolist()).results
    (rule,) = tomllib.loads(to_toml([floor_rule(results, flawed.FlawedModel(), [1], silent)]))["rule"]
    assert ("min_recall" in rule, "min_accuracy" in rule, "min_share" in rule) == (labelled, labelled, not labelled)
    assert [check(model, rule, tiny.corpus(seed=1)).outcome for model in (sound, useless)] == ["pass", "fail"]


def test_any_class_name_survives_the_file():
    rule = Rule("floors", [], "", {}, floors=[Floor("recall", name, 0.5) for name in ('a."b', "négatif", "1")])
    assert read_rules(tomllib.loads(to_toml([rule]))) == [rule]


@pytest.mark.parametrize("labelled", [True, False])
def test_the_floors_fail_a_model_that_never_gives_a_rare_class(labelled):
    data = tiny.corpus(800)
    data = data[(data["label"] == "NEGATIVE") | (data.index < 24)]
    results = flawed.make_run("rare", (), data if labelled else data["text"].tolist()).results
    (rule,) = tomllib.loads(to_toml([floor_rule(results, flawed.FlawedModel(), [1], silent)]))["rule"]
    assert check(sound, rule, data).outcome == "pass" != check(useless, rule, data).outcome
