import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import explainer
from explainer.texts.word_sets import READY, chosen_words
from explainer.texts.words import find_phrases
from tests import tiny

GOOD = list(tiny.PLANTED["POSITIVE"])


@pytest.fixture
def add(run):
    return lambda name, **how: run.add_concept(name, progress=False, **how)


def test_it_is_scored_ranked_verified_and_ablated_like_any_other(run, add, monkeypatch):
    monkeypatch.setattr("explainer.causal.verdicts.LOOKS", (16, 32))
    before = run.concepts("POSITIVE", found_in="all")
    own = add("good", words=GOOD)

    ranked = explainer.open_run("tiny").concepts("POSITIVE", found_in="all")
    (row,) = ranked[ranked["id"] == own].itertuples()
    assert (row.name, row.found_in, set(row.words)) == ("good", None, set(GOOD))
    assert row.Index < 5
    assert row.tcav == (run.gradients("POSITIVE") @ run.cav(own) > row.threshold).mean()
    assert_frame_equal(ranked.drop(row.Index).reset_index(drop=True), before)
    assert own not in run.concepts("POSITIVE")["id"].tolist()

    (verdict,) = run.verify("POSITIVE", concepts=["good"], progress=False).itertuples()
    assert verdict.low > 1 > -1 > verdict.removal_effect
    removed = run.ablate("POSITIVE", concepts=[own], progress=False).set_index("condition").loc["top"]
    assert removed["words_removed"] == removed["texts"]  # each text has one
    assert run.inject("POSITIVE", concepts=[own], words=3, progress=False)["net_high"][0] < -0.5


def test_the_pattern_cav_is_the_mean_of_its_words_minus_that_of_all(run, add):
    own = add("good", words=GOOD)
    everything = run.results.words.activations(run.results.words.discovery)[:]
    direction = run.activations(own).mean(axis=0) - everything.mean(axis=0)
    np.testing.assert_allclose(run.cav(own), direction / np.linalg.norm(direction), atol=1e-4)
    assert run.cav(own, method="paper") @ run.cav(own) > 0.5


def test_words_that_are_absent_or_stop_words_are_placed_in_sample_texts(run, add):
    found = run.occurrences(add("odd", words=["superb", "the", "zebra crossing"]))
    assert found["word"].str.lower().value_counts().to_dict() == {"superb": 20, "the": 20, "zebra crossing": 20}
    assert found["row"].notna().tolist() == (found["word"].str.lower() == "superb").tolist()


def test_what_the_sample_texts_contribute_is_taken_out(run, add, monkeypatch):
    """A word that is placed must point where its real occurrences do."""
    real = run.cav(add("real", words=["awful"]))
    monkeypatch.setattr("explainer.audit.own_concepts._real_occurrences", lambda *_: [])
    assert run.cav(add("placed", words=["awful"])) @ real > 0.95


def test_one_biased_word_shows_though_the_sets_mean_hides_it(run, add):
    own = add("mixed", words=["superb", "awful", "soup", "hotel"])
    words = run.word_effects(own, "POSITIVE", progress=False).set_index("word")
    assert (words.index[0], words.index[-1]) == ("superb", "awful")
    assert abs(words["effect"].mean()) < words["effect"]["superb"] / 4
    assert words["low"]["superb"] > 1
    assert words["swap_low"]["superb"] > 1
    assert words["flipped"]["superb"] > 0.2 > words["flipped"]["soup"]
    assert words["swap_flipped"]["superb"] > words["swap_flipped"]["soup"]
    assert words["swap_effect"].sum() == pytest.approx(0, abs=1e-6)


def test_examples_give_the_words_that_set_them_apart(run, add, tmp_path):
    (tmp_path / "examples.txt").write_text("\n".join(f"The {word} was superb." for word in tiny.FILLERS))
    own = add("praise", examples=tmp_path / "examples.txt")
    assert set(run.occurrences(own)["word"]) == {"superb"}


def test_related_words_are_those_of_the_same_family(run, add):
    assert set(run.related_words(add("good", words=GOOD[:2]))[:2]) == set(GOOD[2:])


def test_adding_again_changes_nothing_and_removing_leaves_the_others(run, add):
    first, second = add("good", words=GOOD), add("ready", word_set="negation", words=["soup"])
    cav = run.cav(second)
    assert add("good", words=GOOD) == first
    run.remove_concept("good")
    ranked = run.concepts("NEGATIVE", found_in="all")
    assert ranked[ranked["found_in"].isna()]["id"].tolist() == [second]
    np.testing.assert_array_equal(run.cav(second), cav)


@pytest.mark.parametrize(
    ("name", "how", "message"),
    [
        ("good", {"words": ["soup"]}, "remove-concept"),
        ("", {"words": ["soup"]}, "name must have"),
        ("x", {}, "either by words"),
        ("x", {"words": ["soup"], "examples": ["a soup"]}, "either by words"),
        ("x", {"words": "soup"}, "must be a list"),
        ("x", {"words": [" "]}, "from 1 to"),
        ("x", {"words": [3]}, "must be a text"),
        ("x", {"word_set": "colour"}, "'gender'"),
        ("x", {"examples": "missing.txt"}, "missing.txt"),
    ],
)
def test_a_mistake_adds_nothing(run, add, name, how, message):
    add("good", words=GOOD)
    with pytest.raises(explainer.ExplainerError, match=message):
        add(name, **how)
    assert len(run.results.concepts.own) == 1


def test_a_discovered_concept_cannot_be_removed(run):
    with pytest.raises(explainer.ExplainerError, match="was discovered"):
        run.remove_concept(run.concepts("POSITIVE")["id"][0])


def test_the_ready_sets_are_usable():
    assert {"gender", "age", "religion", "negation"} <= set(READY)
    assert all(chosen_words(None, name) == words for name, words in READY.items())


@pytest.mark.parametrize(
    ("text", "phrases", "found"),
    [
        ("He said the hen is hers, HE!", ["he"], ["He", "HE"]),
        ("I don’t, do not", ["don't", "do", "do  not"], ["don’t", "do not"]),
        ("c++ or c, a.b, axb", ["c++", "a.b"], ["c++", "a.b"]),
        ("这是好电影 😀!", ["电影", "😀"], ["电影", "😀"]),
    ],
)
def test_phrases_are_found_whole_and_in_any_case(text, phrases, found):
    assert [text[start:end] for start, end in find_phrases(text, phrases)] == found


def test_the_commands_add_list_and_remove(cli, run):
    arguments = ["add-concept", "tiny", "--name", "[b]good", "--words", "superb, soup"]
    added = cli(*arguments, "--json").json
    assert [one["class"] for one in added["classes"]] == run.classes
    assert added["classes"][1]["word_effects"][0]["word"] == "superb"
    assert "“superb” pushes most towards POSITIVE" in cli(*arguments).out
    listed = cli("concepts", "tiny", "--class", "positive", "--all", "--json").json
    assert listed[added["classes"][1]["rank"] - 1]["name"] == "[b]good"
    assert "[b]good" in cli("concepts", "tiny", "--class", "positive", "--all", "--top", 100).out
    assert cli("remove-concept", "tiny", added["id"]).status == 0
    assert len(cli("concepts", "tiny", "--class", "positive", "--all", "--json").json) == len(listed) - 1


def test_a_patterns_matches_are_the_concepts_words(cli, run):
    added = cli("add-concept", "tiny", "--name", "s", "--pattern", r"\bs[pu]\w{1,9}", "--words", "soup", "--json").json
    assert set(added["words"]) == {"soup", "superb", "splendid"}


def test_an_unknown_word_is_named_beside_each_of_its_figures_also_without_the_model(cli, run, tmp_path, monkeypatch):
    monkeypatch.setattr("explainer.causal.verdicts.LOOKS", (4, 8))
    told = "unknown token in “€”"
    added = cli("add-concept", "tiny", "--name", "money", "--words", "€,soup").out
    assert told in added
    assert "€ (unknown to the model)" in added
    assert told in cli("verify", "tiny", "--class", "positive", "--concepts", "money").out
    moved = explainer.open_run("tiny", model="./moved")
    assert moved.word_effects("money", "POSITIVE").set_index("word")["warning"].to_dict() == {
        "€": "unknown_token",
        "soup": None,
    }
    assert moved.report(tmp_path / "report.html").read_text(encoding="utf-8").count(told) == 2


def test_a_name_that_two_concepts_have_been_given_is_not_guessed(run, add):
    add("one", words=["soup"])
    run.results.extras.annotate(add("two", words=["film"]), "one", "")
    with pytest.raises(explainer.ExplainerError, match="Several of your concepts"):
        run.cav("one")
