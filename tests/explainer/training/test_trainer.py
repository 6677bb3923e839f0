import json
import shutil
import subprocess
import sys
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from safetensors.torch import load_file
from sklearn.metrics import f1_score

import explainer
from explainer import ExplainerError
from explainer.display.notes import worded
from explainer.model.record import read_record
from tests import tiny

KILLED = """
import sys, psutil
from explainer.cli import main
from explainer.training import epochs, learners
epochs.SAVE_SECONDS, step, steps = 0, learners.FineTune.step, []
def trapped(*arguments):
    steps.append(1)
    return psutil.Process().kill() if len(steps) == 8 else step(*arguments)
learners.FineTune.step = trapped
main()
"""


def train(base, data, out, **options):
    return explainer.train(base, data, out, **{"progress": False, "epochs": 1, **options})


def weights(folder):
    return {name: tensor.tolist() for name, tensor in load_file(folder / "model.safetensors").items()}


@pytest.fixture(scope="module")
def trained(base, planted_three, tmp_path_factory):
    return train(
        base,
        planted_three.csv,
        tmp_path_factory.mktemp("trained"),
        epochs=12,
        learning_rate=3e-3,
        seed=3,
        max_tokens=32,
    )


def test_it_learns_and_its_figures_are_those_of_a_runs_held_out_texts(trained, planted_three, explain):
    results = explain(trained, planted_three.csv, seed=3).results
    truth, predicted = (
        matrix[results.texts.held_out].argmax(axis=1) for matrix in (results.texts.labels, results.texts.predicted)
    )
    assert trained.accuracy > 0.7
    assert trained.accuracy == pytest.approx(np.mean(truth == predicted))
    assert trained.f1 == pytest.approx(f1_score(truth, predicted, average="macro"))
    record = read_record(trained.folder)
    assert (record["held_out_texts"], record["training_texts"]) == (len(truth), 450 - len(truth))
    assert record["accuracy_low"] < trained.accuracy <= record["accuracy_high"]
    assert results.meta.model.max_tokens == 32
    assert [worded(note)[:30] for note in results.meta.data.notes] == ["The model was trained on these"]


def test_a_run_with_another_seed_is_told_that_its_tests_use_training_texts(trained, planted_three, cli):
    assert (
        "With --seed 3 they use only unseen" in cli("run", "--model", trained.folder, "--data", planted_three.csv).err
    )


def test_transformers_loads_it_with_the_files_class_names(trained):
    classify = transformers.pipeline("text-classification", str(trained.folder))
    assert list(classify.model.config.id2label.values()) == trained.classes == ["NEGATIVE", "NEUTRAL", "POSITIVE"]
    assert classify("the film was great great lovely")[0]["label"] == "POSITIVE"
    assert {path.suffix for path in trained.folder.iterdir()} == {".json", ".safetensors"}
    assert len({path.stat().st_mode for path in trained.folder.glob("[cm]*")}) == 1  # the weights, and the config


def test_held_out_texts_never_reach_the_training(base, tmp_path, monkeypatch):
    from explainer.texts.sampling import is_held_out
    from explainer.training.learners import FineTune

    seen, start = [], FineTune.teach
    monkeypatch.setattr(FineTune, "teach", lambda self, *given: (seen.extend(given[0]), start(self, *given))[1])
    texts = tiny.corpus(60)
    train(base, texts, tmp_path / "model", seed=5)
    assert seen == [text for text in texts["text"] if not is_held_out(text, 5)]


@pytest.mark.parametrize("family", ["distilbert", "roberta", "gpt2", "modernbert", "deberta-v2", "albert", "llama"])
def test_every_family_trains_into_a_model_that_can_be_explained(family, tmp_path, explain):
    old = tiny.save(tiny.random_model(family, classes=3), tmp_path / "base")
    model = train(old, tiny.corpus(60), tmp_path / "model")
    assert explain(model, tiny.corpus(60)).classes == ["NEGATIVE", "POSITIVE"]
    before, after = weights(old), weights(model.folder)
    assert np.mean([before[name] != after[name] for name in before]) > 0.8


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([10, 2, 0], ["0", "2", "10"]),
        (["b", "A", "<c>"], ["<c>", "A", "b"]),
        (["yes", "no", "no"], ["no", "yes"]),
        (["email", "e-mail", "x"], ["e-mail", "email", "x"]),
    ],
)
def test_each_label_comes_back_as_its_own_class(base, tmp_path, explain, labels, classes):
    texts = tiny.corpus(60).assign(label=labels * 20)
    model = train(base, texts, tmp_path / "model")
    results = explain(model, texts).results
    assert model.classes == classes
    assert [results.classes[k] for k in results.texts.labels.argmax(axis=1)] == list(map(str, texts["label"]))


def test_columns_of_flags_give_a_multi_label_model(base, tmp_path, explain):
    texts = tiny.corpus(80)[["text"]].assign(toxic=[0, 1] * 40, funny=[0, 0, 1, 1] * 20)
    model = train(base, texts, tmp_path / "model", label_column="toxic,funny")
    results = explain(model, texts, label_column="toxic,funny").results
    assert (results.head.kind, results.classes) == ("multi-label", ("toxic", "funny"))


@pytest.mark.slow
def test_a_killed_training_resumes_and_ends_as_an_unbroken_one(base, planted, tmp_path, cli):
    command = ["train", "--base", str(base), "--data", str(planted.csv), "--epochs", "2", "--max-texts", "100", "--out"]
    killed = subprocess.run([sys.executable, "-c", KILLED, *command, tmp_path / "a"], capture_output=True, text=True)
    assert killed.returncode not in (0, 1, 2), killed.stderr
    assert "not finished" in cli("run", "--model", tmp_path / "a", "--data", planted.csv).err
    assert "unfinished training from another" in cli(*command, tmp_path / "a", "--seed", 1).err
    assert "resumed: 7 of" in cli(*command, tmp_path / "a").err
    unbroken = cli(*command, tmp_path / "b", "--json").json
    assert read_record(tmp_path / "a")["losses"] == pytest.approx(unbroken["losses"], rel=1e-5)
    for one, other in zip(*(weights(tmp_path / name).values() for name in "ab"), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-4)  # the two processes use different numbers of threads
    assert not list((tmp_path / "a").glob("unfinished*"))


def test_the_same_call_again_leaves_the_model_alone_and_another_is_refused(base, tmp_path):
    state = torch.random.get_rng_state()
    first = train(base, tiny.corpus(60), tmp_path / "model")
    assert torch.equal(state, torch.random.get_rng_state())
    stamp = (first.folder / "model.safetensors").stat().st_mtime_ns
    assert train(base, tiny.corpus(60), tmp_path / "model") == first
    with pytest.raises(ExplainerError, match="holds a model from another base, data or settings"):
        train(base, tiny.corpus(62), tmp_path / "model")
    assert (first.folder / "model.safetensors").stat().st_mtime_ns == stamp
    (first.folder / "model.safetensors").unlink()
    assert train(base, tiny.corpus(60), tmp_path / "model") == first
    assert (first.folder / "model.safetensors").is_file()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a limit on file sizes")
def test_a_disk_that_fills_up_gives_one_message_and_the_training_goes_on_later(base, planted, tmp_path, cli):
    import resource

    command = ["train", "--base", base, "--data", planted.csv, "--out", tmp_path / "model", "--epochs", 1]
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, usual[1]))
    try:
        failed = cli(*command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert "Check that the disk has room" in failed.err
    assert "2 classes, with their training texts: 'NEGATIVE' (160)" in cli(*command).err


def test_a_folder_of_the_users_is_never_written_to(base, tmp_path):
    base = shutil.copytree(base, tmp_path / "mine")
    (base / "unfinished-thesis").mkdir()
    before = sorted(base.iterdir())
    with pytest.raises(ExplainerError, match="holds other files"):
        train(base, tiny.corpus(60), base)
    with pytest.raises(ExplainerError, match="is not a folder"):
        train(base, tiny.corpus(60), base / "config.json")
    assert sorted(base.iterdir()) == before


def test_too_little_space_is_found_before_any_work(base, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(100_000))
        with pytest.raises(ExplainerError, match=r"needs 0\.00\d+ GB .* 0\.0001 GB free.*fewer texts or tokens"):
            train(base, tiny.corpus(60), tmp_path / "model", preset="paper")
    assert train(base, tiny.corpus(60), tmp_path / "model", preset="paper", max_tokens=8).classes


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (["a text", "another"], {}, "needs labels"),
        (tiny.corpus(40).assign(label="x"), {}, "at least two classes"),
        (tiny.corpus(40).assign(label=range(40)), {}, "40 different labels"),
        (pd.DataFrame({"text": ["good film"] * 4, "label": list("abab")}), {}, "too few"),
        (tiny.corpus(40), {"epochs": 0}, "number of epochs"),
        (tiny.corpus(40), {"learning_rate": 5}, "between 0 and 1"),
        (tiny.corpus(40), {"learning_rate": 0.1, "preset": "paper"}, "paper's learning rates"),
        (tiny.corpus(40), {"preset": "quick"}, "no preset"),
    ],
)
def test_mistakes_are_named_and_leave_nothing_behind(base, tmp_path, data, options, message):
    with pytest.raises(ExplainerError, match=message):
        train(base, data, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_a_base_that_does_not_fit_is_refused(base, tmp_path):
    other = tiny.save(tiny.random_model("distilbert"), tmp_path / "distilbert")
    with pytest.raises(ExplainerError, match="builds on BERT"):
        train(other, tiny.corpus(40), tmp_path / "model", preset="paper")
    deeper = shutil.copytree(base, tmp_path / "deeper")
    config = json.loads((deeper / "config.json").read_text())
    (deeper / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 5}))
    with pytest.raises(ExplainerError, match="do not fit its configuration"):
        train(deeper, tiny.corpus(40), tmp_path / "model")
