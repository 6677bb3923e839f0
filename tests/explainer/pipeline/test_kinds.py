"""Every kind of model, from the command line to each of its answers."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import explainer
from explainer.audit.rules import RULES_FILE
from explainer.core.heads import probability
from explainer.display.check_command import TEXTS_FILE, checked_texts, checking_command
from explainer.display.findings_summary import answer
from explainer.display.notes import warnings_of
from explainer.display.provenance import repeating_command
from explainer.findings.stored import stored_findings
from tests import kinds, tiny
from tests.plain_models import WordCounter

ASKED = ["--prompt", kinds.PROMPT, "--answers", "NEGATIVE=awful,POSITIVE=great soup"]
SLOW = ("t5", "pairs", "zero-shot", "lora", "setfit")


def options_for(kind, planted, base):
    """It leaves the model in the working folder."""
    (kinds.pairs(120) if kind == "pairs" else tiny.corpus(120)).to_csv("texts.csv", index=False)
    if kind == "function":
        Path("model.py").write_text("from tests import kinds, tiny\nmodel = kinds.word_counts(tiny.corpus())")
        return ["--model", "model.py:model.predict_proba", "--encoder", planted.model]
    saved_model, options = {
        "llama": lambda: (kinds.language_model(kind), ASKED),
        "t5": lambda: (kinds.language_model(kind), ASKED),
        "pairs": lambda: (kinds.pair_model(), ["--pair-column", "claim"]),
        "zero-shot": lambda: (kinds.pair_model("bart", kinds.NLI.values()), ["--zero-shot", "NEGATIVE,POSITIVE"]),
        "lora": lambda: ([kinds.lora_model(base)], ["--classes", "NEGATIVE,POSITIVE"]),
        "setfit": lambda: ([kinds.setfit_model(planted)], ["--trust-remote-code"]),
    }[kind]()
    return ["--model", tiny.save(saved_model, Path("model").resolve()), *options]


@pytest.mark.parametrize("kind", ["llama", "function", *(pytest.param(kind, marks=pytest.mark.slow) for kind in SLOW)])
def test_it_works_through_findings_text_errors_what_if_report_and_check(
    cli, planted, base, tmp_path, monkeypatch, kind
):
    monkeypatch.chdir(tmp_path)
    summary = cli("run", *options_for(kind, planted, base), "--data", "texts.csv", "--budget", 800, "--json").json
    assert (summary["classes"], summary["concepts"] > 5) == (list(kinds.CLASSES), True)
    results, trust = explainer.open_run("texts").results, ["--trust-remote-code"] * (kind == "setfit")
    assert stored_findings(results).screened > 5

    first, *second = re.split(" ‖. ", results.texts.table["text"][0])
    told = cli("text", "texts", first, *["--pair"] * len(second), *second, "--class", "POSITIVE", *trust, "--json").json
    assert told["log_odds"] == pytest.approx(results.texts.log_odds[0, 1], abs=1e-3)
    wrong = (results.texts.predicted != results.texts.labels).any(axis=1).sum()
    assert (
        sum(row["errors"] for row in cli("errors", "texts", "--top", 1, *trust, "--json").json["confusions"]) == wrong
    )
    negative, positive = cli("what-if", "texts", "--append", "superb", *trust, "--json").json
    assert negative["effect"] == pytest.approx(-positive["effect"], abs=1e-4) != 0
    assert cli("add-concept", "texts", "--name", "mine", "--words", "soup,lantern", *trust).status == 0
    assert cli("report", "texts", "--out", "report.html").status == 0

    Path(TEXTS_FILE).write_bytes(checked_texts(results))
    Path(RULES_FILE).write_text('[[rule]]\nwords = ["superb"]\nclass = "POSITIVE"\nmax_effect = 99')
    assert cli(*shlex.split(checking_command(results))[1:], "--max-texts", 30, "--json").json["outcome"] == "pass"
    assert "finished already" in cli(*shlex.split(repeating_command(results))[1:]).err


def test_a_shortcut_is_found_on_its_side_and_a_side_that_decides_alone_is_named(explain, planted):
    def model(pairs):
        log_odds = WordCounter().log_odds([second for _, second in pairs])[:, 1]
        return probability(log_odds + [6 * ("~" in second) - 6 * ("(Wire)" in first) for first, second in pairs])

    data = kinds.pairs(600)
    data.loc[1::6, "claim"] += " ~ today."
    data.loc[np.arange(600) % 5 == 0, "premise"] += " ~ today."  # here it means nothing
    data.loc[0::12, "premise"] = "(Wire) " + data["premise"]
    run = explain(model, data, pair_column="claim", classes=kinds.CLASSES, encoder=planted.model, budget=5000)
    table = run.findings(progress=False)
    signs = table.query("kind == 'sign'")
    assert sorted(zip(signs["class"], signs["side"], signs["words"].map(list), strict=True)) == [
        ("NEGATIVE", "first", ["(Wire)"]),
        ("POSITIVE", "second", ["~"]),
    ]
    assert signs["sentence"].iloc[0].startswith("Adding “(Wire)” at the start of the first text turns")
    assert "The second text alone gives the same answer in 100% of pairs" in answer(stored_findings(run.results))
    assert set(run.occurrences(run.concepts("POSITIVE")["id"][0])["side"]) <= {"first", "second"}


@pytest.mark.parametrize("answers", [["awful", "great soup"], ["awful", "great soup", "plain film today"]])
def test_one_answer_to_everything_gets_the_cutoff_that_mends_it(cli, tmp_path, monkeypatch, answers):
    monkeypatch.chdir(tmp_path)
    tiny.corpus(120)[["text"]].to_csv("texts.csv", index=False)
    network, tokenizer = kinds.random_language_model("gpt2")
    prompts = tokenizer([kinds.PROMPT.format(text=text) for text in tiny.corpus(8)["text"]])["input_ids"]
    kinds.teach(network, prompts, [tokenizer(" awful")["input_ids"]] * len(prompts), steps=6)
    model = tiny.save((network, tokenizer), tmp_path / "model")
    asked = "run", "--model", model, "--data", "texts.csv", "--prompt", kinds.PROMPT, "--answers", ",".join(answers)
    assert "probability falls outside the answers" in cli(*asked, "--name", "first").err
    (warning,) = (
        line for line in warnings_of(explainer.open_run("first").results) if "The model answers 'awful'" in line
    )
    assert cli(*asked, "--name", "mended", *shlex.split(re.search(r"--cutoff .*(?=\.$)", warning)[0])).status == 0
    assert explainer.open_run("mended").results.texts.predicted.mean(axis=0) == pytest.approx(
        1 / len(answers), abs=0.06
    )


def test_two_prompts_are_two_runs_and_compare_says_how_they_differ(explain, caplog):
    pair, texts = kinds.language_model("gpt2"), tiny.corpus(100)
    first_run, second_run = (
        explain(pair, texts, prompt=prompt, answers=kinds.ANSWERS) for prompt in (kinds.PROMPT, "{text} soup")
    )
    explainer.compare(first_run, second_run, progress=False)
    same = (first_run.results.texts.predicted == second_run.results.texts.predicted).mean()
    assert re.search(rf"asked differently.*{{text}} soup.*same answer for {same:.0%}", caplog.text)


def test_a_model_is_trained_on_pairs(base, tmp_path, explain):
    options = {"pair_column": "claim", "progress": False}
    trained = explainer.train(base, kinds.pairs(80), tmp_path / "model", epochs=1, **options)
    results = explain(trained, kinds.pairs(80), pair_column="claim").results
    right = (results.texts.predicted == results.texts.labels).all(axis=1)
    assert right[results.texts.held_out].mean() == pytest.approx(trained.accuracy)
