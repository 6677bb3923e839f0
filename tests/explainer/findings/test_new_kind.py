"""A kind of finding that is written in one short file is searched, worded, repaired and checked."""

import pandas as pd
import pytest

from explainer.audit.guarding import guarding_rules
from explainer.audit.judging import judge_rules
from explainer.audit.rules import read_rules, to_toml
from explainer.core.progress import silent
from explainer.findings.kinds import KINDS
from explainer.findings.stored import stored_findings
from explainer.repair.families import families_of
from explainer.repair.proof import flips
from explainer.repair.training_texts import TrainingTexts
from explainer.repair.tuning import training_source
from tests import flawed
from tests.explainer.findings.sign_off import SignOff


def test_a_new_kind_needs_no_other_change(monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, SignOff.name, SignOff())
    monkeypatch.setitem(flawed.FLAWS, "polite", (r"Kind regards$", 8.0))
    run, mended = flawed.make_run("polite", ("polite",)), flawed.FlawedModel()

    (row,) = run.findings(budget=flawed.BUDGET, progress=False).query("suspect").to_dict("records")
    assert (row["kind"], row["class"], row["reasons"]) == ("sign-off", "POSITIVE", [SignOff.suspicion])
    assert row["sentence"].startswith("Adding “Kind regards” at the end turns 100% of NEGATIVE texts to POSITIVE")
    assert SignOff.suspicion in run.report(tmp_path / "report.html").read_text(encoding="utf-8")

    (finding,) = stored_findings(run.results).suspects
    source = training_source(run.results, run.model, None, print)
    shown, targets = TrainingTexts(source, run.model, families_of(run.results, run.model, [finding]), 0).round(0)
    assert any(text.endswith("Kind regards") for text in shown)
    assert targets == pytest.approx(mended.log_odds(shown))
    (proof,) = flips(run.results, [run.model, mended], finding, [], [finding])
    assert (proof["before"], proof["after"]) == (1, 0)

    data = flawed.texts()
    data.loc[(data["label"] == "POSITIVE") & (data.index % 3 == 0), "text"] += " Kind regards"
    run.repair([finding.id], data_out=tmp_path / "new.csv", data=data, yes=True, progress=False)
    balanced = pd.read_csv(tmp_path / "new.csv")
    shares = balanced["text"].str.contains("Kind regards").groupby(balanced["label"]).mean()
    assert shares.min() > 0.1 and shares.max() - shares.min() < 0.005

    texts = flawed.texts()["text"].tolist()
    rules = guarding_rules(run.results, run.model.loaded, mended, [finding], silent)
    (tmp_path / "rules.toml").write_text(to_toml([*rules.values()]), encoding="utf-8")
    written = read_rules(tmp_path / "rules.toml")
    outcomes = [judge_rules(model, texts, written, 200, 0, silent).outcome for model in (run.model.loaded, mended)]
    assert outcomes == ["fail", "pass"]
