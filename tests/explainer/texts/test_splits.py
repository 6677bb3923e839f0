import json

import pandas as pd
import pyarrow as pa
import pytest

import explainer
from explainer import ExplainerError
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
def test_testing_takes_the_test_split_and_training_the_training_split(tmp_path, save):
    data = save(tmp_path)
    tested = read_table(data)
    assert (sorted(tested.texts), tested.skipped) == (TEXTS[8:], {"of another split than 'test'": 8})
    assert sorted(read_table(data, purpose="training").texts) == TEXTS[:6]
    assert read_table(data, purpose="inspecting").splits == {"train": 6, "dev": 2, "test": 2}
    assert sorted(read_table(data, ReadOptions(sheet="Dev"), "training").texts) == TEXTS[6:8]
    assert sorted(read_table(data, ReadOptions(sheet="all")).texts) == TEXTS
    with pytest.raises(ExplainerError, match="no split 'other'"):
        read_table(data, ReadOptions(sheet="other"))


def test_where_the_test_labels_are_withheld_the_validation_split_serves_and_never_the_training_split():
    withheld = FRAME.assign(label=[1, 0] * 4 + [-1, -1])
    assert read_table(withheld).texts == TEXTS[6:8]
    assert read_table(withheld, ReadOptions(sheet="test")).labels is None
    with pytest.raises(ExplainerError, match=r"none is a test split with labels.*--sheet"):
        read_table(withheld[withheld["split"] != "dev"])


def test_train_is_handed_the_training_split(tmp_path, monkeypatch):
    def refuse(base, table, *rest):
        raise ExplainerError("|".join(table.texts))

    monkeypatch.setattr("explainer.api.train_table", refuse)
    with pytest.raises(ExplainerError) as handed:
        explainer.train(base="unused", data=FRAME, out=tmp_path / "model", progress=False)
    assert str(handed.value).split("|") == TEXTS[:6]


def test_a_label_called_train_is_no_split():
    assert read_table(FRAME[["text"]].assign(topic=["train", "bus"] * 5)).label_counts == {"train": 5, "bus": 5}


def test_the_sheet_of_a_workbook_is_not_mistaken_for_a_split(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", sheet_name="Reviews", index=False)
    assert read_table(tmp_path / "a.xlsx", ReadOptions(sheet="Reviews")).texts == TEXTS[8:]
