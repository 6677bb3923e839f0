"""Running out of memory and reduced precision, on the CPU; and a GPU against the CPU, where there is one."""

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import explainer
from explainer import ExplainerError
from explainer.concepts.clustering import link, unit
from explainer.concepts.discovery import cut
from explainer.model.loading import load_model
from explainer.model.network.devices import choose_device
from explainer.model.record import read_record
from explainer.model.source import ModelSource
from tests import tiny

on_a_gpu = pytest.mark.skipif(choose_device("auto").type == "cpu", reason="there is no GPU")
MPS_ERROR = RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)")


@pytest.fixture
def small_memory(monkeypatch):
    """`small_memory(tokens, error)`: any larger batch fails."""

    def limit(tokens, error):
        forward = torch.nn.Embedding.forward

        def limited(self, ids):
            if ids.numel() > tokens:
                raise error
            return forward(self, ids)

        monkeypatch.setattr(torch.nn.Embedding, "forward", limited)

    return limit


@pytest.mark.parametrize(("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_auto_takes_cuda_then_mps(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch, "ones", lambda _, device: type("Tensor", (), {"device": torch.device(device)}))
    assert choose_device("auto").type == chosen


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA"), MPS_ERROR])
def test_a_run_and_its_tests_halve_their_batches_and_give_the_same(planted, explain, small_memory, caplog, error):
    roomy = explain(planted.model, planted.csv, name="roomy", max_texts=200, device="cpu")
    expected = roomy.inject("POSITIVE", top=1, words=2, progress=False)
    small_memory(100, error)
    tight = explain(planted.model, planted.csv, name="tight", max_texts=200, device="cpu")
    np.testing.assert_allclose(tight.gradients("POSITIVE"), roomy.gradients("POSITIVE"), atol=1e-5)
    found = explainer.open_run("tight", device="cpu").inject("POSITIVE", top=1, words=2, progress=False)
    assert found["after"].tolist() == expected["after"].tolist()
    assert 2 <= caplog.text.count("ran out of memory") <= 10


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_training_halves_its_batches_too(base, tmp_path, small_memory, preset):
    small_memory(40, MPS_ERROR)
    model = explainer.train(base, tiny.corpus(60), tmp_path / "model", preset=preset, epochs=1, progress=False)
    assert 0.3 < read_record(model.folder)["losses"][0] < 1.5


def test_a_text_that_does_not_fit_alone_is_named_and_other_errors_pass(planted, small_memory):
    classifier = load_model(ModelSource(planted.model, device="cpu"))
    small_memory(30, MPS_ERROR)
    with pytest.raises(ExplainerError, match="too little memory for this model and a text of 42 tokens"):
        classifier.log_odds(["film " * 40] * 4)
    small_memory(30, RuntimeError("something else"))
    with pytest.raises(RuntimeError, match="something else"):
        classifier.log_odds(["film " * 40] * 4)


def test_reduced_precision_is_near_the_full_one_and_a_runs_tests_keep_it(planted, cli):
    for precision in ("float32", "bfloat16"):
        cli("run", "--model", planted.model, "--data", planted.csv, "--name", precision, "--precision", precision)
    full, reduced = map(explainer.open_run, ("float32", "bfloat16"))
    assert 1e-4 < np.abs(full.results.texts.log_odds - reduced.results.texts.log_odds).max() < 0.2
    assert reduced.concepts("POSITIVE")["name"][0].split(", ")[0] in tiny.PLANTED["POSITIVE"]
    assert reduced.model.loaded.source.precision == "bfloat16"


@on_a_gpu
def test_a_gpus_run_and_tests_are_the_cpus(planted_three, explain):
    cpu, gpu = (explain(planted_three.model, planted_three.csv, name=name, device=name) for name in ("cpu", "auto"))
    assert gpu.model.loaded.device.type != "cpu"
    np.testing.assert_allclose(gpu.results.texts.log_odds, cpu.results.texts.log_odds, atol=1e-3)
    for name in cpu.classes:
        np.testing.assert_allclose(gpu.gradients(name), cpu.gradients(name), atol=1e-4)
        assert set(gpu.concepts(name)["name"][:3]) == set(cpu.concepts(name)["name"][:3])
        tests = (run.ablate(name, top=3, progress=False)["after"] for run in (cpu, gpu))
        np.testing.assert_allclose(*tests, atol=0.05)


@on_a_gpu
def test_a_gpus_tree_is_the_cpus():
    vectors = unit(np.random.default_rng(0).normal(size=(5000, 32)))
    cpu, gpu = (link(vectors.copy(), device=device) for device in ("cpu", str(choose_device("auto"))))
    assert adjusted_rand_score(cut(cpu, 100), cut(gpu, 100)) == 1


@on_a_gpu
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_gpu_trains_as_well_as_the_cpu(base, planted, tmp_path, preset):
    models = [explainer.train(base, planted.csv, tmp_path / d, preset=preset, device=d) for d in ("cpu", "auto")]
    cpu, gpu = (read_record(model.folder)["losses"] for model in models)
    np.testing.assert_allclose(gpu, cpu, atol=0.2)  # dropout draws differ between devices


def test_without_bfloat16_instructions_products_and_their_gradients_are_torchs_own(monkeypatch):
    from explainer.model.network.products import quick_products

    def product():
        torch.manual_seed(0)
        layer, inputs = torch.nn.Linear(64, 8).bfloat16(), torch.randn(2, 5, 64).bfloat16().requires_grad_()
        outputs = layer(inputs)
        return outputs, torch.autograd.grad(outputs.square().sum(), inputs)[0]

    monkeypatch.setattr("torch.backends.mkldnn.is_available", lambda: False)
    with quick_products(torch.device("cpu"), "bfloat16", 32) as mode:
        widened = product()
    assert mode is not None
    torch.testing.assert_close(widened, product(), atol=0.02, rtol=0.02)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this build of torch has no oneDNN")
@pytest.mark.parametrize("rows", [0, 1, 37])
def test_onednn_gives_the_products_and_gradients_of_double_precision(rows):
    from explainer.model.network.products import OneDnnProducts

    def outputs_and_gradients(dtype):
        generator = torch.Generator().manual_seed(0)
        shapes = [(rows, 2, 24), (16, 24), (16,), (16, 40), (2 * rows, 20)]
        hidden, weight, bias, wide, added = (
            torch.randn(s, generator=generator).to(dtype).requires_grad_() for s in shapes
        )
        projected = torch.nn.functional.linear(hidden, weight, bias).flatten(0, 1)
        outputs = torch.addmm(added, projected, wide[:, ::2]) + torch.addmm(bias[:1], projected, wide[:, :20], alpha=2)
        outputs = outputs + projected @ wide[:, 1::2] + hidden[:, :, 4:].flatten(0, 1) @ weight[:, 4:].T @ wide[:, 20:]
        return outputs, *torch.autograd.grad(outputs.sum(), [hidden, weight, bias, wide, added])

    with OneDnnProducts():
        rerouted = outputs_and_gradients(torch.float32)
    for ours, exact in zip(rerouted, outputs_and_gradients(torch.float64), strict=True):
        torch.testing.assert_close(ours.double(), exact, rtol=1e-4, atol=1e-3)
