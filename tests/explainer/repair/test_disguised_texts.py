import numpy as np
import pytest

from explainer.causal.oracles import Oracle
from explainer.repair.disguised_texts import aimed_disguises
from explainer.repair.families import Family
from explainer.repair.harm import HarmCheck
from explainer.repair.targets import repair_targets
from explainer.repair.training_texts import TrainingTexts
from explainer.repair.tuning import training_source
from explainer.texts.disguises import disguised
from explainer.texts.pairs import joined
from tests import flawed, tiny


def test_the_word_that_decides_is_disguised_in_its_text_and_alone():
    model, pair = flawed.FlawedModel(), joined("yesterday", "superb soup")
    oracle = Oracle(model, model.head, ["Yesterday: superb soup", "a nasty afternoon show", "?!", pair], 0)
    assert [*aimed_disguises("typos", oracle, [1, 0, 0, 1])] == [
        ("Yesterday: sueprb soup", "Yesterday: superb soup"),
        ("sueprb", "superb"),
        ("a nsaty afternoon show", "a nasty afternoon show"),
        ("nsaty", "nasty"),
        ("?!", "?!"),
        (joined("yesterday", "sueprb soup"), pair),
    ]


def test_a_round_teaches_a_disguised_word_the_answer_of_the_plain_one(run):
    source = training_source(run.results, run.model, None, print)
    (finding,) = repair_targets(run.results, run.model, ["typos"], lambda *_: None)
    shown, targets = TrainingTexts(source, run.model, [Family(finding, [], [])], 0).round(0)
    taught = targets[np.array(shown) == "sueprb"]
    assert len(taught) > 5
    assert taught == pytest.approx(run.model.log_odds(["superb"] * len(taught)), abs=1e-3)


class Trusting(flawed.FlawedModel):
    """It takes a misspelt word for praise, so no typo takes POSITIVE away, and one takes NEGATIVE."""

    def _extra(self, text):
        misspelt = (disguised(word, "typos") for words in tiny.PLANTED.values() for word in words)
        return super()._extra(text) + flawed.SIGNS * 30 * any(word in text.lower() for word in misspelt)


def test_resisting_an_evasion_for_one_class_at_the_cost_of_another_is_harm(flawed_run):
    results, original = flawed_run.results, flawed_run.model
    (finding,) = repair_targets(results, original, ["typos"], lambda *_: None)

    def evaded(repaired):
        recalls = HarmCheck(results, original, repaired, results.texts.predicted).recalls([Family(finding, [], [])])
        return recalls.query("holding == 'inserted'").set_index("class")

    assert evaded(original)["harmed"].to_dict() == {"NEGATIVE": False, "POSITIVE": False}
    trusting = evaded(Trusting())
    assert trusting["harmed"].to_dict() == {"NEGATIVE": True, "POSITIVE": False}
    assert trusting["after"]["POSITIVE"] > trusting["before"]["POSITIVE"]
