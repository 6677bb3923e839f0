from dataclasses import replace

import numpy as np
import pytest
import torch

import explainer
from explainer.audit.tracing import twins_of
from explainer.display import tracing
from explainer.findings.stored import chosen_findings
from explainer.model.loading import load_model
from explainer.model.network.units import Units
from explainer.model.source import ModelSource
from tests import tiny

GOOD = tiny.PLANTED["POSITIVE"]
NEURON, HEAD = (2, "neuron", 17), (3, "head", 1)


def wired():
    """One neuron of layer 2 marks the good words, and one head of layer 3 brings the mark to the first token."""
    model, words = tiny.random_model("bert", initializer_range=0.01)
    blocks, embeddings = model.requires_grad_(False).bert.encoder.layer, model.get_input_embeddings().weight
    embeddings.normal_(generator=torch.Generator().manual_seed(0))[:, :3] = 0
    embeddings[words.convert_tokens_to_ids(GOOD), 0] = 6
    blocks[1].intermediate.dense.weight[17, 0], blocks[1].intermediate.dense.bias[17] = 2, -4
    blocks[1].output.dense.weight[1, 17] = 1
    blocks[2].attention.self.value.weight[20, 1] = 1  # the second head has the places from 16 on
    blocks[2].attention.output.dense.weight[2, 20] = 2
    model.bert.pooler.dense.weight[0, 2], model.classifier.weight[1, 0], model.classifier.bias[0] = 0.5, 12, 1
    return model, words


def test_the_units_that_were_wired_by_hand_come_first(explain, cli, tmp_path):
    run = explain(tiny.save(wired(), tmp_path / "model"), tiny.corpus(300), name="wired", layer=1, budget=1500)
    (finding,) = chosen_findings(run.results, [run.findings("POSITIVE")["id"][0]])
    found = run.trace(finding.id, progress=False)

    leaders = found.units[:2]
    assert set(leaders[["layer", "kind", "index"]].itertuples(index=False, name=None)) == {NEURON, HEAD}
    assert leaders["restored"].min() > 0.9 > 0.1 > found.units["restored"][2:].abs().max()
    assert all(set(words[:4]) == set(GOOD) for words in leaders["words"])
    assert (found.heads + found.neurons, found.erase_layer) == (1, 2)
    assert found.layers["in_words"].round(1).tolist() == [1, 1, 0, 0]
    assert np.argmax(found.layers["heads"][2]) == 1
    assert tracing.headline(found) in cli("trace", "wired", "--finding", finding.id).out
    assert cli("trace", "wired", "--finding", finding.id, "--json").json["class"] == "POSITIVE"
    assert tracing.headline(found) in run.report(tmp_path / "report.html").read_text(encoding="utf-8")
    units = Units(run.model.loaded, 1)
    screened, patched = (
        {one.ids.tobytes() for one, _ in twins_of(run.results, units, finding, held_out=side)} for side in (False, True)
    )
    assert not screened & patched


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_attribution_is_patching_where_the_change_is_small(family):
    network, words = tiny.random_model(family, initializer_range=0.1)
    model = load_model(ModelSource((network, words)))
    units = Units(model, 1)
    twins = units.twins(["we saw a great film", "the great soup"], ["we saw a plain film", "the plain soup"], "table")
    with torch.no_grad():
        for edited, twin in twins[:1]:
            table, differ = network.get_input_embeddings().weight, edited.ids != twin.ids
            table[edited.ids[differ]] = table[twin.ids[differ]] * (1 + 0.05 * torch.randn(table.shape[1]))
    estimates = units.attributions(twins)
    leaders = np.argsort(-np.abs(estimates))[:4]
    _, patched = units.patched(twins, list(leaders[:, None]))
    assert (units.is_head.sum(), (~units.is_head).sum()) == (tiny.LAYERS * 2, tiny.LAYERS * 2 * tiny.WIDTH)
    np.testing.assert_allclose(patched.sum(axis=1), estimates[leaders], rtol=0.25)


def test_what_has_no_such_parts_is_refused_by_name(flawed_run):
    with pytest.raises(explainer.ExplainerError, match="no heads or neurons"):
        flawed_run.trace(flawed_run.findings()["id"][0], progress=False)
    experts = tiny.random_model("mixtral", num_key_value_heads=1, num_local_experts=2)
    with pytest.raises(explainer.ExplainerError, match="mixtral model"):
        Units(load_model(ModelSource(experts)), 0)


def test_an_edit_that_only_deletes_is_refused_by_name(run):
    (finding,) = chosen_findings(run.results, [run.findings(budget=1500, progress=False)["id"][0]])
    form = replace(finding, kind="form", name="no final stop", words={})
    with pytest.raises(explainer.ExplainerError, match="“no final stop” only takes something away"):
        twins_of(run.results, Units(run.model.loaded, 1), form, held_out=True)
