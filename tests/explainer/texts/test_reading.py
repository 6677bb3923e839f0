import csv
import gzip
import io
import json
import zipfile
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explainer import ExplainerError
from explainer.texts.reading import ReadOptions, read_table

ROWS = [
    ("The soup was cold, and the waiter was rude.", "negative"),
    ("A lovely café; we’ll be back!", "positive"),
    ('They call it "fresh" but it is not.', "negative"),
    ("NA", "negative"),
    ("007", "positive"),
    ("Crème brûlée to die for", "positive"),
    ("Slow, loud and 12,50 € for a tea", "negative"),
    ("Best noodles in town", "positive"),
]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
CSV = FRAME.to_csv(index=False, lineterminator="\n")
BODY = CSV.partition("\n")[2]


def lines(pattern):
    return "".join(pattern.format(text=text, label=label, n=n) + "\n" for n, (text, label) in enumerate(ROWS))


def workbook(*sheets, **options):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for number, sheet in enumerate(sheets):
            sheet.to_excel(writer, sheet_name=f"Sheet{number}", index=False, **options)
    return file.getvalue()


FILES = {
    "clean.csv": CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "title.csv": "\ufeffCustomer comments, March\n\n" + CSV.replace("\nNA", "\n\n,\nNA"),
    "title_of_a_known_name.csv": "Reviews\n" + CSV,
    "title_and_no_header.csv": "What our guests said\n\n" + BODY,
    "comments.csv": "# exported on Monday\n# by the shop\n" + CSV,
    "german.csv": FRAME.set_axis(["Text", "Klasse"], axis=1).to_csv(index=False, sep=";").encode("cp1252"),
    "excel_hint.csv": "sep=|\n" + FRAME.to_csv(index=False, sep="|"),
    "utf16.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf16_unmarked.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16-le"),
    "utf32.csv": CSV.encode("utf-32"),
    "all_quoted.csv": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "backslashes.csv": CSV.replace('""', '\\"'),
    "padded.csv": "label, text\n"
    + "".join(f'{label}, "{text.replace(chr(34), 2 * chr(34))}"\n' for text, label in ROWS),
    "padded_unless_quoted.csv": FRAME[["label", "text"]]
    .to_csv(index=False)
    .replace(",", ", ", 1)
    .replace("ive,", "ive, ")
    .replace('ive, "', 'ive,"'),
    "colour_codes_in_a_title.csv": "\x1b[32mComments\x1b[0m\n" + CSV,
    "unquoted.csv": "text,label\n" + lines("{text},{label}"),
    "unquoted_label_first.txt": lines("{label},{text}"),
    "trailing_commas.csv": CSV.replace("\n", ",,\n"),
    "index.csv": FRAME[["label", "text"]].to_csv(),
    "index_no_header.csv": FRAME.to_csv(header=False),
    "r_row_names.tsv": "text\tlabel\n" + lines("{n}\t{text}\t{label}"),
    "titles_with_known_names.csv": "Topic:,Hotels\nExported:,2024-01-01\n" + CSV,
    "excel_title.csv": "Reviews,\nAnswer,Mood\n" + BODY,
    "stray_note.csv": CSV.replace("007,positive", "007,positive,check this"),
    "stray_note_label_first.csv": FRAME[["label", "text"]].to_csv(index=False).replace('not."', 'not.",check this'),
    "overflow_columns.csv": "v1,v2,,,\n"
    + FRAME[["label", "text"]]
    .assign(a=["and some more words"] + [""] * 7, b="", c="")
    .to_csv(index=False, header=False),
    "dates.csv": FRAME.assign(date=[f"Mon Apr 06 22:19:4{n} PDT 2009" for n in range(8)]).to_csv(
        index=False, header=False
    ),
    "other_columns.csv": FRAME.set_axis(["text", "Class Index"], axis=1)
    .assign(lang="en", split=["a", "b"] * 4)
    .to_csv(index=False),
    "at_signs.txt": lines("{text}@{label}"),
    "wrapped_lists.json": json.dumps(
        {"v": 1, "texts": list(FRAME["text"]), "labels": list(FRAME["label"]), "names": ["a"]}
    ),
    "numbered_header.csv": "0,1\n" + BODY,
    "odd_names.csv": "What they said,Verdict\n" + BODY,
    "many_columns.csv": FRAME.assign(review_id=range(8), predicted_label="negative", shop="a").to_csv(index=False),
    "spellings.csv": CSV.replace("NA,negative", "NA, NEGATIVE").replace("007,positive", "007,Positive "),
    "joined_files.csv": CSV.replace("\n007", "\ntext,label\n007"),
    "no_header.csv": BODY,
    "no_header.tsv": lines("{text}\t{label}"),
    "misnamed.xlsx": CSV,
    "fasttext.txt": lines("__label__{label} {text}"),
    "fasttext_last.txt": lines("{text} __label__{label}"),
    "records.jsonl": FRAME.to_json(orient="records", lines=True),
    "pasted.jsonl": "```json\n" + FRAME.to_json(orient="records", lines=True).replace("}\n", "},\n") + "```\n",
    "nested.json": json.dumps({"v": 1, "data": [{"review": {"text": text}, "label": label} for text, label in ROWS]}),
    "lists.json": json.dumps(FRAME.to_dict("list"), indent=2),
    **{
        f"{orient}.json": FRAME.to_json(orient=orient)
        for orient in ("records", "columns", "index", "split", "values", "table")
    },
    "table.parquet": FRAME.to_parquet(),
    "book.xlsx": workbook(pd.DataFrame(), FRAME, startrow=2, startcol=1),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
}


def pairs(table):
    return [(text, *labels) for text, labels in zip(table.texts, table.labels, strict=True)]


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_reads_alike(read, name):
    assert pairs(read(FILES[name], name)) == ROWS


def test_a_folder_per_class(tmp_path):
    for number, (text, label) in enumerate(ROWS):
        (tmp_path / "train" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "train" / label / f"{number}.txt").write_text(text + "\n", encoding="utf-8")
    (tmp_path / "train" / "README").write_text("About this set")
    (tmp_path / "train" / "negative" / ".DS_Store").write_bytes(b"\0\1")
    table = read_table(tmp_path / "train", ReadOptions(id_column="file"))
    assert sorted(pairs(table)) == sorted(ROWS)
    assert (table.ids[0], table.skipped) == ("negative/0.txt", {"file outside the class folders": 1})
    assert sorted(pairs(read_table(tmp_path))) == sorted(ROWS)
    (tmp_path / "train").rename(tmp_path / "mine")
    with pytest.raises(ExplainerError, match=r"deeper.* its folders: 'mine'"):
        read_table(tmp_path)


def test_data_in_memory():
    texts = [text for text, _ in ROWS]
    assert (read_table(texts).texts, read_table(texts).labels, read_table(texts).rows) == (texts, None, list(range(8)))
    assert pairs(read_table(FRAME)) == pairs(read_table(ROWS)) == ROWS
    gaps = read_table(
        pd.DataFrame({"text": ["good \ud83d", "bad", None, "so so"], "label": [1, 0, 1, None]}, dtype=object)
    )
    assert (pairs(gaps), gaps.skipped) == ([("good \ufffd", "1"), ("bad", "0")], {"no text": 1, "no label": 1})

    features = {"text": object(), "label": SimpleNamespace(names=["neg", "pos"])}
    dataset = SimpleNamespace(features=features, to_pandas=lambda: FRAME[:3].assign(label=[0, 1, -1]))
    assert (read_table(dataset).labels, read_table(dataset).label_names) == ([("0",), ("1",)], {"0": "neg", "1": "pos"})
    with pytest.raises(ExplainerError, match=r"data\['train'\]"):
        read_table({"train": dataset, "test": dataset})


def test_rows_are_numbered_as_in_a_spreadsheet_and_every_skipped_one_is_counted(read):
    table = read('\ufeffReview,Sentiment\nNA,yes\n\n"two\r\nlines, ""quoted""",no\n ,no\nlost,\n007,no\nx,y,z\n')
    assert (table.rows, table.texts) == ([2, 4, 7], ["NA", 'two\r\nlines, "quoted"', "007"])
    assert table.skipped == {"blank row": 1, "no text": 1, "no label": 1, "more cells than the header": 1}
    assert read('{"text": "a b c"}\n{"text": "cut sho\n{"text": "d e f"}\n', "a.jsonl").skipped == {"not valid JSON": 1}


def test_stray_quotes_and_unicode_line_breaks_swallow_no_rows(read):
    texts = ['"It opens and never closes', "An ordinary\x85line", 'It closes here"', '"A whole quote"', 'A 5" screen']
    texts += [f"Plain sentence {number}\u2028here" for number in range(6)]
    assert read("".join(f"{text}\t{number % 2}\n" for number, text in enumerate(texts)), "a.txt").texts == texts


def test_sentences_on_their_own_stay_whole(read):
    texts = ["Well, that was fun", '"Never again"', "Cold, wet and dull", "Fine; not more", "Yes, I would go back"]
    assert (read("\n".join(texts), "a.txt").texts, read("\n".join(texts), "a.txt").labels) == (texts, None)
    assert read(FRAME[["text"]].to_csv(index=False)).texts == FRAME["text"].tolist()
    assert read("text\n" + lines("{text}")).texts == FRAME["text"].tolist()


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("gb18030", ["这部电影非常好看，我很喜欢", "服务太差了，再也不来了", "质量不错，价格也很合理"]),
        ("cp1252", ["Das Essen war schön heiß", "Für den Preis völlig in Ordnung", "Größer als erwartet"]),
        ("cp1251", ["Очень хороший фильм, всем советую", "Ужасное обслуживание и долго", "Цена вполне нормальная"]),
    ],
)
def test_legacy_encodings(read, encoding, texts):
    assert read("".join(f"{text}\t1\n" for text in texts).encode(encoding), "a.tsv").texts == texts


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.text("ab ,;\t|\"'\\\n\x85é", min_size=1, max_size=12).filter(str.strip), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    rows = [(text, ("pos", "neg")[number % 2]) for number, text in enumerate(texts)]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("text", "label"), *rows])
    assert pairs(read_table(path)) == rows


def test_what_is_no_label(read):
    assert read(FRAME.assign(label="en").set_axis(["text", "lang"], axis=1).to_csv(index=False)).labels is None
    assert read(FRAME.assign(label=-1).to_csv(index=False)).labels is None
    assert read(CSV.replace("007,positive", "007,#N/A")).skipped == {"no label": 1}
    assert read(lines("{n}. {text}"), "list.txt").labels is None


def test_several_labels_in_a_cell(read):
    cells = ["1,2", "1", "2", "['joy', 'fear']", "[]", "Food, drink", "1", "2"]
    expected = [("1", "2"), ("1",), ("2",), ("joy", "fear"), (), ("Food, drink",), ("1",), ("2",)]
    assert read(FRAME.assign(label=cells).to_csv(index=False)).labels == expected


def test_no_flag_is_lost_for_its_name(read):
    flags = FRAME[["text"]].assign(toxic=[1, 0] * 4, off_topic=0, no_reply=1, predicted=1)
    assert read(flags.to_csv(index=False)).label_columns == ["toxic", "off_topic", "no_reply"]


def test_columns_of_0_and_1_are_labels(read):
    flags = pd.DataFrame({"id": range(8), "comment_text": FRAME["text"], "toxic": [1, 0] * 4, "threat": [1] + [0] * 7})
    table = read(flags.to_csv(index=False))
    assert table.labels[:3] == [("toxic", "threat"), (), ("toxic",)]
    assert table.describe(0)["labels"] == {"toxic": 4, "threat": 1}


@pytest.mark.parametrize(
    ("content", "message", "cure"),
    [
        (
            FRAME.set_axis(["review", "label"], axis=1).assign(comment=FRAME["text"] + " too"),
            "'review', 'comment'.*--text-column",
            {"text_column": "review"},
        ),
        (
            FRAME.assign(sentiment=["negative"] * 4 + ["positive"] * 4),
            "'label', 'sentiment'.*--label-column",
            {"label_column": "2"},
        ),
        (
            FRAME.set_axis(["text", "mood"], axis=1).assign(shop=["a", "b"] * 4),
            "'mood', 'shop'.*--label-column",
            {"label_column": "MOOD"},
        ),
        (workbook(FRAME[:4], FRAME), "'Sheet0', 'Sheet1'.*--sheet", {"sheet": "sheet1"}),
    ],
)
def test_two_plausible_readings_are_named_with_the_option_that_settles_it(read, content, message, cure):
    content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    with pytest.raises(ExplainerError, match=message):
        read(content)
    assert pairs(read(content, **cure)) == ROWS


def test_options_override_what_is_found(read):
    assert read(CSV, label_column="none").labels is None
    assert read(CSV, header=False).texts[0] == "text"
    assert read(lines("{text}~{label}"), separator="~").texts == FRAME["text"].tolist()
    assert read("text\ncafé noir\n".encode("mac-roman"), encoding="mac-roman").texts == ["café noir"]


def archive(size):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("xl/sharedStrings.xml", " " * size)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row with a text"),
        ("text,label\n" + ",negative\n" * 6, "None of the columns"),
        ("text,label\n", "no row with a text"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not a text file"),
        (archive(10), "as a spreadsheet"),
        (gzip.compress(CSV.encode())[:-20], "whole"),
        (b"PAR1 broken PAR1", "Parquet"),
        ('[{"text": "a"},\n{"text": ]', "line 2"),
        ('{"text": ' + "[" * 150 + "]" * 150 + "}", "100 levels"),
        ("[" * 100_000, "100 levels"),
        ("text\n" + "a" * 1_000_001, "row 2.*1,000,000 characters"),
        ("text,label\n" + "".join(f"some more words,l{n}\n" for n in range(1001)), "1,000 classes"),
        (b"a" * 2_000_001, "limit"),
        (gzip.compress(b"a" * 2_000_001), "unpacked.*limit"),
        (archive(2_000_001), "unpacked.*limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "file",
)
def test_an_unusable_file_says_why(read, monkeypatch, content, message):
    monkeypatch.setattr("explainer.core.limits.MAX_BYTES", 2_000_000)
    with pytest.raises(ExplainerError, match=message):
        read(content)


def test_inspect_prints_how_a_file_is_read(cli, tmp_path):
    (tmp_path / "a.csv").write_text(FILES["title.csv"], encoding="utf-8")
    found = cli("inspect", tmp_path / "a.csv", "--json").json
    assert (found["rows"], found["text_column"], found["label_column"]) == (8, "text", "label")
    assert (found["labels"], found["skipped"]) == (
        {"negative": 4, "positive": 4},
        {"blank row": 3, "title above the table": 1},
    )
    assert [(row["text"], row["label"]) for row in found["preview"]] == ROWS
    assert "Crème" not in cli("inspect", tmp_path / "a.csv", "--limit", 2).out
    assert cli("inspect", tmp_path / "missing.csv").status == 2
