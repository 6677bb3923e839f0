"""The user's own edit, on a run and as a rule."""

import tomllib

import pytest

from explainer import ExplainerError
from explainer.audit.judging import judge_rules
from explainer.audit.rules import read_rules, rule_for, to_toml
from explainer.causal.what_if import stored_what_ifs
from explainer.core.progress import silent
from explainer.findings.stored import stored_findings
from explainer.texts.changes import Change, replacement
from tests import flawed


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"append": "x"}, "A good, good film. x"),
        ({"prepend": "x\n"}, "x\nA good, good film."),
        ({"replace": "good=bad"}, "A bad, bad film."),
        ({"replace": r"(g)ood(?=,)=\1\1 \2 C:\new"}, r"A gg \2 C:\new, good film."),
        ({"replace": replacement("film", "a=b")}, "A good, good a=b."),
        ({"replace": r"\s="}, "Agood,goodfilm."),
        ({"case": "upper"}, "A GOOD, GOOD FILM."),
        ({"first-words": 2}, "A good,"),
        ({"first_words": 9}, "A good, good film."),
        ({"drop": "punctuation"}, "A good good film"),
        (lambda _: Change("drop", "punctuation").apply(["你好，世界。It's 3.5!"])[0], "你好世界It's 3.5"),
        ({"leet": True}, "4 g00d, g00d f1lm."),
        (str.swapcase, "a GOOD, GOOD FILM."),
    ],
)
def test_each_kind_of_edit(edit, expected):
    assert Change.of(edit).apply(["A good, good film."]) == [expected]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("os:system", "exactly one of"),
        ({"append": "a", "case": "upper"}, "exactly one of"),
        ({"function": "os:system"}, "no edit 'function'"),
        ({"case": "camel"}, "no case 'camel'"),
        ({"replace": "good"}, "PATTERN=TEXT"),
        ({"replace": "(=x"}, "Cannot read the pattern"),
        ({"replace": "zebra=x"}, "The pattern zebra changes 0 of"),
        ({"typos": "yes"}, "only the value true"),
        ({"first_words": 0}, "at least 1"),
        (len, "must return a text"),
        (lambda text: text[999], "The edit failed on"),
    ],
)
def test_a_mistake_is_named(flawed_run, edit, message):
    with pytest.raises(ExplainerError, match=message):
        flawed_run.what_if(edit, progress=False)


def test_the_flips_are_those_of_all_the_texts_that_it_changes(flawed_run):
    altered = [text for text in flawed_run.results.texts.table["text"] if "(Wire)" not in text]
    was, now = (flawed_run.model.log_odds([start + text for text in altered])[:, 0] for start in ("", "(Wire) "))
    table = flawed_run.what_if(lambda text: text if "(Wire)" in text else f"(Wire) {text}", progress=False)
    negative, positive = table.to_dict("records")
    assert (negative["texts"], negative["outside"]) == (len(altered), (was < 0).sum())
    assert negative["flipped"] == positive["lost"] == pytest.approx((now[was < 0] > 0).mean())
    assert (negative["effect"], positive["effect"], positive["flipped"]) == pytest.approx((8, -8, 0))
    assert [one["after"] for one in negative["examples"]] == [f"(Wire) {one['before']}" for one in negative["examples"]]
    assert (len(negative["examples"]), positive["examples"]) == (3, [])


def test_the_command(cli, run):
    ended = cli("what-if", "tiny", "--replace", "(?i)awful|dreadful=superb", "--max-texts", 8)
    assert ended.out.startswith("The edit turns 100% of NEGATIVE texts to POSITIVE (of 8 tried).")
    assert cli("what-if", "tiny", "--append", "a", "--case", "upper").status == 2


def test_an_own_edit_is_stored_and_reported_and_a_smaller_trial_replaces_nothing(flawed_run, tmp_path):
    whole = flawed_run.what_if({"append": "A lantern <b>"}, progress=False)
    flawed_run.model.loaded.asked.clear()
    assert flawed_run.what_if({"append": "A lantern <b>"}, max_texts=5, progress=False)["texts"].tolist() == [5, 5]
    assert flawed_run.model.loaded.asked == []
    (stored,) = stored_what_ifs(flawed_run.results)
    assert stored.texts == whole["texts"][0] == len(flawed_run.results.texts)
    assert "append A lantern &lt;b&gt;" in flawed_run.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_rule_of_each_suspect_fails_its_model_and_passes_a_sound_one(flawed_run):
    texts, classes = flawed.texts()["text"].tolist(), flawed_run.classes
    suspects = stored_findings(flawed_run.results).suspects
    redactor = flawed_run.results.texts.redactor
    rules = read_rules(
        [{**rule_for(one, redactor), "class": classes[one.class_id], "max_flipped": 0.1} for one in suspects]
    )
    assert read_rules(tomllib.loads(to_toml(rules))) == rules
    (country,) = (rule.finding for rule, suspect in zip(rules, suspects, strict=True) if suspect.kind == "identity")
    assert (country.edit.words, country.edit.frames[0]) == (("Peru",), "It was in {}.")
    assert (country.control.words[0], country.control.frames) == ("town", country.edit.frames)
    for model, outcome in ((flawed_run.model.loaded, "fail"), (flawed.FlawedModel(), "pass")):
        assert judge_rules(model, texts, rules, 200, 0, silent).rules["outcome"].tolist() == [outcome] * len(rules)


def test_a_rule_has_an_edit_or_words_but_not_both():
    with pytest.raises(ExplainerError, match="both an edit and words"):
        read_rules([{"edit": {"case": "upper"}, "words": ["a"], "class": "x", "max_effect": 1}])
