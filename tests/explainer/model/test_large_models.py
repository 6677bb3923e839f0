"""Models as large ones come, here tiny: in half precision, with a device_map, quantised, or too large to load."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal

import explainer
from explainer import ExplainerError
from explainer.model import shipping
from explainer.model.interface import encoded, examined
from explainer.model.loading import load_model
from explainer.model.network import sizes
from explainer.model.network.checkpoints import fingerprint
from explainer.model.network.hooks import float32_logits
from explainer.model.source import ModelSource
from explainer.model.task import Task
from explainer.runs.model import RunModel
from explainer.training.distillation import tunable
from tests import kinds, reference, tiny

TEXTS = tiny.corpus(8)["text"].tolist()
PROMPTED = {"prompt": kinds.PROMPT, "answers": kinds.ANSWERS}
HALF = ("bfloat16", "float16")
CPU, GPU = torch.device("cpu"), torch.device("cuda")


def state(network):
    """What a user could see of a change to the network."""
    tensors = {name: (t.data_ptr(), t.dtype, t.float().sum().item()) for name, t in network.state_dict().items()}
    hooks = [len(module._forward_hooks) + len(module._forward_pre_hooks) for module in network.modules()]
    return tensors, hooks, [weight.requires_grad for weight in network.parameters()], network.config.to_dict()


def halved(pair, precision="bfloat16"):
    return pair[0].to(getattr(torch, precision)), pair[1]


def quantised(pair):
    return torch.ao.quantization.quantize_dynamic(pair[0], {torch.nn.Linear}), pair[1]


def assert_finds_planted_words(run):
    findings = run.findings("POSITIVE", progress=False)
    assert {word for words in findings["words"] for word in words} & set(tiny.PLANTED["POSITIVE"])


@pytest.mark.parametrize("precision", HALF)
@pytest.mark.parametrize("prompted", [False, True], ids=["classifier", "prompted"])
def test_a_whole_run_uses_the_half_precision_network_itself_and_leaves_it_alone(explain, planted, precision, prompted):
    pair = kinds.language_model("llama") if prompted else reference.load(planted.model)
    texts, task = tiny.corpus(200), Task.of(**PROMPTED) if prompted else Task()
    exact = load_model(ModelSource(pair, task=task)).log_odds(texts["text"].tolist())
    before = state(halved(pair, precision)[0])
    run = explain(pair, texts, budget=3000, **PROMPTED if prompted else {})
    assert run.model.loaded.network is pair[0]
    assert state(pair[0]) == before
    assert run.results.settings.precision == precision
    assert 0 < np.abs(run.results.texts.log_odds - exact).max() < 0.3
    assert np.isfinite(run.gradients("POSITIVE")).all() and run.gradients("POSITIVE").any()
    assert len(run.findings(progress=False))
    if not prompted:
        assert_finds_planted_words(run)


@pytest.mark.parametrize("precision", HALF)
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_no_family_is_refused_for_its_rounding(run_of, family, precision):
    assert run_of(halved(tiny.random_model(family), precision), budget=0).results.settings.precision == precision


@pytest.mark.parametrize("family", kinds.LANGUAGE_MODELS)
def test_rounding_does_not_cost_a_language_model_its_cache(family):
    model, _ = examined(load_model(ModelSource(halved(kinds.language_model(family)), task=Task.of(**PROMPTED))), TEXTS)
    assert not model.source.task.uncached


@pytest.mark.parametrize("outputs", [2, 500])
def test_the_highest_logits_are_not_rounded(outputs):
    torch.manual_seed(0)
    head, hidden = torch.nn.Linear(32, outputs).bfloat16(), (torch.randn(3, 2, 32) * 20).bfloat16()
    exact = (hidden.double() @ head.weight.double().T + head.bias.double()).topk(2)
    with float32_logits(head):
        assert (head(hidden).gather(2, exact.indices) - exact.values).abs().max() < 1e-4
    assert (head(hidden).gather(2, exact.indices) - exact.values).abs().max() > 1e-2


def test_another_precision_is_a_copy_that_answers_as_the_checkpoint_loaded_in_it(tmp_path):
    pair = tiny.random_model("llama")
    folder = tiny.save(pair, tmp_path)
    before = state(pair[0])
    copied, loaded = (load_model(ModelSource(m, precision="bfloat16")) for m in (pair, folder))
    assert state(pair[0]) == before
    assert {weight.dtype for weight in loaded.network.parameters()} == {torch.bfloat16}
    assert_array_equal(copied.log_odds(TEXTS), loaded.log_odds(TEXTS))


def test_a_run_loads_its_model_in_its_precision_also_by_the_fingerprint_of_unrounded_weights(explain, planted):
    explain(planted.model, planted.csv, name="a", precision="bfloat16", max_texts=60, budget=0)
    results = explainer.open_run("a").results

    def load(known_by):
        model = RunModel(results, ModelSource(None))
        model._source = replace(model._source, fingerprint=known_by)
        return model.load()

    for known_by in (results.meta.model.fingerprint, fingerprint(reference.load(planted.model)[0])):
        assert load(known_by).network.dtype == torch.bfloat16
    with pytest.raises(ExplainerError, match="not those that made this run"):
        load("0" * 32)


@pytest.mark.parametrize("precision", HALF)
def test_a_worker_gets_the_same_precision(precision):
    model = load_model(ModelSource(halved(tiny.random_model(), precision)))
    shipped = shipping.unpack(shipping.pack(model, "cpu"))
    assert shipped.network.dtype == getattr(torch, precision)
    assert_array_equal(shipped.log_odds(TEXTS), model.log_odds(TEXTS))


def test_a_half_precision_model_is_traced_erased_and_tuned_in_a_float32_copy(explain, planted, tmp_path, monkeypatch):
    monkeypatch.setattr("explainer.repair.training_texts.TEXTS", 16)
    pair = halved(reference.load(planted.model))
    before, run = state(pair[0]), explain(pair, tiny.corpus(200), budget=3000)
    finding = run.findings("POSITIVE", progress=False)["id"][0]
    run.trace(finding, progress=False)
    run.erase([run.concepts("POSITIVE")["id"][0]], out=tmp_path / "erased", progress=False)
    run.repair([finding], out=tmp_path / "repaired", yes=True, progress=False)
    assert json.loads((tmp_path / "repaired" / "config.json").read_text())["dtype"] == "float32"
    assert state(pair[0]) == before


def test_a_model_that_overflows_in_float16_is_told_the_cure():
    pair = tiny.random_model()
    pair[0].get_input_embeddings().weight.data *= 1e6
    with pytest.raises(ExplainerError, match=r"cannot run in float16.*--precision float32"):
        load_model(ModelSource(pair, precision="float16"))


def test_cudnns_attention_is_off_during_a_pass_and_then_as_the_user_set_it():
    model, seen = load_model(ModelSource(tiny.random_model())), set()
    model.network.register_forward_pre_hook(lambda *_: seen.add(torch.backends.cuda.cudnn_sdp_enabled()))
    for setting in (False, True):
        torch.backends.cuda.enable_cudnn_sdp(setting)
        encoded(model, TEXTS, 1, 0)
        assert torch.backends.cuda.cudnn_sdp_enabled() == setting
    assert seen == {False}


@pytest.mark.parametrize("prompted", [False, True], ids=["classifier", "prompted"])
def test_a_model_that_is_partly_on_disk_answers_as_a_whole_one(tmp_path, run_of, prompted):
    pair = kinds.language_model("llama") if prompted else tiny.random_model("llama")
    task, folder = Task.of(**PROMPTED) if prompted else Task(), tiny.save(pair, tmp_path / "model")
    places = {"model.embed_tokens": "disk", "model.layers": "disk", "model.norm": "cpu", "model.rotary_emb": "cpu"}
    places["lm_head" if prompted else "score"] = "cpu"
    network = type(pair[0]).from_pretrained(folder, device_map=places, offload_folder=tmp_path / "offloaded")
    whole = load_model(ModelSource(pair, task=task))
    spread = run_of((network, pair[1]), TEXTS * 4, budget=300, **PROMPTED if prompted else {}).model.loaded
    assert spread.network is network and network.get_input_embeddings().weight.is_meta
    assert all(weight.requires_grad for weight in network.parameters())
    assert spread.source.fingerprint == whole.source.fingerprint
    assert_allclose(*(encoded(model, TEXTS, 1, 0)[0].gradients for model in (spread, whole)), atol=1e-5)
    assert spread.promising_words([("we saw", ".")], 0, 4) == whole.promising_words([("we saw", ".")], 0, 4)
    with pytest.raises(ExplainerError, match="runs only as it is"):
        load_model(ModelSource((network, pair[1]), precision="bfloat16", task=task))
    with pytest.raises(ExplainerError, match=r"device_map.*--data-out"):
        tunable(spread)


def test_a_quantised_model_has_findings_without_gradients_and_is_not_tuned(explain, planted, tmp_path):
    network, tokenizer = pair = quantised(reference.load(planted.model))
    run = explain(pair, tiny.corpus(200), budget=3000)
    assert run.model.loaded.network is network
    plain = [network(**tokenizer(text, return_tensors="pt")).logits[0].diff().item() for text in TEXTS]
    assert_allclose(run.model.log_odds(TEXTS)[:, 1], plain, atol=1e-4)
    assert_finds_planted_words(run)
    finding = run.findings("POSITIVE", progress=False)["id"][0]
    for refused in (lambda: run.gradients("POSITIVE"), lambda: run.trace(finding, progress=False)):
        with pytest.raises(ExplainerError, match="gradients"):
            refused()
    with pytest.raises(ExplainerError, match=r"quantised.*--data-out"):
        run.repair([finding], out=tmp_path / "repaired", yes=True, progress=False)


def test_a_quantised_language_model_is_prompted_and_known_by_its_packed_weights(run_of):
    pair, other = kinds.language_model("llama"), kinds.language_model("llama")
    run = run_of(quantised(pair), TEXTS * 4, budget=300, **PROMPTED)
    exact = load_model(ModelSource(pair, task=Task.of(**PROMPTED)))
    assert_allclose(run.model.log_odds(TEXTS), exact.log_odds(TEXTS), atol=0.5)
    other[0].lm_head.weight.data *= 2
    assert fingerprint(quantised(other)[0]) != run.results.meta.model.fingerprint


@pytest.mark.parametrize(
    ("stored", "device", "room", "asked", "outcome"),  # `room` is the memory as a multiple of the files
    [
        ("bfloat16", CPU, 3, "auto", "float32"),
        ("float16", CPU, 2.1, "auto", "float16"),
        ("bfloat16", GPU, 9, "auto", "bfloat16"),
        ("float32", GPU, 9, "auto", "float32"),
        ("bfloat16", GPU, 9, "float32", "float32"),
        ("float32", CPU, 0.7, "bfloat16", "bfloat16"),
        ("float32", CPU, 0.7, "auto", "--precision bfloat16"),
        ("float16", GPU, 1.5, "float32", "--precision float16"),
        ("bfloat16", GPU, 0.9, "auto", "--device cpu"),
    ],
)
def test_the_precision_follows_the_checkpoint_and_the_memory(
    tmp_path, monkeypatch, stored, device, room, asked, outcome
):
    folder = tiny.save(halved(tiny.random_model(), stored), tmp_path)
    monkeypatch.setattr(sizes, "memory_of", lambda _: room * (folder / "model.safetensors").stat().st_size)
    if outcome.startswith("--"):
        with pytest.raises(ExplainerError, match=outcome):
            sizes.fitting_precision(str(folder), asked=asked, device=device)
    else:
        assert sizes.fitting_precision(str(folder), asked=asked, device=device) == outcome


def test_a_hub_model_beyond_the_containers_memory_is_refused_before_its_download(tmp_path, monkeypatch):
    config, weights = (
        transformers.BertConfig(dtype="bfloat16"),
        ["model-1-of-2.safetensors", "model-2-of-2.safetensors"],
    )
    files = [SimpleNamespace(rfilename=name, size=8 * 10**9) for name in [*weights, "pytorch_model.bin", "a/b.pth"]]

    def read_config(_source, local_files_only=False, **_):
        if local_files_only:
            raise OSError("not in the cache")
        return config

    (limit := tmp_path / "memory.max").write_text("500000000\n")
    monkeypatch.setattr(sizes, "_CGROUP_LIMITS", [limit])
    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: SimpleNamespace(siblings=files))
    monkeypatch.setattr("transformers.AutoConfig.from_pretrained", read_config)
    monkeypatch.setattr("explainer.model.files.hub._check_reachable", lambda *_: None)
    monkeypatch.setattr("explainer.model.network.checkpoints.commit_of", lambda *_, **__: "a" * 40)
    monkeypatch.setattr("explainer.model.network.checkpoints.read_serving", lambda *_: SimpleNamespace(revision=None))
    with pytest.raises(ExplainerError, match=r"take 16\.0 GB in bfloat16.* has 0\.5 GB.*quantised"):
        load_model(ModelSource("shop/large", device="cpu"))
    files.clear()  # an unknown size is not checked
    assert sizes.fitting_precision("shop/large", asked="auto", device=CPU) == "float32"
