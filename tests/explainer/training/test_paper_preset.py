import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import explainer
from explainer.core.heads import Head
from explainer.core.progress import silent
from explainer.model.record import read_record
from explainer.training.bases import load_base
from explainer.training.examples import Examples
from explainer.training.learners import PaperTraining
from explainer.training.recipe import Recipe
from tests import tiny

LOAD = """
import sys, explainer, transformers
explainer.register_architecture()
print(transformers.pipeline("text-classification", sys.argv[1])("a great film")[0]["label"])
"""


@pytest.fixture
def learner(base, tmp_path):
    torch.manual_seed(0)
    classifier = load_base(base, Head("softmax", ("a", "b")), 0, paper=True, device="cpu")
    for name, weight in classifier.network.named_parameters():
        if name.endswith("bias"):  # a fresh model's are all 0, which would hide a missing one
            torch.nn.init.normal_(weight, std=0.3)
    labels = np.eye(2, dtype=bool)[np.arange(20) % 2]
    return PaperTraining(
        classifier, Examples(tiny.corpus(20)["text"].tolist(), labels, np.ones(20)), Recipe("paper"), tmp_path
    )


def test_a_step_on_the_cached_blocks_is_the_papers_step_on_the_whole_model(learner):
    learner.prepare(silent)
    before, plain = (copy.deepcopy(learner.model).eval().requires_grad_() for _ in range(2))
    learner.model.eval()
    loss = learner.step(np.arange(20), 0.5)

    inputs = tiny.tokenizer()(tiny.corpus(20)["text"].tolist(), padding=True, return_tensors="pt")
    output = plain(**inputs, labels=torch.arange(20) % 2)
    expected = torch.nn.BCELoss()((2 * output.logits).sigmoid(), torch.eye(2)[torch.arange(20) % 2])
    assert output.loss.item() == pytest.approx(expected.item())
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-3)
    rates = {f"layer.{tiny.LAYERS - 1}.": 5e-2, "dense1": 1e-1, "dense2": 1e-1, "dense3": 1e-1, "dense4": 5e-1}
    for (name, old), new, reference in zip(
        before.named_parameters(), learner.model.parameters(), plain.parameters(), strict=True
    ):
        step = -sum(rate for part, rate in rates.items() if part in name) * reference.grad
        assert (new - old - step).norm() <= 0.05 * step.norm() + 1e-6, name


def test_a_torn_cache_is_completed_and_a_whole_one_is_not_computed_again(learner, monkeypatch):
    monkeypatch.setattr("explainer.training.frozen.TEXTS_AT_ONCE", 8)
    frozen, starts = learner.frozen, []
    frozen.fill(silent)
    whole = frozen.path.read_bytes()
    assert (len(whole), frozen.missing_bytes) == (learner.cache_bytes, 0)
    frozen.fill(lambda *_: pytest.fail("computed again"))
    frozen.path.write_bytes(whole[: frozen.offsets[13] + 3])
    frozen.fill(lambda _, done, total: starts.append(done))
    assert (starts[0], frozen.path.read_bytes()) == (8, whole)


@pytest.mark.slow
def test_the_saved_model_has_four_dense_layers_and_loads_without_remote_code(base, planted, tmp_path, explain):
    model = explainer.train(base, planted.csv, tmp_path / "model", preset="paper", progress=False)
    record, before, after = (
        read_record(model.folder),
        *(load_file(f / "model.safetensors") for f in (base, model.folder)),
    )
    assert (record["epochs"], record["max_tokens"]) == (10, tiny.MAX_TOKENS)
    assert record["losses"][-1] < record["losses"][0]
    assert [len(after[f"head.dense{number}.bias"]) for number in range(1, 5)] == [512, 256, 128, 2]
    changed = {name for name in before if f"bert.{name}" in after and not before[name].equal(after[f"bert.{name}"])}
    assert {name[:15] for name in changed} == {f"encoder.layer.{tiny.LAYERS - 1}"}
    assert "auto_map" not in (model.folder / "config.json").read_text()
    assert explain(model, planted.csv, preset="paper").layer == tiny.LAYERS
    assert subprocess.check_output([sys.executable, "-c", LOAD, model.folder], text=True).strip() in model.classes


def test_its_softmax_is_as_sure_as_the_sigmoids_that_were_trained(learner):
    last = learner.model.eval().head["dense4"]
    last.weight.data.zero_()
    last.bias.data = torch.tensor([-2.0, 2.0])
    probabilities = learner.model(torch.tensor([[2, 9, 3]])).logits.softmax(dim=1)
    assert probabilities[0].tolist() == pytest.approx(last.bias.sigmoid().tolist())
