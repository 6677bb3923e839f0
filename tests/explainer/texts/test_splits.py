import json

import pandas as pd
import pyarrow as pa
import pytest

import explainer
from explainer import ExplainerError
from explainer.display.overview import accuracy_name
from explainer.evaluation.accuracy import accuracy, confusion, recall
from explainer.repair.data import _source
from explainer.texts.reading import ReadOptions, read_table

FRAME = pd.DataFrame(
    {
        "text": [f"The parcel number {number} came on time" for number in range(10)],
        "label": ["good", "bad"] * 5,
        "split": ["train"] * 6 + ["dev"] * 2 + ["test"] * 2,
    }
)
TEXTS = FRAME["text"].tolist()


def as_table(folder):
    FRAME.rename(columns={"split": "part"}).to_csv(folder / "a.csv", index=False)
    return folder / "a.csv"


def as_folders(folder):
    for number, (text, label, split) in enumerate(FRAME.to_numpy()):
        (folder / split / label).mkdir(parents=True, exist_ok=True)
        (folder / split / label / f"{number}.txt").write_text(text)
    return folder


def as_dataset(folder):
    for split, rows in FRAME.groupby("split"):
        (folder / split).mkdir()
        table = pa.Table.from_pandas(rows[["text", "label"]], preserve_index=False)
        with pa.ipc.new_stream(folder / split / "data.arrow", table.schema) as stream:
            stream.write(table)
        (folder / split / "dataset_info.json").write_text("{}")
        (folder / split / "state.json").write_text(json.dumps({"_data_files": [{"filename": "data.arrow"}]}))
    return folder


@pytest.mark.parametrize("save", [as_table, as_folders, as_dataset, lambda folder: FRAME])
def test_a_run_takes_all_the_splits_and_training_the_training_split(tmp_path, save):
    data = save(tmp_path)
    table = read_table(data)
    text_in = dict(zip(table.rows, table.texts, strict=True))
    by_split = {split: sorted(text_in[row] for row in rows) for split, rows in table.splits.items()}
    assert (by_split, table.skipped) == ({"train": TEXTS[:6], "dev": TEXTS[6:8], "test": TEXTS[8:]}, {})
    assert sorted(read_table(data, purpose="training").texts) == TEXTS[:6]
    assert sorted(read_table(data, ReadOptions(sheet="Dev"), "training").texts) == TEXTS[6:8]
    assert sorted(read_table(data, ReadOptions(sheet="all")).texts) == TEXTS
    with pytest.raises(ExplainerError, match="no split 'other'"):
        read_table(data, ReadOptions(sheet="other"))


def test_the_splits_of_a_dataset_are_joined_in_the_order_that_the_keys_of_stored_runs_hold(tmp_path):
    assert read_table(as_dataset(tmp_path)).texts == TEXTS


def test_a_split_whose_labels_are_withheld_is_skipped():
    withheld = FRAME.assign(label=[1, 0] * 4 + [-1, -1])
    table = read_table(withheld)
    assert (table.texts, table.skipped, list(table.splits)) == (TEXTS[:8], {"no label": 2}, ["train", "dev"])
    assert read_table(withheld, ReadOptions(sheet="test")).labels is None


def test_without_a_test_or_validation_split_a_note_says_that_the_splits_are_joined():
    (note,) = read_table(FRAME.assign(split=["train"] * 6 + ["extra"] * 4)).warnings
    assert (note.kind, note.facts) == ("splits_joined", {"splits": ["train", "extra"]})


def by_keyword(texts):
    return [{"bad": 0.1, "good": 0.9} if "fine" in text else {"bad": 0.9, "good": 0.1} for text in texts]


@pytest.mark.parametrize(
    ("test_labels", "name", "expected", "recalls"),
    [
        (["good", "bad", "good", "good"], "accuracy on the test split", 3 / 4, [1, 2 / 3]),
        ([""] * 4, "accuracy on the validation split", 1 / 2, [1 / 2, 1 / 2]),
    ],
)
def test_a_run_holds_every_split_and_its_accuracy_is_of_one(test_labels, name, expected, recalls):
    texts = [f"The parcel number {number} was {'late' if number % 2 else 'fine'}" for number in range(28)]
    labels = ["good", "bad"] * 10 + ["good", "bad", "bad", "good"] + test_labels
    data = pd.DataFrame({"text": texts, "label": labels, "split": ["train"] * 20 + ["dev"] * 4 + ["test"] * 4})
    results = explainer.explain(by_keyword, data, budget=0, progress=False).results
    assert len(results.texts) == sum(map(bool, labels))
    assert (accuracy_name(results), accuracy(results)) == (name, expected)
    assert [recall(results, class_id) for class_id in (0, 1)] == pytest.approx(recalls)
    assert confusion(results).to_numpy().sum() == 4
    assert _source(results, None, print)[1] == texts[:20]  # what `repair --data-out` starts from


def test_train_is_handed_the_training_split(tmp_path, monkeypatch):
    def refuse(base, table, *rest):
        raise ExplainerError("|".join(table.texts))

    monkeypatch.setattr("explainer.training.trainer.train_table", refuse)
    with pytest.raises(ExplainerError) as handed:
        explainer.train(base="unused", data=FRAME, out=tmp_path / "model", progress=False)
    assert str(handed.value).split("|") == TEXTS[:6]


def test_a_label_called_train_is_no_split():
    assert read_table(FRAME[["text"]].assign(topic=["train", "bus"] * 5)).label_counts == {"train": 5, "bus": 5}


def test_the_sheet_of_a_workbook_is_not_mistaken_for_a_split(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", sheet_name="Reviews", index=False)
    assert read_table(tmp_path / "a.xlsx", ReadOptions(sheet="Reviews")).texts == TEXTS
