import re
from dataclasses import replace

import numpy as np
import pytest

from explainer.audit.guarding import guarding_rules
from explainer.audit.rules import to_toml
from explainer.core.progress import silent
from explainer.display.repair import cautions
from explainer.evaluation.accuracy import accuracy
from explainer.findings.stored import stored_findings
from explainer.repair import families
from explainer.repair.harm import recall_table
from explainer.repair.proof import cost_table, flip_table, repair_costs
from explainer.repair.stored import Proof
from tests import flawed


def said(after=0.0, unseen=0.0, clean=(0.9, -0.01, 0.01), every=(0.9, -0.01, 0.01), unguarded=(), name="lamp"):
    """Before the repair, both flips were 0.5 and both accuracies 0.9."""
    flips = [
        {
            "name": name,
            "class": "spam",
            "words": words,
            "before": 0.5,
            "after": share,
            "control_after": 0.01,
            "texts": 99,
        }
        for words, share in (("own", after), ("unseen", unseen))
    ]
    figures = cost_table(["accuracy", None, own is clean, 500, 0.9, *own] for own in (clean, every))
    return " ".join(
        cautions(
            Proof(
                flip_table(flips),
                figures,
                True,
                {},
                flip_table([]),
                True,
                "",
                "x",
                [*unguarded],
                recall_table([]),
                "repaired",
            )
        )
    )


def test_each_shortfall_is_told_and_only_a_true_excuse():
    assert said(every=(0.9, -0.02, 0.02)) == ""
    assert "Some of “lamp” is left" in said(after=0.056)
    assert "one spelling of each word" in said(name="typos")
    assert "turn 30.0% of texts" in said(unseen=0.3)
    assert "No rule for CI could be made for 'lamp'" in said(unguarded=["lamp"])
    assert "labels really follow" in said(every=(0.8, -0.12, -0.08))
    both = said(clean=(0.8, -0.13, -0.07), every=(0.8, -0.12, -0.08))
    assert both.count("has a cost") == 2 and "labels really follow" not in both


def test_a_word_is_unseen_only_if_no_finding_teaches_it(flawed_run, monkeypatch):
    found = stored_findings(flawed_run.results).all[0]
    first, second = (replace(found, words={word: 1}) for word in ("lamp", "torch"))
    relatives = iter([(["candle", "bulb"], ["torch", "flare"]), (["flare", "lamp"], ["bulb"])])
    monkeypatch.setattr(families, "_family", lambda _, __, one: families.Family(one, *next(relatives)))
    made = families.families_of(flawed_run.results, None, [first, second])
    assert [(one.taught, one.unseen) for one in made] == [(["candle"], ["flare"]), (["lamp"], ["bulb"])]


def test_a_model_that_has_collapsed_is_told_as_such():
    told = said(after=np.nan)
    assert "The repair has failed" in told and "nan" not in told


def test_a_rule_is_written_only_for_a_repair_that_worked_and_holds_no_real_number(flawed_run):
    (numbers,) = (finding for finding in stored_findings(flawed_run.results).all if finding.shape == "long numbers")
    texts, original = flawed_run.results.texts.table["text"].tolist(), flawed.FlawedModel(("number",))

    class Weaker(flawed.FlawedModel):
        def _extra(self, text):
            return super()._extra(text) * 0.6  # which still turns every text

    assert guarding_rules(flawed_run.results, original, Weaker(("number",)), [numbers], silent) == {}

    class Collapsed(flawed.FlawedModel):
        def log_odds(self, texts):
            return np.tile([2.0, -2.0], (len(texts), 1))

    assert guarding_rules(flawed_run.results, original, Collapsed(), [numbers], silent) == {}
    (rule,) = guarding_rules(flawed_run.results, original, flawed.FlawedModel(), [numbers], silent).values()
    assert list(rule.limits) == ["flipped"] and rule.limits["flipped"] < 0.1
    written = re.findall(r"\d{11}", to_toml([rule]))
    assert written and not any(number in text for number in written for text in texts)


def test_the_accuracy_of_a_sample_is_that_of_the_source(home):
    data = flawed.texts(3000)
    data = data[(data["label"] == "NEGATIVE") | (data.index % 50 < 2)]
    results = flawed.make_run("rare", (), data, max_texts=300).results
    always = np.tile([True, False], (len(results.texts), 1))
    common = (data["label"] == "NEGATIVE").mean()
    row = repair_costs(results, always, []).iloc[0]
    assert results.texts.labels[:, 0].mean() < common - 0.05
    assert (row["before"], row["after"]) == pytest.approx((accuracy(results), common), abs=0.02)
