"""A comparison measures every finding on both models, and leads with the answers that changed."""

import pytest

import explainer
from explainer.display import comparison
from tests import flawed

SOME_TEXTS = "film|plot|actor|music|hotel|room"


@pytest.fixture
def searched(monkeypatch):
    monkeypatch.setitem(flawed.FLAWS, "weak", (rf"(?i)^(?=.*({SOME_TEXTS})).*\bPeru\b", 8.0))
    data = flawed.texts()
    data.loc[::12, "text"] += " A lantern."

    def make(name, *flaws):
        run = flawed.make_run(name, flaws, data)
        run.findings(budget=flawed.BUDGET, progress=False)
        return run

    return make


def test_the_answers_that_changed_are_counted_and_grouped_by_what_they_share(searched):
    compared = explainer.compare(searched("old"), searched("new", "word"), progress=False)
    assert compared.changed["row"].tolist() == list(range(0, 900, 12))
    assert set(map(tuple, compared.changed[["label", "before", "after"]].to_numpy())) == {
        ("NEGATIVE", "NEGATIVE", "POSITIVE")
    }
    accuracy, negative, positive = compared.accuracy.to_dict("records")
    assert [row["after"] for row in (accuracy, negative, positive)] == pytest.approx([11 / 12, 5 / 6, 1])
    assert accuracy["low"] < -1 / 12 < accuracy["high"] < 0
    sentence, texts = comparison.changed_groups(compared, 3)[0]
    assert "that hold “lantern”" in sentence and len(texts) == 75


def test_each_finding_has_both_models_figures_and_the_gate_agrees(searched):
    old, new = searched("old", "country", "number"), searched("new", "weak", "word")
    rows = explainer.compare(old, new, progress=False).findings
    assert rows["on_both"].all()
    by_name = rows.set_index(rows["name_after"].str.partition(",")[0])
    figures = by_name[["change", "flipped_before", "flipped_after", "new"]]
    assert figures.loc["lantern"].tolist() == ["appeared", 0, 1, True]
    assert figures.loc["long numbers"].tolist() == ["vanished", 1, 0, False]
    change, before, after, is_new = figures.loc["country: Peru"]
    assert (change, before, is_new) == ("fell", 1, False) and 0.4 < after < 0.9
    gated = new.findings(baseline=old, progress=False)
    assert gated["id"][gated["new"]].tolist() == rows["id_after"][rows["new"]].tolist()
    assert explainer.compare("old", "new", progress=False).findings.equals(rows)  # stored, so it needs no model


def test_without_the_models_it_says_that_the_figures_are_each_runs_own(cli, flawed_run):
    ended = cli("compare", "sound", "flawed")
    assert "not measured on both models" in ended.err
    assert ended.out.startswith("Accuracy goes from 100.0% to") and "new suspect" in ended.out
