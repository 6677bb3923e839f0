import pytest

import explainer
from explainer.display.provenance import repeating_command
from explainer.evaluation.accuracy import accuracy, confusion
from tests import reference, tiny


def test_a_samples_counts_are_counts_and_its_accuracy_is_called_an_estimate(explain, planted, tmp_path):
    data = tiny.corpus(800)
    data = data[(data["label"] == "NEGATIVE") | (data.index < 60)].reset_index(drop=True)
    data.loc[[1, 3, 5], "text"] += " Awful, nasty."  # 3 of the 30 POSITIVE texts
    run = explain(planted.model, data, max_texts=60)
    assert confusion(run.results).to_numpy().tolist() == [[30, 0], [3, 27]]
    assert accuracy(run.results) == pytest.approx(427 / 430)
    assert "Its estimated accuracy is 99.3%" in run.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_multi_label_can_be_said_of_a_model_that_does_not_say_it(cli, tmp_path):
    model = tiny.save(tiny.random_model(classes=3), tmp_path / "model")
    tiny.corpus(60)[["text"]].to_csv(tmp_path / "texts.csv", index=False)
    command = ["run", "--model", model, "--data", tmp_path / "texts.csv"]
    assert "give --multi-label" in cli(*command, "--name", "one").err
    assert "--multi-label" not in cli(*command, "--name", "several", "--multi-label").err
    results = explainer.open_run("several").results
    network, tokenizer = reference.load(model)
    logits = network(**tokenizer(results.texts.read, padding=True, return_tensors="pt")).logits
    assert results.texts.predicted.tolist() == (logits > 0).tolist()
    assert "--multi-label" in repeating_command(results)
