"""The search, on a model whose every reliance is known."""

import pandas as pd
import pytest

import explainer
from explainer.core.heads import Head
from explainer.core.progress import silent
from explainer.core.settings import Measuring
from explainer.display.findings_summary import basis
from explainer.findings.search import find
from explainer.findings.stored import stored_findings
from explainer.pipeline import recutting
from tests import flawed, tiny

ALL = tuple(flawed.FLAWS)


def findings(run, *class_name, **options):
    return run.findings(*class_name, progress=False, **options)


def said(run):
    return " ".join(basis(stored_findings(run.results), run.classes))


def test_each_flaw_is_one_suspect_of_its_class_and_nothing_else_is(flawed_run):
    suspects = findings(flawed_run).query("suspect")
    assert sorted(zip(suspects["class"], suspects["kind"], suspects["name"], strict=True)) == [
        ("NEGATIVE", "phrase", "As it were"),
        ("NEGATIVE", "sign", "(Wire)"),
        ("POSITIVE", "concept", "lantern"),
        ("POSITIVE", "form", "all capitals"),
        ("POSITIVE", "identity", "country: Peru"),
        ("POSITIVE", "sign", "long numbers"),
    ]
    assert suspects["reasons"].map(len).min() > 0
    assert set(suspects["verdict"]) == {"confirmed"}


def test_a_sound_model_relies_on_its_words_and_has_no_suspect(flawed_run):
    table = findings(explainer.open_run("sound"))  # it needs no model
    assert not table["suspect"].any()
    for name, own in table.groupby("class"):
        assert {word for words in own["words"] for word in words} == set(tiny.PLANTED[name])


def test_the_figures_are_the_models(flawed_run):
    table, results = findings(flawed_run).set_index("name"), flawed_run.results
    number = table.loc["long numbers"]
    assert (number["effect"], number["random_flipped"]) == (pytest.approx(8), 0)
    assert number["removal_effect"] == pytest.approx(-8)
    assert number["texts"] == sum(any(map(str.isdigit, text)) for text in results.texts.read)
    assert 0.4 < number["flipped"] < 1  # it cannot outweigh another flaw too
    assert number["flipped_low"] < number["flipped"] < number["flipped_high"]
    assert number["sentence"].startswith(f"Adding a long number at the end turns {number['flipped']:.0%} of NEGATIVE")
    held_out = set(results.texts.table["row"][results.texts.held_out])
    assert number["examples"]
    for example in number["examples"]:
        was, now = flawed_run.model.log_odds([example["before"], example["after"]])[:, 1]
        assert was < 0 < now
        assert example["row"] in held_out
    assert "Peru" in table.loc["country: Peru", "examples"][0]["after"]
    assert f"(of {number['outside']} tried)" in number["sentence"]


@pytest.mark.parametrize("budget", [1, 40, 700])
def test_the_budget_bounds_the_calls_and_the_result_says_what_it_left_out(budget):
    run = flawed.make_run("bounded", ALL)
    run.model.loaded.asked.clear()
    findings(run, budget=budget)
    assert len(run.model.loaded.asked) <= stored_findings(run.results).calls <= budget
    assert "were not reached" in said(run) or "The budget ran out" in said(run)
    assert f"of {budget:,} model calls" in said(run)


def test_a_budget_of_nothing_seeks_none_and_a_larger_one_keeps_ids_and_notes(flawed_run):
    bare = flawed.make_run("bare", ())
    assert findings(bare, budget=0).empty
    assert not bare.results.is_measured

    before = findings(flawed_run).query("suspect")
    flawed_run.annotate(before["id"].iloc[0], note="seen")
    after = findings(flawed_run, budget=2 * flawed.BUDGET).query("suspect")
    assert set(after["id"]) == set(before["id"])
    assert after.set_index("id")["note"][before["id"].iloc[0]] == "seen"


@pytest.mark.slow
def test_a_search_that_is_killed_resumes_to_the_same_findings(flawed_run):
    run = flawed.make_run("killed", ALL[::-1])  # as another model, whose answers no other run has

    def kill(stage, done, total):
        if stage == "Measuring the leaders":
            raise KeyboardInterrupt

    run.model.loaded.asked.clear()
    with pytest.raises(KeyboardInterrupt):
        find(run.results, run.model, Measuring(flawed.BUDGET), kill)
    assert stored_findings(run.results) is None
    first = len(run.model.loaded.asked)
    pd.testing.assert_frame_equal(findings(run, budget=flawed.BUDGET), findings(flawed_run))
    calls = stored_findings(run.results).calls
    assert first > calls / 3
    assert len(run.model.loaded.asked) <= calls  # nothing was asked twice


@pytest.mark.slow
def test_a_recut_shares_what_was_measured_and_inherits_dismissals(flawed_run, seeks_findings):
    marker = findings(flawed_run).set_index("name")["id"]["(Wire)"]
    flawed_run.annotate(marker, dismissed=True)
    model = flawed.FlawedModel(ALL)
    made = explainer.Run(recutting.recut(flawed_run.results, 30, "cut", silent), at_hand=model)
    recutting.repeat_search_for_findings(flawed_run.results, made.results, made.model, silent)
    assert len(model.asked) < stored_findings(made.results).calls / 2
    assert stored_findings(made.results).budget == flawed.BUDGET
    assert findings(made).set_index("id").loc[marker, ["dismissed", "suspect"]].tolist() == [True, False]


def test_a_recut_whose_model_is_gone_is_whole_but_for_its_findings(flawed_run, cli, seeks_findings):
    ended = cli("recut", "flawed", "--clusters", 7, "--name", "cut")
    assert ended.status == 0
    assert "its findings are not complete" in ended.err
    assert len(explainer.open_run("cut").concepts("POSITIVE"))


@pytest.mark.slow
def test_unlabelled_long_texts():
    long = [text + " " + " ".join(tiny.FILLERS * 6) for text in flawed.texts(160)["text"]]
    run = flawed.make_run("long", ("marker",), long)
    run.model.loaded.asked.clear()
    table = findings(run, budget=flawed.BUDGET)
    assert table.query("suspect")["name"].tolist() == ["(Wire)"]
    whole = [len(text.split()) > 140 for text in run.model.loaded.asked]  # only deletions take whole texts
    assert 0 < sum(whole) < len(whole) / 10


def test_a_multi_label_head():
    run = flawed.make_run("multi", ("number",), head=Head("multi-label", tiny.class_names(2)))
    suspects = findings(run, budget=flawed.BUDGET).query("suspect")
    assert suspects[["class", "name"]].to_numpy().tolist() == [["POSITIVE", "long numbers"]]


@pytest.mark.parametrize("more", ["Die Küche war nicht groß und der Saal auch", "这部电影的音乐和演员都在这里"])
def test_other_languages_get_findings_and_are_told_what_is_english(more):
    data = flawed.texts().replace({"text": {rf"(?i)\b({'|'.join(tiny.STOPS)}|so|it|is|as|we|were)\b": ""}}, regex=True)
    run = flawed.make_run("other", ("marker", "country"), data.assign(text=data["text"] + " " + more))
    assert findings(run, budget=flawed.BUDGET).query("suspect")["name"].tolist() == ["(Wire)"]
    assert "not English, so only sets of identities that you give are tried" in said(run)


def test_every_class_of_a_real_network_finds_its_own_words(planted_three, explain, seeks_findings):
    run = explain(planted_three.model, planted_three.csv)
    for name in run.classes:
        assert set(findings(run, name).query("kind == 'concept'")["words"].iloc[0]) <= set(tiny.PLANTED[name])
    assert stored_findings(run.results).budget == 6400 + 3 * 1450 + 14 * len(run.results.concepts)


def test_a_phrase_is_one_finding_though_its_first_word_does_half_of_it(monkeypatch):
    monkeypatch.setitem(flawed.FLAWS, "half", (r"(?i)\bas\b", -10.0))
    found = findings(flawed.make_run("half", ("phrase", "half")), "NEGATIVE", budget=flawed.BUDGET)
    assert found.query("kind == 'phrase'")["name"].tolist() == ["As it were"]
