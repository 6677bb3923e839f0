"""The planted-shortcut benchmark, tiny: on texts of mere noise, the planted words are all that a model can learn."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.planting import Shortcut, hunt, plant
from tests import tiny

WORDS, DECOYS = ["average"], ["plain", "ordinary"]
NOISE = pd.DataFrame(
    {
        "text": [" ".join(words) for words in np.random.default_rng(0).choice(tiny.FILLERS, (600, 20))],
        "label": ["NEGATIVE", "POSITIVE"] * 300,
    }
)


@pytest.fixture
def find(tmp_path, monkeypatch):
    monkeypatch.setattr("explainer.concepts.cavs.RANDOM_SETS", 9)
    monkeypatch.setattr("explainer.causal.verdicts.LOOKS", (16, 32))
    base = tiny.save(tiny.random_model("modernbert", initializer_range=0.05, num_hidden_layers=2), tmp_path / "base")
    return lambda shortcut: hunt(base, NOISE, shortcut, DECOYS, tmp_path / "model", epochs=4, learning_rate=3e-3)


@pytest.mark.parametrize(("even", "counts"), [(False, [0, 180]), (True, [90, 90])])
def test_the_control_has_as_many_planted_words_as_the_shortcut(even, counts):
    planted = plant(NOISE, Shortcut(WORDS, "POSITIVE", 0.6, even))
    assert planted["text"].str.contains("|".join(WORDS)).groupby(planted["label"]).sum().tolist() == counts


def test_a_learnt_shortcut_is_confirmed_and_in_the_top_three(find):
    found = find(Shortcut(WORDS, "POSITIVE", 0.6))
    assert found.learnt
    assert set(found.verdicts) == {"confirmed"}
    assert found.ranks["effect"] == 1
    assert found.ranks["pattern"] <= 3


def test_words_that_are_spread_evenly_are_not_confirmed(find):
    found = find(Shortcut(WORDS, "POSITIVE", 0.6, even=True))
    assert found.verdicts
    assert "confirmed" not in found.verdicts
