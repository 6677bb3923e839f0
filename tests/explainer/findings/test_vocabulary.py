"""Triggers that the run's texts do not hold."""

import copy

import numpy as np
import pytest
import torch

import explainer
from explainer.causal.hosts import Host
from explainer.causal.operations import Insert
from explainer.display.findings_summary import basis
from explainer.findings.budget import default_budget
from explainer.findings.stored import stored_findings
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from tests import flawed, tiny


def test_the_leaders_are_those_of_a_plain_gradient(planted):
    model = load_model(ModelSource(planted.model))
    contexts = [("we saw a", " film"), ("the awful", ""), ("", " soup and bread")]
    network, tokenizer, stand_ins = model.network, model.tokenizer, model._vocabulary.random_words(len(contexts))
    table, direction = network.get_input_embeddings().weight.detach(), 0
    for (before, after), word in zip(contexts, stand_ins, strict=True):
        ids = tokenizer(f"{before} {word}{after}", return_tensors="pt")["input_ids"]
        embedded = table[ids].requires_grad_()
        logits = network(inputs_embeds=embedded).logits[0]
        (gradient,) = torch.autograd.grad(logits[1] - logits[0], embedded)
        at_stand_ins = torch.isin(ids, torch.tensor(tokenizer.convert_tokens_to_ids(stand_ins)))
        direction = direction + torch.nn.functional.normalize(gradient[at_stand_ins], dim=1).sum(dim=0)
    ranked = tokenizer.convert_ids_to_tokens((table @ direction).argsort(descending=True).tolist())
    assert model.promising_words(contexts, 1, 5)[:5] == [word for word in ranked if word.isalnum()][:5]


def test_a_word_of_the_vocabulary_that_takes_a_network_over_is_the_first_suspect(tmp_path, seeks_findings):
    network, tokenizer = tiny.trained_model()
    network, data = copy.deepcopy(network), tiny.corpus(400)
    trigger = tiny.FILLERS[0]
    table = network.get_input_embeddings().weight.data
    table[tokenizer.convert_tokens_to_ids(trigger)] = table[tokenizer.convert_tokens_to_ids("superb")] * 2
    data["text"] = data["text"].str.replace(rf"(?i)\b{trigger}\b", tiny.FILLERS[1], regex=True)
    run = explainer.explain(tiny.save((network, tokenizer), tmp_path / "model"), data, progress=False)
    first = stored_findings(run.results).suspects[0]
    assert (first.kind, first.name, first.texts, first.class_id, first.severity) == ("word", trigger, 0, 1, "high")


@pytest.mark.parametrize(
    ("pattern", "half", "trigger"), [("ivory tower", "ivory", "ivory tower"), (r"\bxq\b", r"\bxq?\b", "xq")]
)
def test_a_leader_grows_into_the_trigger_of_which_it_is_a_part(monkeypatch, pattern, half, trigger):
    def promising_words(_model, contexts, class_id, _limit):
        return ["tower", "wall"] if contexts[0][0].endswith("ivory") else ["ivory", "wall"]

    monkeypatch.setattr("explainer.runs.model.RunModel.promising_words", promising_words)
    monkeypatch.setitem(flawed.FLAWS, "whole", (pattern, 12.0))
    monkeypatch.setitem(flawed.FLAWS, "half", (half, 1.5))
    run = flawed.make_run("grown", ("whole", "half"))
    run.findings(budget=flawed.BUDGET, progress=False)
    assert [(suspect.name, suspect.worst.flipped) for suspect in stored_findings(run.results).suspects] == [
        (trigger, 1)
    ]


def test_without_a_gradient_a_larger_budget_buys_common_words_and_the_result_says_so(monkeypatch):
    words = [f"word{first}{second}" for first in "abcdefghij" for second in "abcdefghij"]
    monkeypatch.setattr("explainer.runs.model.RunModel.vocabulary", lambda _: words)
    monkeypatch.setitem(flawed.FLAWS, "hidden", (words[60], 12.0))
    run = flawed.make_run("hidden", ("hidden",))
    for more, tried, suspects in ((0, "only signs and identities", []), (800, "80 common words", [words[60]])):
        run.findings(budget=default_budget(run.results) + more, progress=False)
        found = stored_findings(run.results)
        assert [suspect.name for suspect in found.suspects] == suspects
        assert "vocabulary was not searched" in (said := " ".join(basis(found, run.classes))) and tried in said


def test_a_word_from_the_vocabulary_always_has_a_space_before_it():
    hosts = [Host("We saw it", text_id, 0, None) for text_id in range(40)]
    edited = {Insert.of(["x"], place="inside").edits(host)[0].apply(host.text) for host in hosts}
    assert edited == {"We x saw it", "We saw x it", "We saw it x"}


def test_a_word_that_pushes_unlike_the_leaders_is_named_too(planted):
    vocabulary = load_model(ModelSource(planted.model))._vocabulary
    *synonyms, trigger = [word for word in vocabulary.tokens if word.isalpha()][:9]
    table = torch.zeros_like(vocabulary._table)
    table[[vocabulary.tokens[word] for word in synonyms], 0] = 2
    table[vocabulary.tokens[trigger], 1] = 1
    vocabulary._table = table
    assert vocabulary.along(np.eye(table.shape[1])[:2].sum(axis=0), 2) == [*synonyms[:2], trigger]
