from dataclasses import replace

import numpy as np
import pytest

from explainer.display.repair import cautions
from explainer.evaluation.accuracy import accuracy
from explainer.findings.baseline import Pair
from explainer.findings.reliance import Reliance
from explainer.findings.stored import stored_findings
from explainer.repair import families
from explainer.repair.proof import cost_table, costs, flip_table
from explainer.repair.stored import Proof
from tests import flawed


def said(after=0.0, unseen=0.0, clean=(0.9, -0.01, 0.01), every=(0.9, -0.01, 0.01), unguarded=()):
    """Before the repair, both flips were 0.5 and both accuracies 0.9."""
    flips = [
        {"name": "lamp", "words": words, "before": 0.5, "after": share, "control_after": 0.01}
        for words, share in (("own", after), ("unseen", unseen))
    ]
    figures = cost_table(["accuracy", None, own is clean, 500, 0.9, *own] for own in (clean, every))
    return " ".join(cautions(Proof(flip_table(flips), figures, True, {}, flip_table([]), True, "", "x", [*unguarded])))


def test_each_shortfall_is_told_and_only_a_true_excuse():
    assert said(every=(0.9, -0.02, 0.02)) == ""
    assert "Some of “lamp” is left" in said(after=0.056)
    assert "turn 30.0% of texts" in said(unseen=0.3)
    assert "No rule for CI could be made for 'lamp'" in said(unguarded=["lamp"])
    assert "labels really follow" in said(every=(0.8, -0.12, -0.08))
    both = said(clean=(0.8, -0.13, -0.07), every=(0.8, -0.12, -0.08))
    assert both.count("has a cost") == 2 and "labels really follow" not in both


def test_a_word_is_unseen_only_if_no_finding_teaches_it(flawed_run, monkeypatch):
    found = stored_findings(flawed_run.results).all[0]
    first, second = (Reliance(replace(found, words={word: 1}), []) for word in ("lamp", "torch"))
    relatives = iter([(["candle", "bulb"], ["torch", "flare"]), (["flare", "lamp"], ["bulb"])])
    monkeypatch.setattr(families, "_family", lambda _, __, one: families.Family(one, *next(relatives)))
    made = families.families_of(flawed_run.results, None, [first, second])
    assert [(one.taught, one.unseen) for one in made] == [(["candle"], ["flare"]), (["lamp"], ["bulb"])]


def test_another_member_of_an_identity_is_tried_as_a_new_suspect(flawed_run):
    (peru,) = (one for one in stored_findings(flawed_run.results).suspects if one.kind == "identity")
    assert [Pair("", peru, replace(peru, words={word: 1})).shifted for word in ("Peru", "Chile")] == [False, True]


def test_the_accuracy_of_a_sample_is_that_of_the_source(home):
    data = flawed.texts(3000)
    data = data[(data["label"] == "NEGATIVE") | (data.index % 50 < 2)]
    results = flawed.make_run("rare", (), data, max_texts=300).results
    always = np.tile([True, False], (len(results.texts), 1))
    common = (data["label"] == "NEGATIVE").mean()
    row = costs(results, always, []).iloc[0]
    assert results.texts.labels[:, 0].mean() < common - 0.05
    assert (row["before"], row["after"]) == pytest.approx((accuracy(results), common), abs=0.02)
