import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import explainer
from explainer.cli import output
from tests import tiny

MARKUP = ["![x](http://127.0.0.1:9/x)", "<s>", "$a$b$", ":smile:", "[SEP]", "=1+1", "[bold]x[/bold]", "[/]"]


def test_run_stores_a_run_that_runs_lists_and_delete_removes(cli, planted):
    assert cli("runs", "--json").json == []
    assert "explainer demo" in cli("runs").out

    outcome = cli("run", "--model", planted.model, "--data", planted.csv, "--max-texts", 100)
    assert outcome.status == 0
    assert "accuracy is 1.000" in outcome.out
    assert "Running the model" in outcome.err
    assert "Sampled 100 of 400" in outcome.err

    concepts = len(explainer.open_run("texts").concepts("POSITIVE", found_in="all"))
    expected = {"name": "texts", "model": str(planted.model.resolve()), "layer": 2, "classes": list(planted.classes)}
    assert cli("runs", "--json").json == [expected | {"texts": 100, "concepts": concepts}]
    assert "NEGATIVE, POSITIVE" in cli("runs").out
    assert cli("delete", "texts").status == 0
    assert cli("runs", "--json").json == []


def test_run_obeys_its_options(cli, planted, tmp_path):
    frame = tiny.corpus(40).replace({"NEGATIVE": "bad", "POSITIVE": "good"})
    frame.set_axis(["body", "verdict"], axis=1).to_csv(tmp_path / "own.csv", index=False)
    options = "--name mine --layer 1 --clusters positive=1,NEGATIVE=500 --max-texts all --seed 3 --device cpu --json"
    reading = "--text-column body --label-column verdict --label-map bad=NEGATIVE,good=positive --stop-words none"
    facts = cli("run", "--model", planted.model, "--data", tmp_path / "own.csv", *f"{options} {reading}".split()).json

    run = explainer.open_run("mine")
    assert (facts["layer"], facts["texts"], facts["accuracy"], run.results.settings.seed) == (1, 40, 1, 3)
    assert run.concepts("NEGATIVE").empty
    assert any("the" in words for words in run.concepts("POSITIVE")["words"])


def test_the_paper_preset_warns_of_the_last_layer(cli, planted):
    outcome = cli(
        "run", "--model", planted.model, "--data", planted.csv, "--max-texts", 60, "--preset", "paper", "--json"
    )
    assert outcome.json["layer"] == tiny.LAYERS
    assert "last layer" in outcome.err


def test_demo_runs_on_the_shipped_sentences_and_says_who_wrote_them(cli, planted, monkeypatch):
    monkeypatch.setattr("explainer.pipeline.demo.MODEL", planted.model)
    monkeypatch.setattr("explainer.concepts.discovery.MAX_WORDS", 300)
    outcome = cli("demo", "--json")
    assert outcome.json["name"] == "demo"
    assert outcome.json["texts"] >= 1200
    assert "model-written" in outcome.err


def test_app_hands_the_dashboard_to_streamlit(cli, monkeypatch):
    started = []
    monkeypatch.setattr("streamlit.web.cli.main", lambda arguments, **_: started.extend(arguments))
    assert cli("app", "--port", 8765, "--no-browser").status == 0
    assert started[0] == "run"
    assert Path(started[1]).is_file()
    assert {"--server.port=8765", "--server.headless=True"} <= set(started)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--all --threshold 1e-12", {"found_in": "all", "threshold": 1e-12}),
        ("--method paper --rank-by sensitivity", {"method": "paper", "rank_by": "sensitivity"}),
    ],
)
def test_concepts_prints_every_row_of_the_ranking_exactly(cli, run, flags, options):
    rows = cli("concepts", "tiny", "--class", "positive", "--json", *flags.split()).json
    keys = ["id", "name", "found_in", "size", "words", "tcav", "threshold", "sensitivity", "p_value"]
    assert [[row[key] for key in keys] for row in rows] == run.concepts("POSITIVE", **options)[keys].to_numpy().tolist()


def test_top_limits_the_rows_and_a_folder_serves_as_a_run(cli, finished):
    ids = finished.concepts("NEGATIVE")["id"][:3].tolist()
    arguments = ["concepts", finished.folder, "--class", "NEGATIVE", "--top", 3]
    assert [row["id"] for row in cli(*arguments, "--json").json] == ids
    assert re.findall(r"\bc\d+\b", cli(*arguments).out) == ids


@pytest.mark.parametrize("method", ["pattern", "paper"])
def test_a_table_of_scores_says_their_class_layer_texts_and_comparison(cli, run, method):
    printed = cli("concepts", "tiny", "--class", "positive", "--method", method).out
    texts = len(run.gradients("POSITIVE", method=method))
    for fact in ("towards POSITIVE", "layer 2 of 4", f"share of {texts} ", "999 random word sets"):
        assert fact in printed


def test_ablate_prints_each_condition(cli, run):
    rows = cli("ablate", "tiny", "--class", "positive", "--top", "1,3", "--json").json
    assert {"top", "condition", "texts", "words_removed", "before", "after", "low", "high"} <= set(rows[0])
    assert [(row["top"], row["condition"]) for row in rows] == [
        (n, c) for n in (1, 3) for c in ("top", "lowest", "random")
    ]
    assert all(row["low"] <= row["after"] - row["before"] <= row["high"] for row in rows)
    assert_frame_equal(pd.DataFrame(rows), run.ablate("POSITIVE", top=[1, 3]))

    printed = cli("ablate", "tiny", "--class", "positive", "--top", "1,3").out
    assert f"Recall on {rows[0]['texts']} held-out POSITIVE texts" in printed
    assert f"{rows[3]['after']:.3f}" in printed


def test_inject_prints_each_condition(cli, run):
    arguments = ["inject", "tiny", "--class", "negative", "--top", 2, "--words", "1,3", "--max-texts", 10]
    rows = cli(*arguments, "--json").json
    assert {"words", "condition", "texts", "before", "after", "low", "high"} <= set(rows[0])
    assert [(row["words"], row["condition"]) for row in rows] == [(n, c) for n in (1, 3) for c in ("top", "random")]
    assert_frame_equal(pd.DataFrame(rows), run.inject("NEGATIVE", top=2, words=[1, 3], max_texts=10))
    assert "Specificity on 10 held-out texts outside NEGATIVE" in cli(*arguments).out


def test_without_labels_recall_is_called_predictions_kept(cli, explain, planted):
    explain(planted.model, tiny.corpus(80)[["text"]], name="plain")
    assert "Predictions kept on" in cli("ablate", "plain", "--class", "positive", "--top", 1).out


def test_a_run_without_concepts_gets_a_plain_message(cli, planted, tmp_path):
    (tmp_path / "stops.csv").write_text("text,label\n" + "".join(f"the of{'!' * n},{n % 2}\n" for n in range(30)))
    outcome = cli("run", "--model", planted.model, "--data", tmp_path / "stops.csv")
    listed = cli("concepts", "stops", "--class", "positive", "--json")
    assert (outcome.status, listed.json) == (0, [])
    assert "No concepts were found" in outcome.err
    assert "--stop-words none" in listed.err


def test_tables_show_markup_as_typed_and_terminal_codes_harmlessly(capsys):
    output.print_table(["[red]text"], [[text] for text in [*MARKUP, "\x1b[2Jgone"]])
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert {"[red]text", *MARKUP, r"\x1b[2Jgone"} <= set(lines)


def test_a_class_named_like_markup_is_exact_in_tables_and_json(cli, explain):
    names = ["[/bold] :smile:", "=1+1 <s>😀"]
    pair = tiny.random_model(id2label=dict(enumerate(names)), label2id=None)
    explain(pair, tiny.corpus(80).assign(label=names * 40), name="odd")

    assert cli("runs", "--json").json[0]["classes"] == names
    assert ", ".join(names) in cli("runs").out
    for name in names:
        assert cli("concepts", "odd", "--class", name, "--json").json[0]["found_in"] == name
        rows = re.findall(r"\bc\d+\b.*", cli("concepts", "odd", "--class", name, "--all", "--top", 100).out)
        assert any(name in row for row in rows)


def test_a_damaged_or_unfinished_run_does_not_hide_the_others(cli, run, home):
    for name in ("damaged", "unfinished"):
        (home / "runs" / name).mkdir()
    (home / "runs" / "damaged" / "results.duckdb").write_bytes(b"not a database")
    listed = cli("runs", "--json")
    assert [facts["name"] for facts in listed.json] == ["tiny"]
    assert "seems damaged" in listed.err
    assert "not finished" in listed.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --layer 99", "from 1 to 4"),
        ("run --clusters many", "--clusters takes whole numbers"),
        ("run --clusters 0", "at least 1"),
        ("run --clusters GOOD=3", "no class 'GOOD'"),
        ("run --max-texts 0", "at least 1"),
        ("run --seed -1", "at least 0"),
        ("run --preset best", "'default', 'paper'"),
        ("run --text-column body", "'text', 'label'"),
        ("run --label-column text --text-column label", "--label-map"),
        ("run --label-map good", "pairs such as"),
        ("run --stop-words missing.txt", "missing.txt"),
        ("run --device abacus", "Give --device cpu"),
        ("run --name ../outside", "cannot be a run's name"),
        ("run --name tiny --layer 1", "explainer delete"),
        ("run --data missing.csv", "missing.csv"),
        ("concepts other --class positive", "Choose one of 'tiny'"),
        ("concepts tiny --class good", "'NEGATIVE', 'POSITIVE'"),
        ("concepts tiny --class positive --top 0", "at least 1"),
        ("concepts tiny --class positive --threshold nan", "must be a number"),
        ("concepts tiny --class positive --method svm", "'pattern', 'paper'"),
        ("ablate tiny --class positive --top 1,x", "'x' is not one"),
        ("ablate tiny --class positive --concepts nothing", "no concept 'nothing'"),
        ("ablate tiny --class positive --removal burn", "'delete', 'mask'"),
        ("inject tiny --class positive --top 0", "at least 1"),
        ("inject tiny --class positive --words -1", "at least 0"),
        ("inject tiny --class positive --max-texts 0", "at least 1"),
        ("delete other", "no run 'other'"),
        ("delete ..", "cannot be a run's name"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(cli, finished_home, planted, monkeypatch, command, message):
    monkeypatch.setenv("EXPLAINER_HOME", str(finished_home))
    name, *flags = command.split()
    failed = cli(name, *(["--model", planted.model, "--data", planted.csv] if name == "run" else []), *flags)

    assert (failed.status, failed.out) == (2, "")
    assert failed.err.count("Error: ") == 1
    assert message in failed.err.splitlines()[-1]
    assert [folder.name for folder in (finished_home / "runs").iterdir()] == ["tiny"]


@pytest.mark.parametrize("arguments", [["concepts", "missing", "--class", "x"], ["concepts"], ["dance"]])
def test_the_process_ends_with_status_2_and_no_traceback(arguments):
    ended = subprocess.run([sys.executable, "-m", "explainer", *arguments], capture_output=True, text=True)
    assert ended.returncode == 2
    assert "Error: " in ended.stderr
    assert "Traceback" not in ended.stderr
