import pandas as pd
import pytest

from explainer import ExplainerError
from explainer.labels import label_matrix
from explainer.reading import read_table

CLASSES = ("NEGATIVE", "POSITIVE", "NEUTRAL")


def test_a_csv_is_read_as_typed_with_a_spreadsheets_row_numbers(tmp_path):
    path = tmp_path / "texts.csv"
    path.write_bytes('\ufeffReview,Sentiment\nNA,yes\n\n"two\r\nlines, ""quoted""",no\n ,no\nlost,\n007,no\n'.encode())
    table = read_table(path)

    assert table.texts == ["NA", 'two\r\nlines, "quoted"', "007"]
    assert (table.rows, table.labels) == ([2, 4, 7], ["yes", "no", "no"])
    assert table.skipped == {"blank row": 1, "no text": 1, "no label": 1}


def test_a_frames_columns_can_be_named():
    frame = pd.DataFrame({"text": ["x", "y", "z"], "Body": ["good", None, "bad"], "stars": [1, 1, 0]})
    table = read_table(frame, text_column="body", label_column="stars")
    assert (table.rows, table.texts, table.labels) == ([0, 2], ["good", "bad"], ["1", "0"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row with a text"),
        ("text,label\n", "no row with a text"),
        ("a,b\n1,2\n", "--text-column"),
        ("text,label\ngood, really,1\n", "Row 2 has 3 fields"),
    ],
)
def test_an_unusable_file_says_why(tmp_path, content, message):
    (tmp_path / "texts.csv").write_text(content)
    with pytest.raises(ExplainerError, match=message):
        read_table(tmp_path / "texts.csv")


def test_labels_match_by_number_by_name_in_any_case_or_by_the_map():
    matrix = label_matrix(["2", "negative", "Good", "0"], CLASSES, {"good": "positive", "0": "NEUTRAL"})
    assert matrix.astype(int).tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_an_unknown_label_is_named():
    with pytest.raises(ExplainerError, match=r"'mixed'.*--label-map"):
        label_matrix(["0", "mixed"], CLASSES, {})
