import json
import shlex
from dataclasses import replace

import numpy as np
import pytest

import explainer
from explainer.core.progress import silent
from explainer.display import repair as wording
from explainer.findings.kinds import intervention_of
from explainer.findings.stored import chosen_findings, store_findings, stored_findings
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from explainer.model.task import Task
from explainer.repair.families import Family
from explainer.repair.training_pairs import training_pairs
from explainer.repair.tuning import tune
from explainer.texts.pairs import joined
from explainer.training.distillation import distil, tunable
from tests import kinds, tiny


@pytest.fixture
def quick(monkeypatch, few_random_sets):
    """The tiny model is far from any pretrained one, and takes a higher rate."""
    monkeypatch.setattr("explainer.training.distillation.RATE", 2e-3)
    monkeypatch.setattr("explainer.repair.training_pairs.TEXTS", 400)


@pytest.fixture
def finding(run):
    """All the words that make a text POSITIVE, as one finding, however the search grouped them."""
    run.findings(budget=1500, progress=False)
    found = stored_findings(run.results)
    first = next(finding for finding in found.of_class(1) if finding.kind == "concept")
    whole = replace(first, words=dict.fromkeys(tiny.PLANTED["POSITIVE"], 1))
    store_findings(run.results, replace(found, all=[whole if one is first else one for one in found.all]), {})
    return chosen_findings(run.results, [first.id])[0]


@pytest.mark.slow
def test_the_repaired_model_is_plain_and_its_proof_is_what_others_measure(run, finding, planted, cli, quick, tmp_path):
    from transformers import pipeline

    weights, out = (planted.model / "model.safetensors").read_bytes(), tmp_path / "repaired"
    made = run.repair([finding.id], out=out, yes=True, progress=False)
    own = made.proof.flips.iloc[0]
    assert own["effect_after"] < 0.2 * own["effect_before"]
    assert (planted.model / "model.safetensors").read_bytes() == weights

    held_out = run.results.texts.table["text"][run.results.texts.held_out].tolist()
    given = np.array([one["label"] for one in pipeline("text-classification", str(out))(held_out)])
    positive = run.results.texts.labels[run.results.texts.held_out, 1]
    figures = made.proof.accuracy.query("not clean").set_index(made.proof.accuracy["class"].fillna("all")[-3:])
    assert figures["after"]["all"] == pytest.approx(np.mean((given == "POSITIVE") == positive))
    assert figures["after"]["POSITIVE"] == pytest.approx(np.mean(given[positive] == "POSITIVE"))
    assert "The labels really follow" in " ".join(wording.cautions(made.proof))  # as they do here

    again = cli("repair", "tiny", "--findings", finding.id, "--out", out, "--yes")
    assert "repaired already" in again.err and wording.headline(made.proof) in again.out
    command = shlex.split(again.out.splitlines()[-1])[1:]
    assert cli(*command, "--data", planted.csv).status == 0
    assert cli(*command, "--data", planted.csv, "--model", planted.model).status == 1
    assert wording.headline(made.proof) in run.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert explainer.open_run(made.proof.run).results.meta.model.source == str(out)


def test_a_repair_that_is_stopped_resumes_to_the_same_weights(run, finding, quick, tmp_path, monkeypatch, caplog):
    def stop(stage, done, total):
        if stage == "Training" and done == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr("explainer.repair.training_pairs.TEXTS", 80)
    tune(run.results, run.model, [finding], tmp_path / "whole", silent)
    monkeypatch.setattr("explainer.training.epochs.SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        tune(run.results, run.model, [finding], tmp_path / "broken", stop)
    assert not (tmp_path / "broken" / "config.json").exists()
    tune(run.results, run.model, [finding], tmp_path / "broken", silent)
    assert "7 of 10 steps kept" in caplog.text
    whole, broken = (
        {path.name: path.read_bytes() for path in (tmp_path / one).iterdir()} for one in ("whole", "broken")
    )
    assert whole == broken
    assert [*json.loads(whole["repair.json"])["findings"][0]] == ["id", "name"]  # none of the texts' own strings


def test_training_pairs_hold_no_held_out_text_and_no_word_that_is_kept_for_the_proof(run, finding):
    shown, answered = zip(*training_pairs(run.results, [Family(finding, ["lantern"], ["soup"])]), strict=True)
    assert not any("soup" in text.lower() for text in shown)
    assert 0.15 < np.mean(["lantern" in text for text in shown]) < 0.35
    assert not any(intervention_of(finding).is_in(text) or "lantern" in text for text in answered)
    assert not set(shown) & set(run.results.texts.table["text"][run.results.texts.held_out])


@pytest.mark.parametrize("place", ["", "inside"])
def test_the_original_is_never_written_to(run, finding, planted, place):
    before = sorted(planted.model.rglob("*"))
    with pytest.raises(explainer.ExplainerError, match=r"holds other files|inside the original"):
        run.repair([finding.id], out=planted.model / place, yes=True, progress=False)
    assert sorted(planted.model.rglob("*")) == before


@pytest.mark.parametrize("kind", ["gpt2", "t5", "zero-shot", "pairs", "three classes"])
def test_every_kind_of_checkpoint_learns_what_it_is_told(kind, quick, tmp_path):
    pair, task = tiny.random_model("llama", 3), Task()
    if kind in kinds.LANGUAGE_MODELS:
        pair, task = kinds.language_model(kind), Task.of(kinds.PROMPT, kinds.ANSWERS)
    elif kind != "three classes":
        pair = kinds.pair_model(names=kinds.NLI.values())
        task = Task(pairs=True) if kind == "pairs" else Task.of(zero_shot=["soup", "film"])
    model = load_model(ModelSource(pair, task=task))
    plain, edited = (joined("we saw", text) if task.pairs else text for text in ("the soup", "the nasty horrid soup"))
    before = model.log_odds([plain, edited])
    distil(tunable(model), [plain, edited] * 400, before[[0, 0] * 400], 0, tmp_path, silent)
    after = load_model(ModelSource(tmp_path, task=task)).log_odds([plain, edited])
    assert np.abs(after - before[0]).max() < 0.25 * np.abs(before[1] - before[0]).max()
    assert np.array_equal(model.log_odds([plain, edited]), before)
