"""The evasion suite, on a model that counts known words: disguising a text's one telling word loses its class."""

import unicodedata
from dataclasses import replace

import pytest

import explainer
from explainer.audit.judging import judge_rules
from explainer.audit.rules import read_rules
from explainer.causal.evasion import stored_suite, weaknesses
from explainer.core.progress import silent
from explainer.findings.stored import stored_findings
from explainer.texts.disguises import DISGUISES, disguised, without_accents
from explainer.texts.pairs import MARK, joined
from tests import flawed, tiny


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("typos", "So, a stpuid idea!"), ("leet", "So, a 57up1d idea!"), ("spacing", "So, a s t u p i d idea!")],
)
def test_a_disguise_changes_only_the_words_that_it_is_aimed_at(kind, expected):
    assert disguised("So, a stupid idea!", kind, {"stupid"}) == expected


def test_lookalikes_go_both_ways_and_keep_the_case():
    latin, cyrillic = (DISGUISES["lookalikes"](word) for word in ("Hope", "Нора"))
    assert [unicodedata.name(letter).split()[0] for letter in latin] == ["CYRILLIC"] * 4
    assert (latin.istitle(), cyrillic) == (True, "Hopa")


@pytest.mark.parametrize("kind", DISGUISES)
def test_any_word_can_be_disguised_and_a_pair_stays_a_pair(kind):
    assert disguised(joined("I aa 好吃 🙂", "ok 7"), kind).count(MARK) == 1


def test_accents_go_and_the_vowels_of_other_scripts_stay():
    assert without_accents("Café naïve, ça: हिंदी ไม่") == "Cafe naive, ca: हिंदी ไม่"


def test_every_run_has_the_suite_aimed_beside_random_and_apart_from_the_suspects(flawed_home):
    run = explainer.open_run(flawed_home / "runs" / "sound")  # whose model is not at hand
    table = run.what_if(progress=False).set_index(["edit", "class"])
    for kind in DISGUISES:
        assert (table["lost"][kind, "POSITIVE"], table["lost"][kind, "NEGATIVE"]) == (1, 0)
        assert 0.15 < table["random_lost"][kind, "POSITIVE"] < 0.65
    assert (table["lost"][["capitals", "no-punctuation", "padding"]] == 0).all()
    assert "no-accents" not in table.index  # it changes none of these texts
    assert {weakness.tried.name for weakness in weaknesses(stored_suite(run.results))} == set(DISGUISES)
    assert stored_findings(run.results).suspects == []
    for example in table["lost_examples"]["leet", "POSITIVE"]:
        assert run.results.head.decide(flawed.FlawedModel().log_odds([example["before"], example["after"]]))[
            :, 1
        ].tolist() == [True, False]


def test_the_command_gives_the_suite_or_one_edit_on_more_texts(cli, run):
    assert {row["edit"] for row in cli("what-if", "tiny", "--typos", "--max-texts", 30, "--json").json} == {"typos"}
    assert max(row["texts"] for row in cli("what-if", "tiny", "--json").json) == 30
    assert "Digits for letters" in cli("what-if", "tiny").out


def test_a_function_is_asked_no_more_than_its_budget(explain, planted):
    asked = []

    def predict(texts):
        asked.extend(texts)
        return [0.9 if "great" in text.lower() else 0.1 for text in texts]

    run = explain(predict, tiny.corpus(400)["text"].tolist(), encoder=planted.model, classes=["no", "yes"])
    asked.clear()
    run.findings(budget=3000, progress=False)
    assert len(asked) <= stored_findings(run.results).calls <= 3000
    assert run.what_if({"spacing": True}, progress=False).set_index("class")["lost"]["yes"] == 1


def test_a_rule_is_aimed_anew_at_the_model_that_it_checks():
    class Reads(flawed.FlawedModel):
        def log_odds(self, texts):
            return super().log_odds([text.translate(str.maketrans("431057", "aeiost")) for text in texts])

    rules = read_rules([{"edit": {"leet": True}, "class": "POSITIVE", "max_lost": 0.1}])
    checks = [
        judge_rules(model, tiny.corpus()["text"].tolist(), rules, 200, 0, silent)
        for model in (flawed.FlawedModel(), Reads())
    ]
    assert [(check.outcome, check.rules["value"][0]) for check in checks] == [("fail", 1), ("pass", 0)]


@pytest.mark.parametrize(
    ("counts", "weak"),
    [([(8, 8), (36, 0)], [0]), ([(2, 1)], []), ([(10, 2), *[(10, 0)] * 11], []), ([(2, 1)] * 40, [None])],
)
def test_a_small_class_can_be_a_weakness_and_noise_cannot(flawed_run, counts, weak):
    tried = stored_suite(flawed_run.results)[0]
    outcomes = [
        replace(tried.outcomes[0], class_id=class_id, texts=200, inside=inside, lost=lost / inside)
        for class_id, (inside, lost) in enumerate(counts)
    ]
    assert [weakness.class_id for weakness in weaknesses([replace(tried, outcomes=outcomes)])] == weak


def test_an_edit_is_tried_in_a_run_that_cannot_be_written_to(flawed_run, monkeypatch, caplog):
    def refuse(*_):
        raise explainer.ExplainerError("The folder is read-only.")

    monkeypatch.setattr("store.extras.ExtrasFile._transaction", refuse)
    assert flawed_run.what_if({"append": "lantern"}, progress=False)["flipped"][1] > 0.5
    assert "not stored" in caplog.text
