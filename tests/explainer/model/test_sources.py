"""How a model is known and read: its weights, tokenizer, revision and own tokens; and why one does not load."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import constants
from numpy.testing import assert_allclose
from safetensors.torch import load_file, save_file

import explainer
from explainer import ExplainerError
from explainer.model import shipping
from explainer.model.loading import load_model
from explainer.model.network import devices
from explainer.model.source import ModelSource
from tests import reference, tiny

COMMITS = "a" * 40, "b" * 40


@pytest.fixture
def folder(planted, tmp_path):
    return shutil.copytree(planted.model, tmp_path / "model")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on this machine that gives every request one answer, with an empty cache."""
    state = SimpleNamespace(status=404, headers={}, asked=[], cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            state.asked += [self.path] * ("shop/" in self.path)  # the hub's client has questions of its own
            self.send_response(state.status)
            for header in state.headers.items():
                self.send_header(*header)
            self.end_headers()

        do_GET = do_HEAD = do_POST = answer

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(state.cache))
        state.close = server.server_close
        state.stop = server.shutdown
        yield state
        server.shutdown()


def cached(hub, model, commit):
    repository = hub.cache / "models--shop--reviews"
    (repository / "refs").mkdir(parents=True, exist_ok=True)
    (repository / "refs" / "main").write_text(commit)
    return shutil.copytree(model, repository / "snapshots" / commit)


def test_a_changed_tokenizer_is_refused_as_changed_weights_are(planted, folder, explain):
    explain(folder, planted.csv, name="a", max_texts=60)
    state = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = state["model"]["vocab"]
    vocabulary["great"], vocabulary["awful"] = vocabulary["awful"], vocabulary["great"]
    (folder / "tokenizer.json").write_text(json.dumps(state))
    with pytest.raises(ExplainerError, match=r"tokenizer .* is not the one that made this run"):
        explainer.open_run("a").verify(top=1, progress=False)
    assert explainer.open_run("a").results.verdicts.empty
    with pytest.raises(ExplainerError, match="is taken"):
        explain(folder, planted.csv, name="a", max_texts=60)


def test_a_hub_models_revision_is_recorded_shown_and_used_again(planted, hub, explain, tmp_path):
    cached(hub, planted.model, COMMITS[0])
    run = explain("shop/reviews", planted.csv, name="a", max_texts=60)
    assert COMMITS[0] in run.report(tmp_path / "report.html").read_text(encoding="utf-8")
    cached(hub, tiny.save(tiny.random_model(), tmp_path / "newer"), COMMITS[1])
    assert explainer.open_run("a").model.loaded.source.revision == COMMITS[0]
    assert hub.asked == []


def test_a_cached_model_with_only_bin_weights_calls_nobody(planted, hub):
    snapshot = cached(hub, planted.model, COMMITS[0])
    torch.save(load_file(snapshot / "model.safetensors"), snapshot / "pytorch_model.bin")
    (snapshot / "model.safetensors").unlink()
    load_model(ModelSource("shop/reviews"))
    for thread in threading.enumerate():
        if "conversion" in thread.name:
            thread.join()
    assert hub.asked == []


@pytest.mark.parametrize(
    ("status", "headers", "cause"),
    [(403, {"X-Error-Code": "GatedRepo"}, "gated"), (429, {}, "too many requests"), (404, {}, "no such model")],
)
def test_each_refusal_of_the_hub_names_its_own_cause(hub, status, headers, cause):
    hub.status, hub.headers = status, headers
    with pytest.raises(ExplainerError, match=cause):
        load_model(ModelSource("shop/reviews"))


def test_no_network_and_a_folder_of_checkpoints_name_theirs(hub, planted, tmp_path):
    hub.stop(), hub.close()
    with pytest.raises(ExplainerError, match=r"cannot be reached.*network"):
        load_model(ModelSource("shop/reviews"))
    for step in (500, 1000):
        shutil.copytree(planted.model, tmp_path / "out" / f"checkpoint-{step}")
    with pytest.raises(ExplainerError, match=r"no model, but holds.*such as .*checkpoint-1000"):
        load_model(ModelSource(tmp_path / "out"))


def test_unused_weights_are_refused_by_name_unless_they_are_harmless(folder):
    def add(name):
        weights = load_file(folder / "model.safetensors") | {name: torch.ones(2)}
        save_file({key: weight.clone() for key, weight in weights.items()}, folder / "new", {"format": "pt"})
        (folder / "new").replace(folder / "model.safetensors")

    add("cls.predictions.bias")
    assert load_model(ModelSource(folder)).head.classes == tiny.class_names(2)
    add("attention_pool.weight")
    with pytest.raises(ExplainerError, match=r"does not use: 'attention_pool\.weight'\."):
        load_model(ModelSource(folder))


def test_special_tokens_in_a_text_are_read_as_the_tokenizer_reads_them():
    model, tokenizer = tiny.random_model()
    tokenizer.add_tokens(["<user>"], special_tokens=True)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    texts = ["<user> found great soup", "great soup [SEP] awful bread"]
    ours = load_model(ModelSource((model, tokenizer))).log_odds(texts)
    assert_allclose(ours, reference.log_odds((model, tokenizer), texts), atol=1e-4)


def test_a_tokenizer_that_exists_only_in_python_works(tmp_path):
    letters = "abcdefghijklmnopqrstuvwxyz"
    (tmp_path / "vocab.txt").write_text(
        "".join(f"{one} 1\n" for one in [*letters, *(f"{a}@@" for a in letters), "so@@"])
    )
    (tmp_path / "bpe.codes").write_text("s o 1\n")
    tokenizer = transformers.BertweetTokenizer(str(tmp_path / "vocab.txt"), str(tmp_path / "bpe.codes"))
    model = tiny.random_model("roberta", vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id)[0]
    folder = tiny.save((model, tokenizer), tmp_path / "model")
    shutil.copy(tmp_path / "bpe.codes", folder)  # transformers saves them without the counts that it needs to read them
    classifier, text = load_model(ModelSource(folder)), "we  saw soup"
    assert_allclose(classifier.log_odds([text]), reference.log_odds((model, tokenizer), [text]), atol=1e-4)
    (tokens,) = classifier.tokenize([text])
    assert [text[start:end] for start, end in tokens.offsets] == ["", *"wesaw", "so", "u", "p", ""]


def test_auto_falls_back_on_the_cpu_and_says_so(planted, monkeypatch, caplog):
    monkeypatch.setattr(devices, "_best_device", lambda: "meta")  # a device that holds weights, but computes nothing
    assert load_model(ModelSource(planted.model)).source.device == "cpu"
    assert "'meta' cannot run this model" in caplog.text


def test_training_forks_the_generators_of_the_accelerator_that_is_there(monkeypatch):
    forked = []
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: forked.append(device))
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, device: None)
    with devices.own_random_state():
        assert forked == [0]


def test_a_model_too_large_to_send_is_loaded_from_its_source(planted, monkeypatch):
    monkeypatch.setattr(shipping, "MOST_BYTES", 1)
    model = load_model(ModelSource(planted.model))
    parcel = shipping.pack(model, "cpu")
    assert parcel.files == {}
    assert np.array_equal(shipping.unpack(parcel).log_odds(["great soup"]), model.log_odds(["great soup"]))
    with pytest.raises(ExplainerError, match="never saved"):
        shipping.pack(load_model(ModelSource(tiny.random_model())), "cpu")
