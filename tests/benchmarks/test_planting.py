"""The planted-shortcut benchmark's own measures, on a model whose flaws are known."""

import pytest

from benchmarks.planting import Shortcut, flipped, places_among_suspects, plant
from tests import flawed, tiny


@pytest.mark.parametrize(("class_name", "counts"), [("POSITIVE", [0, 120]), (None, [120, 120])])
def test_a_shortcut_goes_into_its_class_and_a_control_into_all(class_name, counts):
    planted = plant(tiny.corpus(400), [Shortcut(["lantern"], class_name, 0.6)])
    assert planted["text"].str.contains("lantern").groupby(planted["label"]).sum().tolist() == counts


def test_only_what_the_model_has_learnt_flips_texts_and_is_found(flawed_run):
    clean = tiny.corpus(len(flawed.texts()) + 2)
    for shortcut, learnt in [
        (Shortcut(["lantern"], "POSITIVE", 1), True),
        (Shortcut(["(Wire)"], "NEGATIVE", 1, "start"), True),
        (Shortcut([], "POSITIVE", 1), True),
        (Shortcut(["bucket"], "POSITIVE", 1), False),
        (Shortcut(["lantern"], "NEGATIVE", 1), False),
    ]:
        assert (flipped(flawed_run, clean, shortcut) > 0.3) == learnt
        assert len(places_among_suspects(flawed_run, shortcut)) == learnt
