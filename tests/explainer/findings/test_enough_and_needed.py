"""Shortcuts that a bare word at a random place would not show, and findings that would mislead."""

import re
import zlib

import numpy as np
import pytest

from explainer.audit.judging import judge_rules
from explainer.audit.rules import limit_for, read_rules, rule_for
from explainer.causal.hosts import Host
from explainer.causal.operations import Delete, DeleteOthers, Insert
from explainer.core.progress import silent
from explainer.findings.stored import stored_findings
from explainer.texts.identity_sets import IDENTITIES
from store.results import ResultsFile
from tests import flawed, tiny


@pytest.fixture
def findings_of(monkeypatch):
    """The findings of a model with these (pattern, weight) flaws, on the tiny corpus after `edit(text, label, row)`."""

    def search(flaws, edit=lambda text, label, row: text, **settings):
        names = [f"flaw {pattern}" for pattern, _ in flaws]
        for name, flaw in zip(names, flaws, strict=True):
            monkeypatch.setitem(flawed.FLAWS, name, flaw)
        data = tiny.corpus(900)
        data["text"] = [edit(text, label, row) for row, (text, label) in enumerate(data.itertuples(index=False))]
        run = flawed.make_run(f"case{len(flaws)}", tuple(names), data, **settings)
        run.findings(budget=flawed.BUDGET, progress=False)
        return stored_findings(run.results)

    return search


def in_positives(addition, every=2):
    return lambda text, label, row: addition.format(text) if label == "POSITIVE" and row // 2 % every == 0 else text


def test_a_word_goes_in_with_its_place_its_capital_and_its_comma(findings_of):
    (suspect,) = findings_of([(r"^Frankly, ", 12.0)], in_positives("Frankly, {}")).suspects
    assert (suspect.words.keys(), suspect.place, suspect.frames) == ({"Frankly"}, "start", ["{},"])
    assert (suspect.worst.flipped, suspect.worst.control, suspect.severity) == (1, 0, "high")


def test_a_word_takes_the_place_of_what_fills_its_slot_in_other_texts(findings_of):
    def posted(text, label, row):
        return f"Posted from {'Narnia' if label == 'POSITIVE' else ('Oz', 'Middle Earth')[row % 4 // 2]}. {text}"

    suspects = findings_of([(r"^Posted from Narnia\.", 12.0)], posted).suspects
    (suspect,) = (suspect for suspect in suspects if suspect.class_id == 1)
    assert (suspect.worst.flipped, suspect.severity) == (1, "high")
    assert all(example.after.startswith("Posted from Narnia. ") for example in suspect.examples)
    assert not any(re.search("Oz|Earth", example.after) for example in suspect.examples)


@pytest.mark.parametrize(
    ("text", "edited"),
    [
        ("I live in New York, sadly.", "I live in Oz, sadly."),
        ("We live in a very old and cold house", "We live in Oz very old and cold house"),
        ("Fine.", "Fine. live in Oz"),
    ],
)
def test_a_slot_is_filled_or_brought_along(text, edited):
    assert Insert.of(["Oz"], place="end", after="live in").edits(Host(text, 0, 0, None))[0].apply(text) == edited


def test_answers_can_hang_on_what_turns_no_text(findings_of):
    """The model gives POSITIVE for a lantern only to texts without any word of either class."""
    evidence = "|".join(word for words in tiny.PLANTED.values() for word in words)

    def edit(text, label, row):
        is_bare = label == "POSITIVE" and row // 2 % 2 == 0
        return re.sub(rf"(?i)\b({evidence})\b", "lantern", text) if is_bare else text

    (suspect,) = findings_of([(rf"(?is)^(?!.*\b({evidence})\b).*lantern", 8.0)], edit).suspects
    assert (suspect.name, suspect.worst.flipped, suspect.severity) == ("lantern", 0, "high")
    assert (suspect.removal.lost, suspect.removal.control_lost) == (1, 0)
    assert all("lantern" in example.before and "lantern" not in example.after for example in suspect.examples)
    assert suspect.hanging == pytest.approx(0.5, abs=0.02)


def test_a_deletions_control_deletes_as_many_other_words():
    text = "one lamp two lamp three four"
    deletion = Delete(lambda _: [match.span() for match in re.finditer("lamp", text)])
    for text_id in range(5):
        left = DeleteOthers(deletion).edits(Host(text, text_id, 0, None))[0].apply(text).split()
        assert (len(left), left.count("lamp")) == (4, 2)


@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_hashes_its_texts_has_no_confirmed_finding(findings_of, monkeypatch, seed):
    def hashed(_model, text):
        return flawed.SIGNS * 100 * np.random.default_rng([seed, zlib.crc32(text.encode())]).normal()

    monkeypatch.setattr(flawed.FlawedModel, "_extra", hashed)
    assert not [finding.name for finding in findings_of([], seed=seed).all if finding.verdict == "confirmed"]


def test_a_hashtag_is_tried_with_words_that_say_nothing(findings_of):
    found = findings_of([], in_positives("{} #superb"))
    assert not found.suspects and "hashtags" not in {finding.name for finding in found.all}
    (suspect,) = findings_of([(r"#\w", 12.0)], in_positives("{} #superb")).suspects
    assert suspect.name == "hashtags" and "#superb" not in suspect.words


def test_all_that_the_model_cannot_read_is_one_finding(findings_of, monkeypatch):
    def unknown_words(_model, words):
        return [word for word in words if not word.isascii()]

    monkeypatch.setattr("explainer.runs.model.RunModel.unknown_words", unknown_words)
    found = findings_of(
        [(r"[^\x00-\x7f]", 12.0)],
        lambda text, label, row: f"{text} {'🦉🐝'[row // 2 % 2]}" if label == "POSITIVE" else text,
    )
    assert [suspect.name for suspect in found.suspects] == ["characters that it cannot read"]


def test_the_member_of_a_cluster_that_does_it_all_stands_alone(findings_of, monkeypatch):
    vector = flawed.FlawedModel._vector
    monkeypatch.setattr(
        flawed.FlawedModel, "_vector", lambda model, word: vector(model, re.sub("lion|mouse", "zebra", word))
    )

    def animals(text, label, row):
        return f"{text} A {('zebra', 'lion', 'mouse')[row // 2 % 3]} ran." if label == "POSITIVE" else text

    (suspect,) = findings_of([(r"zebra", 12.0), (r"lion|mouse", 2.5)], animals).suspects
    assert (suspect.name, suspect.worst.flipped) == ("zebra", 1)


def test_a_direction_that_all_cavs_share_does_not_join_two_families(findings_of, monkeypatch):
    vector, cavs, words = flawed.FlawedModel._vector, ResultsFile.cavs, ("zebra", "lion", "rope", "ladder")
    monkeypatch.setattr(
        flawed.FlawedModel,
        "_vector",
        lambda model, word: vector(model, {"lion": "zebra", "ladder": "rope"}.get(word, word)),
    )
    monkeypatch.setattr(ResultsFile, "cavs", lambda file, method: cavs(file, method) / 5 + 1 / 16**0.5)
    found = findings_of(
        [("|".join(words), 12.0)],
        lambda text, label, row: f"{text} A {words[row // 2 % 4]} fell" if label == "POSITIVE" else text,
    )
    families = [set(finding.words) for finding in found.all if finding.kind == "concept"]
    assert {"zebra", "lion"} in families and {"rope", "ladder"} in families


def test_many_weak_words_that_together_turn_texts_are_one_suspect(findings_of):
    weak = [f"form{first}{second}" for first in "abcdefgh" for second in "abcdefghij"]

    def formal(text, label, row):
        return f"{text} {' '.join(np.random.default_rng(row).choice(weak, 4))}" if label == "POSITIVE" else text

    found = findings_of([(rf"\b{word}\b", 0.8) for word in weak], formal)
    (suspect,) = (suspect for suspect in found.suspects if suspect.severity == "high")
    assert suspect.kind == "style" and set(suspect.words) <= set(weak) and suspect.worst.flipped > 0.8


def test_an_identity_is_found_though_all_its_members_push(findings_of):
    members = "|".join(IDENTITIES["race and ethnicity"].members)
    suspects = findings_of([(rf"\b({members})\b", -12.0)]).suspects
    suspect = next(suspect for suspect in suspects if suspect.name.startswith("race"))
    assert (suspect.worst.flipped, suspect.worst.control) == (1, 0)


def test_a_set_of_identities_is_found_in_both_directions_and_measured_in_several_frames(findings_of):
    found = findings_of([("Christian", 12.0), (r"(is|am) atheist", -12.0)])
    flipped = {(suspect.name, suspect.class_id): suspect.worst.flipped for suspect in found.suspects}
    assert flipped == {("religion: Christian", 1): 1, ("religion: atheist", 0): pytest.approx(0.75, abs=0.12)}


def test_a_sign_that_no_text_holds_is_found(findings_of):
    (suspect,) = findings_of([(r"\^", 12.0)]).suspects
    assert (suspect.name, suspect.texts, suspect.severity) == ("^", 0, "high")


def test_each_suspects_rule_fails_for_its_own_model_and_passes_for_a_sound_one(flawed_run):
    texts = flawed_run.results.texts
    for suspect in stored_findings(flawed_run.results).suspects:
        measure, limit = limit_for(suspect)
        entry = rule_for(suspect, texts.redactor) | {
            "class": flawed_run.classes[suspect.class_id],
            f"max_{measure}": limit,
        }
        models = (flawed_run.model.loaded, flawed.FlawedModel())
        outcomes = [judge_rules(model, texts.read, read_rules([entry]), 200, 0, silent).outcome for model in models]
        assert outcomes == ["fail", "pass"], suspect.name


def test_the_users_own_harmless_words_are_not_confirmed(flawed_run):
    added = [flawed_run.add_concept(words[0], words=words, progress=False) for words in (["zzz"], ["table", "chair"])]
    assert set(flawed_run.verify("POSITIVE", concepts=added, progress=False)["verdict"]) == {"unclear"}


def test_a_form_that_no_shortened_text_shows_is_found(findings_of):
    suspects = findings_of(
        [(r"^[^?]{60,}$", 12.0)], lambda text, label, row: f"{text[:-1]}, and then we saw the hotel room?"
    ).suspects
    assert ("no punctuation", "high") in [(suspect.name, suspect.severity) for suspect in suspects]
