import numpy as np
import pytest

from explainer.causal.oracles import Oracle
from explainer.repair.disguised_texts import aimed_disguises
from explainer.repair.families import Family
from explainer.repair.targets import repair_targets
from explainer.repair.training_texts import TrainingTexts
from explainer.repair.tuning import training_source
from explainer.texts.pairs import joined
from tests import flawed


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
