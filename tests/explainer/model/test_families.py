"""Models as people have them."""

import http.server
import json
import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from explainer import ExplainerError, open_run
from explainer.evaluation.accuracy import confusion
from explainer.texts.words import default_stop_words, spans
from tests import kinds, reference, tiny


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_contract(explain, tmp_path, family):
    """From a folder to scores and tests, with what the plain way computes, and with a text that must be truncated."""
    folder = tiny.save(tiny.random_model(family), tmp_path / "model")
    frame = tiny.corpus(80)
    frame.loc[0, "text"] = "great film " * 100
    run = explain(folder, frame, clusters=6)
    pair, results = reference.load(folder), run.results
    assert 0 < results.texts.table["read_to"][0] < len(frame["text"][0])
    assert results.texts.log_odds[1:6] == pytest.approx(reference.log_odds(pair, frame["text"][1:6]), abs=1e-3)

    concept = run.concepts("POSITIVE").iloc[0]
    word = run.occurrences(concept["id"]).iloc[-1]
    expected = reference.activation(pair, word.text, 2, word.start, word.end)
    assert run.activations(concept["id"])[-1] == pytest.approx(expected, rel=2e-3, abs=2e-3)
    text_ids, gradients = results.file.gradients(1)
    assert gradients[-1] == pytest.approx(reference.gradient(pair, frame["text"][text_ids[-1]], 2, 1), abs=1e-4)
    assert concept["tcav"] == np.mean(gradients @ run.cav(concept["id"]) > concept["threshold"])
    assert run.ablate("POSITIVE", top=100, removal="mask", progress=False)["words_removed"][0] > 0
    assert run.inject("POSITIVE", words=3, progress=False)["after"].between(0, 1).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_works_from_a_folder_and_in_memory(explain, planted, tmp_path, dtype):
    model, tokenizer = reference.load(planted.model)
    model.to(dtype)
    runs = [
        explain(source, tiny.corpus(60))
        for source in (tiny.save((model, tokenizer), tmp_path / "m"), (model, tokenizer))
    ]
    assert [getattr(torch, run.results.settings.precision) for run in runs] == [torch.float32, dtype]
    assert runs[0].results.meta.model.fingerprint == runs[1].results.meta.model.fingerprint
    assert all((run.results.texts.predicted == run.results.texts.labels).all() for run in runs)
    assert model.dtype == dtype


@pytest.mark.parametrize("problem_type", ["multi_label_classification", None])
def test_a_toxicity_style_model(cli, tmp_path, problem_type):
    names = {0: "toxic", 1: "severe_toxic", 2: "threat"}
    pair = tiny.random_model(classes=3, id2label=names, label2id=None, problem_type=problem_type)
    rows = np.arange(800)
    frame = pd.DataFrame({"id": rows + 1000, "comment_text": tiny.corpus(800)["text"], "threat": rows % 40 == 1})
    frame = frame.assign(toxic=(rows % 20 == 1) * 1, severe_toxic=0)
    frame.to_csv(tmp_path / "a.csv", index=False)
    with torch.no_grad():
        chances = pair[0](**pair[1](frame["comment_text"].tolist(), padding=True, return_tensors="pt")).logits.sigmoid()
    cutoff = float(chances[:, 0].quantile(0.8))
    arguments = ["--data", tmp_path / "a.csv", "--max-texts", 120, "--cutoff", f"Toxic={cutoff}", "--name", "tox"]
    assert cli("run", "--model", tiny.save(pair, tmp_path / "m"), *arguments).status == 0

    results = open_run("tox").results
    assert results.texts.labels.sum(axis=0).tolist() == [40, 0, 20]
    assert confusion(results).loc["toxic", ["found", "missed"]].sum() == 40
    assert results.texts.predicted[:, 0].tolist() == (chances[results.texts.table["row"] - 2, 0] > cutoff).tolist()
    held_out = results.texts.held_out & results.texts.labels[:, 0]
    assert (
        cli("ablate", "tox", "--class", "toxic", "--top", 1, "--json").json[0]["before"]
        == results.texts.predicted[held_out, 0].mean()
    )
    assert "no texts" in cli("concepts", "tox", "--class", "severe_toxic").err


def test_a_base_model_and_one_that_cannot_work_are_refused_by_name(explain, tmp_path, home):
    model, tokenizer = tiny.random_model()
    size = {"vocab_size": len(tokenizer), "d_model": 16}
    xlnet = AutoConfig.for_model("xlnet", **size, n_layer=2, n_head=2, d_inner=16, initializer_range=0.5)
    refused = {
        "BertModel has no trained head": AutoModel.from_config(model.config),
        "GPT2LMHeadModel has no trained head.*with --prompt": kinds.language_model("gpt2")[0],
        "xlnet model": AutoModelForSequenceClassification.from_config(xlnet),
        "tokenizer knows": tiny.random_model(vocab_size=20)[0],
    }
    for number, (message, network) in enumerate(refused.items()):
        with pytest.raises(ExplainerError, match=message):
            explain(tiny.save((network, tokenizer), tmp_path / str(number)), tiny.corpus(20))
    assert not (home / "runs").exists()


@pytest.mark.slow
def test_a_models_own_code_runs_only_when_trusted(cli, planted, tmp_path):
    folder = tiny.save(reference.load(planted.model), tmp_path / "own")
    (folder / "own.py").write_text(
        f"import pathlib, transformers\npathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
        "class Config(transformers.BertConfig):\n    model_type = 'own'\n"
        "class Model(transformers.BertForSequenceClassification):\n    config_class = Config\n"
    )
    own = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Model"},
    }
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | own))
    command = ["run", "--model", folder, "--data", planted.csv, "--max-texts", 40, "--name", "own"]

    refusal = cli(*command)
    assert (refusal.status, (tmp_path / "ran").exists()) == (2, False)
    assert "--trust-remote-code" in refusal.err
    trusted = subprocess.run(
        [sys.executable, "-m", "explainer", *map(str, command), "--trust-remote-code"],
        env={**os.environ, "HF_MODULES_CACHE": str(tmp_path / "modules")},
    )
    assert (trusted.returncode, (tmp_path / "ran").exists()) == (0, True)
    assert "--trust-remote-code" in cli("ablate", "own", "--class", "positive").err


@pytest.mark.parametrize(("status", "message"), [(404, "no such model"), (503, "cannot be reached")])
def test_a_model_out_of_reach_gets_one_request_and_one_message(cli, planted, monkeypatch, status, message):
    asked = []

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_, **__: f"http://127.0.0.1:{server.server_port}/x")
        outcome = cli("run", "--model", "someone/absent", "--data", planted.csv)
        server.shutdown()
    assert (outcome.status, len(asked), outcome.err.count("Error")) == (2, 1, 1)
    assert message in outcome.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "Die Größe ist schön, aber das Frühstück war nicht gut.",
            ["Größe", "schön", "aber", "Frühstück", "nicht", "gut"],
        ),
        ("这个酒店的服务非常好，我很喜欢iPhone。", ["酒店", "服务", "非常", "好", "我", "很", "喜欢", "iPhone"]),
        ("They die in the war", ["They", "die", "war"]),
    ],
)
def test_words_of_other_languages(text, words):
    stops = default_stop_words([text, text.replace("They", "It is a")], usual=False)
    assert [text[start:end] for start, end in spans(text) if text[start:end].lower() not in stops] == words
