import shutil

import pytest

import explainer
from explainer.display.notes import warning_rows
from tests import tiny


def kinds(run):
    return {(caution["kind"], caution["class"]) for caution in warning_rows(run.results)}


def test_a_sound_run_has_no_warnings(finished):
    assert kinds(finished) == set()


def test_the_last_layer_gives_words_no_gradient_and_polarises_the_scores(explain, planted, cli):
    run = explain(planted.model, planted.csv, preset="paper", name="last")
    assert run.results.meta.diagnostics.words_with_gradient == 0
    assert kinds(run) >= {("no_gradient", None), ("polarised", "POSITIVE")}
    assert "no gradient" in cli("quality", "last").out


def test_a_head_that_pools_all_words_reaches_them_at_the_last_layer(explain):
    run = explain(tiny.random_model("modernbert", classifier_pooling="mean"), tiny.corpus(20), layer=tiny.LAYERS)
    assert ("no_gradient", None) not in kinds(run)


def test_few_texts_a_giant_cluster_and_a_model_near_chance(explain, planted):
    assert kinds(explain(planted.model, tiny.corpus(30))) == {("few_texts", "NEGATIVE"), ("few_texts", "POSITIVE")}
    assert ("giant_cluster", "POSITIVE") in kinds(explain(planted.model, planted.csv, preset="paper", clusters=2))
    assert ("near_chance", None) in kinds(explain(planted.model, tiny.corpus(120).assign(label=[0, 0, 1, 1] * 30)))


def test_a_class_that_hangs_on_stop_words(explain, planted):
    run = explain(planted.model, planted.csv, stop_words=[*tiny.PLANTED["NEGATIVE"], *tiny.PLANTED["POSITIVE"]])
    messages = [caution["message"] for caution in warning_rows(run.results) if caution["kind"] == "stop_words"]
    assert messages
    assert all("--stop-words none" in message for message in messages)


def test_an_old_run_object_cannot_write_into_its_successor(explain, planted):
    old = explain(planted.model, tiny.corpus(120), name="same")
    old.inject("POSITIVE", words=1, progress=False)
    shutil.rmtree(old.folder)
    new = explain(planted.model, tiny.corpus(130), name="same")
    with pytest.raises(explainer.ExplainerError, match="replaced"):
        old.inject("POSITIVE", words=2, progress=False)
    assert not new.results.extras.path.exists()
