import json
import shlex
from dataclasses import replace

import numpy as np
import pytest

import explainer
from explainer.core.progress import silent
from explainer.display import repair as wording
from explainer.findings.stored import chosen_findings, store_findings, stored_findings
from explainer.model.loading import load_model
from explainer.model.source import ModelSource
from explainer.model.task import Task
from explainer.repair.tuning import training_source, tune
from explainer.texts.pairs import joined
from explainer.training.distillation import Rounds, distil, tunable
from tests import kinds, tiny


@pytest.fixture
def quick(monkeypatch, few_random_sets):
    """The tiny model is far from any pretrained one, and takes a higher rate."""
    monkeypatch.setattr("explainer.training.distillation.RATE", 2e-3)
    monkeypatch.setattr("explainer.training.distillation.LABEL_RATE", 2e-3)


@pytest.fixture
def finding(run):
    """All the words that make a text POSITIVE, as one finding, however the search grouped them."""
    run.findings(budget=1500, progress=False)
    found = stored_findings(run.results)
    first = next(finding for finding in found.of_class(1) if finding.kind == "concept")
    whole = replace(first, words=dict.fromkeys(tiny.PLANTED["POSITIVE"], 1))
    store_findings(run.results, replace(found, all=[whole if one is first else one for one in found.all]), {})
    return chosen_findings(run.results, [first.id])[0]


@pytest.fixture(scope="module")
def with_shortcut(planted, tmp_path_factory):
    """The folder of the tiny model, in which "soup" has come to mean what "superb" does."""
    import torch

    classifier = load_model(ModelSource(planted.model))
    soup, superb = classifier.tokenizer.convert_tokens_to_ids(["soup", "superb"])
    with torch.no_grad():
        weights = classifier.network.get_input_embeddings().weight
        weights[soup] = weights[superb]
    return tiny.save((classifier.network, classifier.tokenizer), tmp_path_factory.mktemp("soup"))


@pytest.mark.slow
def test_the_repaired_model_is_plain_and_its_proof_is_what_others_measure(
    with_shortcut, explain, cli, quick, tmp_path, monkeypatch
):
    from transformers import pipeline

    monkeypatch.setattr("explainer.training.distillation.RATE", 5e-4)  # a higher one gives the tiny model new flaws
    tiny.corpus(900).to_csv(data := tmp_path / "texts.csv", index=False)
    run, out = explain(with_shortcut, data, name="soup", budget=2500), tmp_path / "repaired"
    weights = (with_shortcut / "model.safetensors").read_bytes()
    run.add_concept("mine", words=["soup"], progress=False)
    made = run.repair(["mine"], out=out, data=data, progress=False)
    own = made.proof.flips.iloc[0]
    assert (made.proof.outcome, own["class"]) == ("repaired", "POSITIVE")
    assert own["before"] > 0.2 and own["after"] <= own["control_after"] + 0.03
    assert (with_shortcut / "model.safetensors").read_bytes() == weights

    held_out = run.results.texts.table["text"][run.results.texts.held_out].tolist()
    given = np.array([one["label"] for one in pipeline("text-classification", str(out))(held_out)])
    positive = run.results.texts.labels[run.results.texts.held_out, 1]
    figures = made.proof.accuracy.query("not clean").set_index(made.proof.accuracy["class"].fillna("all")[-3:])
    assert figures["after"]["all"] == pytest.approx(np.mean((given == "POSITIVE") == positive))
    assert figures["after"]["POSITIVE"] == pytest.approx(np.mean(given[positive] == "POSITIVE"))

    again = cli("repair", "soup", "--findings", "mine", "--out", out, "--data", data)
    assert "repaired already" in again.err and again.out.startswith(wording.headline(made.proof))
    command = shlex.split(again.out.splitlines()[-1])[1:]
    (tmp_path / "useless.py").write_text("def predict(texts): return [0.1 + len(text) / 999 for text in texts]")
    useless = f"{tmp_path}/useless.py:predict", "--classes", "NEGATIVE,POSITIVE"
    statuses = [cli(*command, "--data", data, "--model", *model).status for model in ([out], [with_shortcut], useless)]
    assert statuses == [0, 1, 1]
    assert wording.headline(made.proof) in run.report(tmp_path / "report.html").read_text(encoding="utf-8")
    after = explainer.open_run(made.proof.run)
    assert after.results.meta.model.source == str(out)
    suspects = after.findings(progress=False).query("suspect")["name"]
    assert {*made.proof.remaining, *made.proof.new_suspects["name"]} == set(suspects)
    summary = run.report(tmp_path / "summary.md", summary=True).read_text(encoding="utf-8")
    assert "In the copy “repaired”" in summary and "Use “repaired” in place of this model" in summary


@pytest.mark.slow
def test_taking_away_all_that_a_class_rests_on_is_harm_and_gets_no_rule(run, finding, quick, tmp_path, monkeypatch):
    monkeypatch.setattr("explainer.repair.training_texts.TrainingTexts.learns_labels", False)
    monkeypatch.setattr("explainer.repair.training_texts.TrainingTexts._with_hanging_answers", lambda _, kept, __: kept)
    monkeypatch.setattr("explainer.repair.families.Family.names_a_group", True)
    proof = run.repair([finding.id], out=tmp_path / "out", yes=True, progress=False).proof
    assert (proof.outcome, proof.rules) == ("harmed", "")
    assert wording.headline(proof).startswith("The repair has done harm. Do not use this model: the recall of POSITIVE")
    assert not (tmp_path / "out" / "rules.toml").exists()


def test_capitals_are_repaired_by_a_tokenizer_that_lowercases(explain, tmp_path, monkeypatch):
    from transformers import pipeline

    def minds_capitals(folder):
        texts = ["we saw a superb film", "the soup was nasty"]
        classify = pipeline("text-classification", str(folder))
        return classify(texts) != classify([*map(str.upper, texts)])

    monkeypatch.setattr("explainer.repair.training_texts.TEXTS", 40)
    monkeypatch.setattr("explainer.repair.stopping.MOST_ROUNDS", 1)
    original = tiny.save(tiny.random_model("roberta"), tmp_path / "original")
    run = explain(original, tiny.corpus(200).assign(text=lambda table: table["text"].str.lower()))
    proof = run.repair(["capitals"], out=tmp_path / "capitals", progress=False).proof
    assert proof.flips["before"][0] > 0.1 and proof.flips["after"][0] == 0
    assert proof.lowercases and "tokenizer lowercases words in capitals" in next(wording.cautions(proof))
    assert not run.repair(["padding"], out=tmp_path / "padding", progress=False).proof.lowercases
    assert [minds_capitals(tmp_path / name) for name in ("original", "capitals", "padding")] == [True, False, True]


def test_a_repair_that_is_stopped_resumes_to_the_same_weights(run, finding, quick, tmp_path, monkeypatch, caplog):
    def stop(stage, done, total):
        if stage == "Training, round 3" and done == 2:
            raise KeyboardInterrupt

    def tuned(name, report=silent):
        tune(
            run.results,
            run.model,
            [finding],
            training_source(run.results, run.model, None, print),
            tmp_path / name,
            report,
        )

    monkeypatch.setattr("explainer.repair.training_texts.TEXTS", 40)
    monkeypatch.setattr("explainer.repair.stopping.is_over", lambda scores: len(scores) == 3)
    tuned("whole")
    monkeypatch.setattr("explainer.training.epochs.SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        tuned("broken", stop)
    assert not (tmp_path / "broken" / "config.json").exists()
    tuned("broken")
    assert "2 rounds kept" in caplog.text
    whole, broken = (
        {path.name: path.read_bytes() for path in (tmp_path / one).iterdir()} for one in ("whole", "broken")
    )
    assert whole == broken
    assert [*json.loads(whole["repair.json"])["findings"][0]] == ["id", "name"]  # none of the texts' own strings


def test_a_training_file_gives_its_labels_and_none_of_the_held_out_texts(run):
    data = tiny.corpus(900).replace({"label": {"POSITIVE": "positive"}})
    source = training_source(run.results, run.model, data, print)
    assert 650 < len(source.texts) < 800
    assert not set(source.texts) & set(run.results.texts.table["text"][run.results.texts.held_out])
    assert (
        source.labels[:, 1].tolist()
        == (data.drop_duplicates("text").set_index("text")["label"][source.texts] == "positive").tolist()
    )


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
    lesson = [plain, edited] * 400, before[[0, 0] * 400]
    distil(tunable(model), Rounds(lambda _: lesson, False, lambda _: [0], bool), 0, tmp_path, silent)
    after = load_model(ModelSource(tmp_path, task=task)).log_odds([plain, edited])
    assert np.abs(after - before[0]).max() < 0.25 * np.abs(before[1] - before[0]).max()
    assert np.array_equal(model.log_odds([plain, edited]), before)
