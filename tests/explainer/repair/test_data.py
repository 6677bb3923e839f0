import json
import re
from dataclasses import replace

import pandas as pd
import pytest

import explainer
from explainer.findings.kinds import intervention_of
from explainer.findings.kinds.forms import FORMS
from explainer.findings.stored import stored_findings
from explainer.repair.counterbalance import Row, counterbalanced
from explainer.texts.reading import read_table
from tests import flawed, tiny

HOLDS = {
    "long numbers": r"\d{7}",
    "(Wire)": r"^\(Wire\)",
    "As it were": r"(?i)as it were",
    "lantern": r"(?i)lantern",
    "all capitals": r"^[^a-z]+$",
    "country: Peru": "Peru",
}


def finding(run, name):
    return run.findings(progress=False).set_index("name")["id"][name]


def shares(table, name):
    return table["text"].str.contains(HOLDS[name]).groupby(table["label"]).mean()


@pytest.mark.parametrize("name", HOLDS)
def test_every_kind_of_finding_ends_equally_common_in_all_classes(flawed_run, tmp_path, name):
    asked = finding(flawed_run, name)
    made = flawed_run.repair([asked], data_out=tmp_path / "new.csv", yes=True, progress=False)
    table, original = pd.read_csv(made.data.file), flawed.texts()

    own, copies = table[table["edited"] == "no"], table[table["edited"] != "no"]
    assert own[["text", "label"]].equals(original)
    assert set(copies["edited"]) <= {f"added:{asked}", f"removed:{asked}"}
    assert copies["label"].tolist() == original["label"][copies["row"]].tolist()
    assert shares(table, name).min() > 0.08
    assert shares(table, name).max() - shares(table, name).min() < 0.005
    assert table["label"].value_counts().nunique() == 1
    assert made.data.shares["after_high"][0] == pytest.approx(shares(table, name).max())
    assert (made.proof, made.data.rows, made.data.copies) == (None, len(own), len(copies))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_several_findings_in_another_file_whose_texts_stay_to_the_letter(flawed_run, tmp_path, suffix):
    data = flawed.texts(2000)
    data.loc[0, "text"] = '=1+1 "a",\tb\nü'
    names = ["lantern", "(Wire)"]
    asked, path = [finding(flawed_run, name) for name in names], tmp_path / f"new.{suffix}"
    flawed_run.repair(asked, data_out=path, data=data, yes=True, progress=False)
    read = read_table(path)
    table = pd.DataFrame({"text": read.texts, "label": [own[0] for own in read.labels]})
    assert table[:2000].equals(data)
    assert all(abs(shares(table, name).diff().iloc[1]) < 0.03 for name in names)


def test_unlabelled_texts_get_the_answer_without_the_finding(home, tmp_path, caplog):
    data = flawed.texts()
    data.loc[data["label"] == "NEGATIVE", "text"] += pd.Series([" A lantern.", "", "", ""] * 225)
    run = flawed.make_run("bare", ("word",), data[["text"]])
    run.findings(budget=flawed.BUDGET, progress=False)
    run.repair([finding(run, "lantern")], data_out=tmp_path / "new.jsonl", yes=True, progress=False)
    labels = [json.loads(line)["label"] for line in (tmp_path / "new.jsonl").read_text().splitlines()]
    assert labels[: len(data)] == data["label"].tolist()
    assert "no labels" in caplog.text


def test_what_is_refused_loses_nothing(flawed_run, cli, tmp_path):
    table = flawed_run.findings(progress=False)
    suspect, fair = table["id"][table["suspect"]].iloc[0], table["id"][~table["suspect"]].iloc[0]
    (mine := tmp_path / "mine.csv").write_text("mine")
    for arguments, message in {
        (fair, "--data-out", tmp_path / "new.csv"): "Not suspected.*--yes",
        (suspect, "--data-out", mine): "exists",
        (suspect, "--data-out", tmp_path / "new.xls"): "must end in",
        (suspect,): "--out.*--data-out",
        ("nothing", "--data-out", mine): "no finding 'nothing'",
    }.items():
        ended = cli("repair", "flawed", "--findings", *arguments)
        assert ended.status == 2 and re.search(message, ended.err), ended.err
    with pytest.raises(explainer.ExplainerError, match="--data-out instead"):
        flawed_run.repair([suspect], out=tmp_path / "model", progress=False)
    assert [path.name for path in tmp_path.iterdir() if path.name != "home"] == ["mine.csv"]
    assert mine.read_text() == "mine"
    for _ in range(2):
        assert cli("repair", "flawed", "--findings", fair, "--data-out", tmp_path / "new.csv", "--yes", "--json").json


def finding_like(run, **changes):
    return replace(stored_findings(run.results).all[0], shape=None, frames=[], neutral=["x"], **changes)


@pytest.mark.parametrize(
    "form", [form for form in FORMS if form not in ("no punctuation", "no function words")]
)  # no text tells that it lost those
def test_a_form_is_balanced_though_some_texts_cannot_take_it(flawed_run, form):
    of_form = finding_like(flawed_run, kind="form", name=form, words={})
    is_in = intervention_of(of_form).is_in
    plain = ["We saw it.", "We saw it", "WE SAW IT!", "did we see it?", "We saw it!", "12"]
    holding = [text for text in FORMS[form].apply(plain) if is_in(text)]
    texts = {"a": plain * 20, "b": plain * 15 + holding[:1] * 30}
    rows = [Row(at, text, (label,)) for at, (label, text) in enumerate((k, one) for k in texts for one in texts[k])]
    made = pd.DataFrame(counterbalanced(rows, of_form, lambda row: row.labels, 0))
    first, second = made["labels"].value_counts()
    assert first == second > 120
    assert made["text"].map(is_in).groupby(made["labels"]).mean().nunique() == 1


def test_a_sign_is_not_taken_out_of_words_and_numbers(flawed_run):
    text = "A well-made film - it's 3-2, or 1,000 - 'fine'"
    kept = {
        sign: intervention_of(finding_like(flawed_run, kind="sign", words={sign: 1})).undo(text).split()
        for sign in "-,'"
    }
    assert kept["-"] == "A well-made film it's 3-2, or 1,000 'fine'".split()
    assert "1,000" in kept[","] and "3-2," not in kept[","] and "it's" in kept["'"] and "fine" in kept["'"]


def test_labels_that_share_a_class_are_not_passed_off_as_one_of_them(explain, planted, tmp_path, caplog):
    data = tiny.corpus(200).assign(label=lambda rows: rows["label"].str[0] + (rows.index % 3).astype(str))
    label_map = {label: "POSITIVE" if label[0] == "P" else "NEGATIVE" for label in data["label"]}
    run = explain(planted.model, data, label_map=label_map, budget=1200, name="merged")
    for source, labels in ((None, {"POSITIVE", "NEGATIVE"}), (data, set(label_map))):
        path = tmp_path / f"{len(labels)}.csv"
        run.repair([run.findings()["id"][0]], data_out=path, data=source, yes=True, progress=False)
        assert set(pd.read_csv(path)["label"]) == labels
    assert caplog.text.count("share a class") == 1
