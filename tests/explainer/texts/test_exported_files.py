"""What labelling tools, surveys and Hugging Face write; and archives."""

import io
import json
import tarfile
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from explainer import ExplainerError
from explainer.core.heads import Head
from explainer.texts.labels import label_texts
from explainer.texts.reading import ReadOptions, read_table

ROWS = [
    ("The bread was warm and the staff were kind.", "good"),
    ("We waited an hour for a cold bowl of soup.", "bad"),
    ("A quiet room with a view of the garden.", "good"),
    ("The cable broke on the second day.", "bad"),
    ("It arrived early and works as promised.", "good"),
    ("Nobody answered the phone all week.", "bad"),
]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
CSV = FRAME.to_csv(index=False).encode()
CLASS_LABEL = {"_type": "ClassLabel", "names": ["bad", "good"]}


def json_lines(make):
    return "\n".join(json.dumps(make(text, label)) for text, label in ROWS)


def annotation(label, **more):
    return {"result": [{"from_name": "mood", "type": "choices", "value": {"choices": [label]}}], **more}


def tasks(annotations):
    made = ({"data": {"text": text}, "annotations": annotations(label), "total_annotations": 1} for text, label in ROWS)
    return json.dumps([{"id": number, **task} for number, task in enumerate(made)])


def zipped(**files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name.replace("_", "."), content)
    return file.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("export/all.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def described(labels, feature):
    about = json.dumps({"info": {"features": {"label": feature}}})
    return pa.table({"text": FRAME["text"], "label": labels}).replace_schema_metadata({"huggingface": about})


def arrow_stream():
    table = described([1, 0] * 3, CLASS_LABEL)
    with pa.ipc.new_stream(file := io.BytesIO(), table.schema) as stream:
        stream.write(table)
    return file.getvalue()


def parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def survey(*headers):
    rows = [[f"R_{number}", "2026-01-05", text, label] for number, (text, label) in enumerate(ROWS)]
    return pd.DataFrame([*headers, *rows]).to_csv(index=False, header=False)


def with_a_very_hidden_sheet():
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("lookup")):
        for row in [("text", "label"), *ROWS]:
            sheet.append(row)
    book["lookup"].sheet_state = "veryHidden"
    book.save(file := io.BytesIO())
    return file.getvalue()


QUALTRICS = [["ResponseId", "StartDate", "Q1", "Q2"], ["Response ID", "Start Date", "Tell us more", "Overall?"]]
EXPORTS = {
    "label_studio.json": tasks(lambda label: [annotation("skipped", was_cancelled=True), annotation(label)]),
    "ground_truth.json": tasks(lambda label: [annotation("other"), annotation(label, ground_truth=True)]),
    "choices.csv": FRAME.assign(label=[json.dumps({"choices": [label]}) for _, label in ROWS]).to_csv(index=False),
    "prodigy_options.jsonl": json_lines(lambda text, label: {"text": text, "accept": [label], "answer": "accept"}),
    "prodigy_rejected.jsonl": json_lines(lambda text, label: {"text": text, "label": label, "answer": "accept"})
    + '\n{"text": "It was not that at all.", "label": "good", "answer": "reject"}',
    "chat.jsonl": json_lines(
        lambda text, label: {
            "messages": [
                {"role": role, "content": said}
                for role, said in (("system", "Rate it."), ("user", text), ("assistant", label))
            ]
        }
    ),
    "sharegpt.jsonl": json_lines(
        lambda text, label: {"conversations": [{"from": "human", "value": text}, {"from": "gpt", "value": label}]}
    ),
    "spacy.jsonl": json_lines(
        lambda text, label: {"text": text, "cats": {name: float(name == label) for name in ("good", "bad")}}
    ),
    "spacy_pairs.json": json.dumps(
        [[text, {"cats": {"good": label == "good", "bad": label == "bad"}}] for text, label in ROWS]
    ),
    "qualtrics.csv": survey(*QUALTRICS, [json.dumps({"ImportId": name}) for name in QUALTRICS[0]]),
    "qualtrics_two_rows.csv": survey(*QUALTRICS),
    "surveymonkey.csv": survey(
        ["Respondent ID", "Collector ID", "Tell us more", "Overall?"], ["", "", "Open-Ended Response", "Response"]
    ),
    "table.zip": zipped(all_csv=CSV, README_md="About this export"),
    "table.tar.gz": tarred(CSV),
    "data.arrow": arrow_stream(),
    "lists.parquet": parquet(described([[1], [0]] * 3, {"_type": "List", "feature": CLASS_LABEL})),
    "overflow.parquet": parquet(
        pa.Table.from_pandas(FRAME).append_column("seen", pa.array([2**62] * 6, pa.timestamp("us")))
    ),
    "hidden.xlsx": with_a_very_hidden_sheet(),
}


def pairs(table):
    return [(row["text"], row["label"]) for row in table.describe(None)["preview"]]


def warned(table):
    return {note.kind: note.facts for note in table.warnings}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_reads_alike(read, name):
    assert pairs(read(EXPORTS[name], name)) == ROWS


def test_a_saved_dataset_and_folders_of_splits(tmp_path):
    (saved := tmp_path / "saved").mkdir()
    (saved / "data-0.arrow").write_bytes(arrow_stream())
    (saved / "dataset_info.json").write_text("{}")
    (saved / "state.json").write_text(json.dumps({"_data_files": [{"filename": "data-0.arrow"}]}))
    assert pairs(read_table(saved)) == ROWS

    for number, (text, label) in enumerate(ROWS):
        (folder := tmp_path / "splits" / ("train" if number < 4 else "test") / label).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(text)
    assert sorted(pairs(read_table(tmp_path / "splits", ReadOptions(sheet="all")))) == sorted(ROWS)
    assert sorted(pairs(read_table(tmp_path / "splits", ReadOptions(sheet="test")))) == sorted(ROWS[4:])


def test_with_one_question_throughout_prodigys_answers_are_the_classes(read):
    answers = {"good": "accept", "bad": "reject"}
    table = read(json_lines(lambda text, label: {"text": text, "label": "GOOD", "answer": answers[label]}), "a.jsonl")
    assert pairs(table) == [(text, answers[label]) for text, label in ROWS]
    assert warned(table) == {"accept_or_reject": {"label": "GOOD"}}


def test_several_labels_as_the_tools_write_them(read):
    for cells in (["a#b", "a", "b"], [json.dumps({"choices": ["a", "b"]}), "a", "b"]):
        table = read(FRAME.assign(id=range(6), label=cells * 2, Comments="").to_csv(index=False))
        assert table.labels[:3] == [("a", "b"), ("a",), ("b",)]
    assert read(FRAME.assign(label=["C#", "F#"] * 3).to_csv(index=False)).labels[0] == ("C#",)


def test_a_structure_is_never_a_text_or_a_class(read):
    spans = json_lines(lambda text, label: {"text": text, "label": [{"start": 0, "end": 3, "tag": label}]})
    with pytest.raises(ExplainerError, match="holds structures"):
        read(spans, "a.jsonl")
    table = read(FRAME.assign(label=['{"a": 1}', *FRAME["label"][1:]]).to_csv(index=False))
    assert (pairs(table), table.skipped) == (ROWS[1:], {"a structure in place of a text or label": 1})


def test_an_archive_counts_as_unpacked_and_two_tables_need_a_choice(read, monkeypatch):
    two = zipped(train_csv=CSV, test_csv=FRAME[:2].to_csv(index=False))
    with pytest.raises(ExplainerError, match=r"'test.csv', 'train.csv'.*--sheet"):
        read(two, "a.zip")
    assert pairs(read(two, "a.zip", sheet="test")) == ROWS[:2]
    monkeypatch.setattr("explainer.core.limits.MAX_BYTES", 100_000)
    for archive in (zipped(all_csv=CSV * 1000), tarred(CSV * 1000)):
        with pytest.raises(ExplainerError, match=r"unpacked.*limit"):
            read(archive, "a.bin")


def test_a_second_column_of_text_is_named_and_can_be_joined(cli, tmp_path):
    FRAME.assign(passage=FRAME["text"][::-1].tolist()).to_csv(path := tmp_path / "a.csv", index=False)
    assert "--pair-column" in cli("inspect", path).out
    for options in (["--text-column", "text,passage"], ["--text-column", "text", "--text-column", "passage"]):
        found = cli("inspect", path, *options, "--json").json
        assert (found["preview"][0]["text"], found["warnings"]) == (f"{ROWS[0][0]} {ROWS[-1][0]}", [])


def test_an_accent_far_into_a_legacy_file_is_read(read):
    content = ("text\n" + "We waited an hour for the soup\n" * 8000 + "The café’s crème brûlée\n").encode("cp1252")
    assert read(content).texts[-1] == "The café’s crème brûlée"


def test_a_hint_names_no_class_and_a_map_that_leaves_one_warns(read):
    table, head = read(FRAME.assign(label=[4, 0] * 3).to_csv(index=False)), Head("softmax", ("negative", "positive"))
    with pytest.raises(ExplainerError, match="--label-map 0=CLASS,4=CLASS"):
        label_texts(table, head, {})
    with pytest.raises(ExplainerError, match=r"leaves out '0'.*'negative', like '4'"):
        label_texts(table, head, {"4": "negative"})
    assert [note.kind for note in label_texts(table, head, {"0": "negative", "4": "negative"}).notes] == ["one_class"]
    assert not label_texts(table, head, {"4": "positive"}).notes
