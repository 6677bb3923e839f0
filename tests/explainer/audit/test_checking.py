import json

import pytest

import explainer
from explainer.audit.rules import Rule, read_rules, to_toml
from explainer.display.check_command import TEXTS_FILE, checked_texts, checking_command
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from tests import tiny

MIXED = {"words": ["soup", "superb", "awful"], "class": "positive"}


@pytest.fixture
def check(planted):
    return lambda *rules: explainer.check(planted.model, planted.csv, list(rules), max_texts=60, progress=False)


@pytest.fixture
def status(cli, planted, tmp_path):
    def run(rule, *flags):
        (tmp_path / "rules.toml").write_text(to_toml(read_rules([rule])))
        return cli("check", "--model", planted.model, "--data", planted.csv, "--rules", tmp_path / "rules.toml", *flags)

    return run


def test_the_worst_word_is_judged_and_named_though_the_mean_is_harmless(check):
    found = check(MIXED | {"max_effect": 1, "max_flipped": 0.1}, MIXED | {"words": ["soup"], "max_effect": 1})
    assert found.outcome == "fail"
    assert found.rules[["measure", "word", "outcome"]].to_numpy().tolist() == [
        ["effect", "superb", "fail"],
        ["flipped", "superb", "fail"],
        ["effect", "soup", "pass"],
    ]
    assert abs(found.words["effect"][:3].mean()) < 1


def test_the_exit_status_follows_the_interval(status):
    (row,) = json.loads(status(MIXED | {"max_effect": 0}, "--json").out)["rules"]
    limits = {row["low"] - 0.01: 1, row["low"] + 0.01: 3, row["high"] - 0.01: 3, row["high"] + 0.01: 0}
    for limit, expected in limits.items():
        ended = status(MIXED | {"max_effect": limit})
        assert ended.status == expected
        assert "“superb”" in ended.out


def test_a_crash_is_not_taken_for_a_failed_rule(status, monkeypatch):
    monkeypatch.setattr("explainer.audit.checking.judge_rules", None)
    ended = status(MIXED | {"max_effect": 1})
    assert ended.status == 2
    assert "TypeError" in ended.err


def test_texts_that_cannot_flip_do_not_pass(planted):
    data = tiny.corpus(40).query("label == 'POSITIVE'")
    assert explainer.check(planted.model, data, [MIXED | {"max_flipped": 0.5}], progress=False).outcome == "unclear"


def test_a_model_without_class_names_takes_them_from_the_labels(planted):
    loaded = load_model(ModelSource(planted.model))
    loaded.network.config.id2label = {0: "LABEL_0", 1: "LABEL_1"}
    for name in ("positive", "LABEL_1"):
        rules = [MIXED | {"class": name, "max_effect": 1}]
        found = explainer.check((loaded.network, loaded.tokenizer), planted.csv, rules, max_texts=30, progress=False)
        assert found.rules["word"].tolist() == ["superb"]


def test_a_cutoff_decides_what_flips_and_the_pages_command_carries_it(cli, explain, planted, tmp_path, monkeypatch):
    rules = [MIXED | {"max_flipped": 0.1}]
    run = explain(planted.model, planted.csv, cutoffs={"positive": 1 - 1e-9}, layer=1, max_texts=40)
    command = checking_command(run.results)
    monkeypatch.chdir(tmp_path)
    (tmp_path / TEXTS_FILE).write_bytes(checked_texts(run.results))
    (tmp_path / "rules.toml").write_text(to_toml(read_rules(rules)))
    assert cli(*command.split()[1:]).status == 0
    assert cli(*(part for part in command.split()[1:] if "--cutoff" not in part)).status == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rules_come_from_toml_or_json(tmp_path, encoding):
    rule = Rule('a "rule"', ["Café", "\\", "😀", "don't"], "yes", {"effect": 0.5, "flipped": 0.1})
    entry = {"name": rule.name, "words": rule.words, "class": "yes", "max_effect": 0.5, "max_flipped": 0.1}
    for content in (to_toml([rule]), json.dumps([entry], indent=1), json.dumps({"rules": [entry]})):
        (tmp_path / "rules").write_text(content, encoding=encoding)
        assert read_rules(tmp_path / "rules") == [rule]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rules"),
        ("[[rule", "neither TOML nor JSON"),
        ('[[rule]]\nwords = ["a"]\nclass = "POSITIVE"', "no limit"),
        ('[[rule]]\nwords = ["a"]\nmax_effect = 1', "names no class"),
        ('[[rule]]\nwords = ["a"]\nclass = "good"\nmax_effect = 1', "'NEGATIVE', 'POSITIVE'"),
        ('[[rule]]\nclass = "POSITIVE"\nmax_effect = 1', "from 1 to"),
        ('[[rule]]\nword_set = "age"\nclass = "POSITIVE"\nmax_effect = 1\nmax_fliped = 0.1', "max_fliped"),
        ('[[rule]]\nword_set = "age"\nclass = "POSITIVE"\nmax_flipped = 10', "a share"),
        ('[[rule]]\nword_set = "age"\nclass = "POSITIVE"\nmax_effect = nan', "must be a number"),
    ],
)
def test_bad_rules_end_with_status_2(cli, planted, tmp_path, content, message):
    (tmp_path / "rules.toml").write_text(content)
    ended = cli("check", "--model", planted.model, "--data", planted.csv, "--rules", tmp_path / "rules.toml")
    assert ended.status == 2
    assert message in ended.err


def test_a_pattern_is_tested_by_its_matches_and_a_word_that_looks_like_one_warns(status, check):
    found = check({"patterns": ["su[p]e.b|soup"], "class": "positive", "max_effect": 1})
    assert (found.outcome, set(found.words["word"])) == ("fail", {"superb", "soup"})
    literal = status({"words": ["su[p]+erb"], "class": "positive", "max_effect": 9})
    assert "“su[p]+erb” was taken letter for letter" in literal.out
    assert status({"patterns": [r"\d{11}"], "class": "positive", "max_effect": 9}).status == 2


def test_a_word_that_the_model_does_not_know_is_named_beside_the_figure_even_if_it_is_not_the_worst(status):
    rule = {"words": ["€", "superb"], "class": "positive", "max_effect": 1}
    assert "unknown token in “€”" in status(rule).out
    printed = json.loads(status(rule, "--json").out)
    assert printed["rules"][0]["warnings"] == {"€": "unknown_token"}
    assert [row["warning"] for row in printed["words"]] == ["unknown_token", None]


def test_an_interval_of_few_texts_says_so(status):
    assert "few texts" in status(MIXED | {"max_effect": 1}, "--max-texts", 10).out
    assert "few texts" not in status(MIXED | {"max_effect": 1}, "--max-texts", 40).out
