import copy
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import explainer
from explainer.causal.effects import Effect
from explainer.causal.measuring import Measurement
from explainer.display.erasure import headline
from explainer.display.notes import worded
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from explainer.repair import erasure
from explainer.repair.erasure_effects import _effects, accuracy_rows, figure_table, pushed_class
from explainer.repair.proof import costs
from explainer.repair.subspace import Space
from tests import tiny

GOOD = list(tiny.PLANTED["POSITIVE"])
TEXTS = ["We saw a superb film", "The soup was awful today and nasty", "hotel"]


@pytest.fixture(scope="module")
def tokens():
    rng = np.random.default_rng(0)
    return rng.normal(size=(4000, 12)) * np.geomspace(0.3, 4, 12) @ np.linalg.qr(rng.normal(size=(12, 12)))[0] + 5


def test_after_the_projection_a_group_has_the_mean_of_all(tokens):
    group, space = tokens[:, 0] > 6, Space.of(tokens)
    basis = space.basis(np.tile(tokens[group].mean(axis=0) - space.mean, (2, 1)))
    mean, detect, remove = space.projection(basis)
    erased = tokens - (tokens - mean) @ detect @ remove
    assert basis.shape == (12, 1)
    np.testing.assert_allclose(erased[group].mean(axis=0), tokens.mean(axis=0), atol=1e-9)
    np.testing.assert_allclose((erased - mean) @ detect, 0, atol=1e-9)
    assert space.variance(basis) == pytest.approx(1 - erased.var(axis=0).sum() / tokens.var(axis=0).sum(), rel=0.05)


@pytest.mark.parametrize("axes", [[0, 1], [9, 11]])
def test_random_directions_take_as_much_variance(tokens, axes):
    space = Space.of(tokens)
    basis = space.basis(space.axes.T[axes] + 0.05)
    random = space.random_like(basis, np.random.default_rng(0))
    assert random.shape == basis.shape
    assert space.variance(random) == pytest.approx(space.variance(basis), rel=1e-3)


def test_the_effect_goes_and_the_saved_model_is_the_one_that_was_measured(run, explain, planted, tmp_path, monkeypatch):
    monkeypatch.setattr("explainer.causal.verdicts.LOOKS", (16, 32))
    own = run.add_concept("good", words=GOOD[:2], progress=False)
    before = run.model.log_odds(TEXTS)
    found = run.erase([own], out=tmp_path / "erased", progress=False)

    effect, removal, accuracy, _, recall = found.figures.to_dict("records")
    assert (effect["class"], accuracy["before"]) == ("POSITIVE", 1)
    assert effect["share_removed"] > 0.8
    assert removal["before"] == pytest.approx(run.verify("POSITIVE", concepts=[own])["removal_effect"][0], abs=1e-3)
    assert abs(removal["after"]) < abs(removal["before"]) / 2
    assert effect["random_after"] > 2 * abs(effect["after"])
    np.testing.assert_array_equal(run.model.log_odds(TEXTS), before)

    again = explain(found.folder, planted.csv, name="erased").results
    right = (again.texts.predicted == again.texts.labels).all(axis=1)
    assert right[again.texts.held_out].mean() == accuracy["after"]
    assert (
        right[again.texts.held_out & again.texts.labels[:, again.class_id(recall["class"])]].mean() == recall["after"]
    )
    with pytest.raises(explainer.ExplainerError, match="weights"):
        explainer.open_run("tiny", model=found.folder).explain_text(TEXTS[0])


def test_a_loss_in_one_class_is_told_though_clean_texts_hide_it(run):
    results = run.results
    held_out = np.flatnonzero(results.texts.held_out)
    given = np.tile(results.texts.labels[held_out], (4, 1, 1))
    given[1, np.flatnonzero(results.texts.labels[held_out, 1])[::2]] = [True, False]
    rows = accuracy_rows([costs(results, held_out, decisions, []) for decisions in given[1:]])
    found = erasure.Erasure(1, 0.1, figure_table([*rows]), None, erasure.flip_table([]))
    recall = found.figures.iloc[-1]
    assert (recall["class"], recall["before"], recall["random_after"]) == ("POSITIVE", 1, 1)
    assert recall["after"] == pytest.approx(0.5, abs=0.02)
    assert "recall of POSITIVE goes from 100.0%" in headline(results, found)


def test_flips_are_told_though_no_real_text_holds_the_words():
    rows = [{"id": "c1", "before": 0.5, "after": 0.1, "hanging_before": None}, {"id": "c2", "before": 0.5}]
    assert erasure.Erasure(1, 0.1, figure_table([]), None, erasure.flip_table(rows)).turned["id"].tolist() == ["c1"]


@pytest.mark.parametrize(("push", "measured_on"), [(0.01, "POSITIVE"), (5, "NEGATIVE")])
def test_only_a_clear_push_takes_a_concept_from_its_own_class(run, push, measured_on):
    concept_id = run.concepts("POSITIVE")["id"][0]
    edited = (np.array([1, -1] * 8)[:, None] + [push, -push])[:, None]
    measured = Measurement(None, [*range(16)], Effect(run.results.head, 0, edited, np.zeros_like(edited)), None, 1)
    class_id = pushed_class(run.results, concept_id, measured)
    ((_, (*_, share_removed)),) = _effects([measured] * 4, class_id)
    assert run.classes[class_id] == measured_on
    assert np.isnan(share_removed) == (measured_on == "POSITIVE")


def test_an_erased_model_is_still_known_to_have_seen_its_training_texts(explain, base, tmp_path):
    data = tiny.corpus(120)
    model = explainer.train(base, data, tmp_path / "model", epochs=1, progress=False)
    run = explain(model, data, name="first")
    folder = run.erase([run.results.concepts.table.index[0]], out=tmp_path / "erased", progress=False).folder
    notes = explain(folder, data, name="erased").results.meta.data.notes
    assert [worded(note) for note in notes] == [
        "The model was trained on these texts, which flatters its accuracy here."
    ]


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "dense"])
def test_every_family_saves_and_loads_with_two_erasures(family, tmp_path):
    from explainer.model.network.architecture import DenseBertConfig, DenseBertForSequenceClassification
    from explainer.model.network.erased import Erased, Eraser, save_erased

    model, tokenizer = tiny.random_model("bert" if family == "dense" else family)
    if family == "dense":
        fields = {key: value for key, value in model.config.to_dict().items() if key != "model_type"}
        model = DenseBertForSequenceClassification(DenseBertConfig(**fields))
    classifier, rng = load_model(ModelSource((model, tokenizer))), np.random.default_rng(0)
    for layer in (2, 1):
        basis = np.linalg.qr(rng.normal(size=(tiny.WIDTH, 4)))[0]
        eraser, before = Eraser.of(layer, rng.normal(size=tiny.WIDTH), basis, basis.T), classifier.log_odds(TEXTS)
        expected = Erased(classifier, eraser).log_odds(TEXTS)
        save_erased(classifier, eraser, ["a concept"], tmp_path / str(layer))
        classifier = load_model(ModelSource(tmp_path / str(layer)))
        np.testing.assert_allclose(classifier.log_odds(TEXTS), expected, atol=1e-4)
        assert np.abs(expected - before).max() > 1e-3


@pytest.mark.parametrize("family", ["bert", "albert"])
def test_a_saved_model_stays_erased_in_threads_copies_and_pickles(family, tmp_path):
    import torch
    from transformers import AutoModelForSequenceClassification

    from explainer.model.network.erased import Eraser, save_erased

    (model, tokenizer), rng = tiny.random_model(family), np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(tiny.WIDTH, 8)))[0]
    eraser = Eraser.of(2, rng.normal(size=tiny.WIDTH), basis, basis.T)
    save_erased(load_model(ModelSource((model, tokenizer))), eraser, ["a concept"], tmp_path / "erased")
    saved = AutoModelForSequenceClassification.from_pretrained(tmp_path / "erased")
    inputs = tokenizer(TEXTS, padding=True, return_tensors="pt")

    def logits(network):
        with torch.no_grad():
            return network(**inputs).logits.numpy()

    erased = logits(saved)
    assert np.abs(erased - logits(model)).max() > 1e-2
    with ThreadPoolExecutor(8) as threads:
        answers = [*threads.map(logits, [saved] * 200)]
    for answer in (*answers, logits(copy.deepcopy(saved)), logits(pickle.loads(pickle.dumps(saved)))):
        np.testing.assert_allclose(answer, erased, atol=1e-5)


def test_transformers_refuses_the_saved_model_until_it_is_registered(cli, run, tmp_path):
    best = run.concepts("POSITIVE")["id"][0]
    printed = cli("erase", "tiny", "--concepts", best, "--out", tmp_path / "erased", "--json").json
    measures = [row["measure"] for row in printed["figures"]]
    assert measures == ["effect", "removal_effect", "accuracy", "clean_accuracy", "recall"]
    assert "Erasing removes" in cli("erase", "tiny", "--concepts", best).out
    program = f"""
import explainer, pytest
from transformers import AutoModelForSequenceClassification as Auto, BertForSequenceClassification as Bert
pytest.raises(ValueError, Bert.from_pretrained, {json.dumps(printed["folder"])}).match("concepts erased")
pytest.raises(ValueError, Auto.from_pretrained, {json.dumps(printed["folder"])})
explainer.register_architecture()
print(len(Auto.from_pretrained({json.dumps(printed["folder"])}).erasers))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1"]


def test_a_folder_that_holds_anything_is_left_alone(run, planted):
    before = sorted(planted.model.iterdir())
    with pytest.raises(explainer.ExplainerError, match="--out"):
        run.erase([run.concepts("POSITIVE")["id"][0]], out=planted.model)
    assert sorted(planted.model.iterdir()) == before


def test_erasing_most_of_the_layer_is_refused(run):
    with pytest.raises(explainer.ExplainerError, match="Erase fewer"):
        run.erase(run.concepts("POSITIVE", found_in="all")["id"].tolist(), progress=False)


def test_results_follow_their_concept_and_go_with_it(run, tmp_path):
    def report():
        return run.report(tmp_path / "report.html").read_text(encoding="utf-8")

    own = run.add_concept("mine", words=GOOD[:2], progress=False)
    run.erase([own], progress=False)
    run.inject("POSITIVE", concepts=[own], words=1, progress=False)
    run.results.extras.annotate(own, "renamed", "")
    assert "effect of “renamed”" in report()
    assert "Inserting concepts" in report()
    run.remove_concept(own)
    run.add_concept("mine", words=["soup"], progress=False)
    assert "After erasing" not in report()
    assert "Inserting concepts" not in report()


@pytest.mark.parametrize("moved", [0, 2])
def test_a_save_that_was_killed_is_finished_by_the_same_call(run, tmp_path, monkeypatch, moved):
    best, out, calls, replace = run.concepts("POSITIVE")["id"][0], tmp_path / "erased", [], Path.replace

    def dying(path, target):
        if out in path.parents and path.parent != target.parent:
            if len(calls) == moved:
                raise SystemExit  # nothing cleans up after it
            calls.append(path)
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", dying)
        run.erase([best], out=out, progress=False)
    assert not (out / "config.json").exists()
    with pytest.raises(explainer.ExplainerError, match="holds other files"):
        run.erase([run.concepts("NEGATIVE")["id"][0]], out=out, progress=False)
    assert load_model(ModelSource(run.erase([best], out=out, progress=False).folder)).layers == tiny.LAYERS
    assert not any(path.is_dir() for path in out.iterdir())
