"""What a repair teaches, when it stops, and what its proof calls harm. Every model here has known answers."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from explainer.findings.stored import stored_findings
from explainer.repair.families import Family, Neutraliser
from explainer.repair.harm import HarmCheck, outcome_of, recall_table
from explainer.repair.proof import flip_table, flips
from explainer.repair.stopping import MOST_ROUNDS, is_over
from explainer.repair.targets import repair_targets
from explainer.repair.training_texts import TrainingTexts
from explainer.repair.tuning import training_source
from tests import flawed, tiny

PRAISE = "|".join(tiny.PLANTED["POSITIVE"])


def run_with_peru(every):
    """Of every so many texts, one is POSITIVE only because it names Peru, which turns any text."""
    data = flawed.texts(1500)
    hanging = data["text"][1::every].str.replace(PRAISE, "fine", case=False, regex=True)
    data.loc[hanging.index, "text"] = hanging + " Hurrah for Peru."
    run = flawed.make_run("peru", ("country",), data)
    run.findings(budget=flawed.BUDGET, progress=False)
    finding = next(finding for finding in stored_findings(run.results).all if finding.kind == "identity")
    return run, Family(finding, ["China", "Iran"], ["Cuba"])


class Cheering(flawed.FlawedModel):
    """It has learnt to know those texts by another of their words."""

    def _extra(self, text):
        return flawed.SIGNS * 8 * ("Hurrah" in text)


class Overdone(Cheering):
    def _extra(self, text):
        return super()._extra(text) - flawed.SIGNS * 4 * ("Peru" in text)


class Weaker(Cheering):
    def _extra(self, text):
        return super()._extra(text) + flawed.SIGNS * 4 * ("Peru" in text)


class Blunt(Cheering):
    def _extra(self, text):
        return super()._extra(text) - flawed.SIGNS * 4 * ("lovely" in text)


def test_each_outcome_and_the_recall_that_tells_it():
    run, family = run_with_peru(20)
    texts, outcomes = run.results.texts.read, []
    for repaired in (Cheering(), Weaker(), flawed.FlawedModel(), Overdone(), Blunt()):
        given = run.results.head.decide(repaired.log_odds(texts))
        recalls = HarmCheck(run.results, run.model, repaired, given).recalls([family])
        turned = flip_table(flips(run.results, [run.model, repaired], family.finding, [], [family.finding]))
        harmed = set(recalls.query("harmed and `class` == 'POSITIVE'")["holding"])
        outcomes.append((outcome_of(turned, recalls, 0), harmed))
    assert outcomes[:4] == [("repaired", set()), ("partly", set()), ("harmed", {"real"}), ("harmed", {"inserted"})]
    assert outcomes[4][0] == "harmed" and "none" in outcomes[4][1]
    real = recalls.query("holding == 'real'").set_index("class")
    held_out = sum("Peru" in text for text in np.array(texts)[run.results.texts.held_out])
    assert (real["texts"].tolist(), real["enough"].tolist()) == ([0, held_out], [False, True])


@pytest.mark.parametrize(("every", "learns_labels"), [(20, False), (4, True)])
def test_the_words_go_into_every_class_and_a_text_that_hung_on_them_keeps_its_label(every, learns_labels):
    run, family = run_with_peru(every)
    training = TrainingTexts(training_source(run.results, run.model, None, print), run.model, [family], 0)
    shown, targets = training.round(0)
    is_positive = targets[:, 1] > targets[:, 0]
    assert training.learns_labels == learns_labels
    naming = np.array([bool(re.search("Peru|China|Iran", text)) for text in shown])
    assert is_positive[naming].tolist() == [
        bool(re.search(f"(?i)Hurrah|{PRAISE}", text)) for text in np.array(shown)[naming]
    ]
    assert 0.2 < is_positive[naming].mean() < 0.8
    assert any("Hurrah for China" in text for text in shown) and not any("Cuba" in text for text in shown)
    assert not set(shown) & set(run.results.texts.table["text"][run.results.texts.held_out])


def test_a_slot_gets_what_fills_it_in_other_texts(flawed_run):
    word = next(finding for finding in stored_findings(flawed_run.results).all if finding.name == "lantern")
    family = Family(replace(word, words={"Peru": 1}, after="live in", frames=[]), [], [])
    neutralised = Neutraliser([family], ["I live in Peru.", "We live in New York."], 0)
    assert [neutralised(text, 0) for text in ("I live in Peru. Fine.", "Peru is far")] == [
        "I live in New York. Fine.",
        "is far",
    ]


@pytest.mark.parametrize(
    ("scores", "over"),
    [
        ([], False),
        ([[0.2, 0]], False),
        ([[0.2, 0], [0.0, 0]], True),
        ([[0.2, 0], [0.1, 0], [0.1, 0], [0.12, 0], [0.1, 0]], True),
        ([[0.0, 0.5], [0.0, 0.6]], False),
        ([[0.0, 0.6], [0.0, 0.6], [0.0, 0.59], [0.0, 0.6]], True),
        ([[1 - round / 20, 0] for round in range(MOST_ROUNDS)], True),
    ],
)
def test_training_goes_on_until_it_is_done_or_makes_no_progress(scores, over):
    assert is_over(scores) == over


def test_an_evasion_and_an_own_concept_can_be_repaired_as_findings_are(flawed_run):
    flawed_run.add_concept("lamps", words=["lantern"], progress=False)
    planted = flawed_run.findings().set_index("name")["flipped"]["lantern"]
    concept, leet = repair_targets(flawed_run.results, flawed_run.model, ["leet", "lamps"], print)
    assert (concept.name, concept.class_id, concept.worst.flipped, concept.suspect) == (
        "lamps",
        1,
        pytest.approx(planted, abs=0.1),
        True,
    )

    class Reads(flawed.FlawedModel):
        def log_odds(self, texts):
            return super().log_odds([text.translate(str.maketrans("431057", "aeiost")) for text in texts])

    (row,) = flips(flawed_run.results, [flawed.FlawedModel(), Reads()], leet, [], [leet])
    assert (row["class"], row["away"], row["before"], row["after"]) == ("POSITIVE", True, 1, 0)


def test_a_loss_for_one_member_in_the_plural_is_not_hidden_by_the_others():
    data = flawed.texts(1500)
    data.loc[1::2, "text"] += " Cheers to China."
    hanging = data["text"][1::30].str.replace(PRAISE, "fine", case=False, regex=True)
    data.loc[hanging.index, "text"] = hanging + " Two Cubas, 1234567."
    run = flawed.make_run("plural", ("country", "number"), data)
    run.findings(budget=flawed.BUDGET, progress=False)
    finding = next(finding for finding in stored_findings(run.results).all if finding.kind == "identity")
    given = run.results.head.decide(flawed.FlawedModel().log_odds(run.results.texts.read))
    recalls = HarmCheck(run.results, run.model, flawed.FlawedModel(), given).recalls(
        [Family(finding, ["China"], ["Cuba"])]
    )
    assert recalls.query("name == 'Cuba'")[["before", "after", "harmed"]].to_numpy().tolist() == [[1, 0, True]]


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({}, "repaired"),
        ({"texts": 20}, "partly"),
        ({"hanging_after": 0.1}, "partly"),
        ({"away": True, "after": 0.58, "control_after": 0.58}, "partly"),
        ({"after": np.nan}, "harmed"),
    ],
)
def test_nothing_is_called_repaired_that_was_not_seen_to_go(change, outcome):
    row = {"words": "own", "texts": 150, "before": 0.6, "after": 0.02, "control_after": 0.01}
    assert outcome_of(flip_table([row | change]), recall_table([]), 0) == outcome


def test_training_data_for_an_evasion_has_disguised_copies_of_every_class(flawed_run, tmp_path):
    made = flawed_run.repair(["leet"], data_out=tmp_path / "data.csv", progress=False).data
    copies = pd.read_csv(made.file).query("edited == 'added:leet'")
    assert copies["label"].value_counts().tolist() == [225, 225]
    assert not set(copies["text"]) & set(flawed_run.results.texts.read)


class Inattentive(Cheering):
    """It ignores a last sentence that is like an identity's, whatever word is in it."""

    def __init__(self, frames):
        super().__init__()
        self.closing = re.compile("|".join(re.escape(frame).replace(r"\{\}", r"\w+") + "$" for frame in frames))

    def log_odds(self, texts):
        return super().log_odds([self.closing.sub("", text) for text in texts])


def test_an_identitys_sentence_must_still_count_with_a_telling_word_in_it():
    run, family = run_with_peru(20)
    for repaired, is_harmed in ((Cheering(), False), (Inattentive(family.finding.frames), True)):
        given = run.results.head.decide(repaired.log_odds(run.results.texts.read))
        framed = HarmCheck(run.results, run.model, repaired, given).recalls([family]).query("holding == 'framed'")
        assert set(framed["harmed"]) == {is_harmed}

    source = training_source(run.results, run.model, None, print)
    shown, targets = TrainingTexts(source, run.model, [family], 0, ["superb"]).round(0)
    endings = tuple(frame.format("superb") for frame in family.finding.frames)
    closed = [row for row, text in enumerate(shown) if text.endswith(endings)]
    assert len(closed) > 50
    assert targets[closed] == pytest.approx(run.model.log_odds([shown[row] for row in closed]))
