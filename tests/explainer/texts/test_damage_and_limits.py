"""Archives and folders lose no text unsaid, and a small file cannot fill the memory."""

import io
import json
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from explainer import ExplainerError
from explainer.texts.reading import read_table

TEXTS = [f"The parcel number {number} came on time" for number in range(6)]


def tar(*links):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for number, text in enumerate(TEXTS):
            member = tarfile.TarInfo(f"{'ab'[number // 3]}/{number}.txt")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
        for name, kind, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    return file.getvalue()


@pytest.mark.parametrize("content", [tar()[:4096], tar()[:4200], tar()[:4096] + b"x" + tar()[4097:]], ids=len)
def test_a_tar_that_is_cut_or_damaged_at_a_header_is_refused(read, content):
    with pytest.raises(ExplainerError, match="cut off or damaged after 4 files"):
        read(content, "a.tar")


def test_in_a_tar_a_hard_link_is_followed_and_a_symbolic_one_is_refused(read):
    assert read(tar(("c/0.txt", tarfile.LNKTYPE, "a/0.txt")), "a.tar").texts == [*TEXTS, TEXTS[0]]
    with pytest.raises(ExplainerError, match="the link 'c'"):
        read(tar(("c", tarfile.SYMTYPE, "../elsewhere")), "a.tar")


def test_a_class_folder_may_be_a_link(tmp_path):
    for number, text in enumerate(TEXTS):
        (folder := tmp_path / ("data/a" if number < 3 else "elsewhere")).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(text)
    (tmp_path / "data/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/a/back").symlink_to(tmp_path / "data")
    table = read_table(tmp_path / "data")
    assert (table.texts, table.label_counts) == (TEXTS, {"a": 3, "b": 3})
    (tmp_path / "elsewhere").rename(tmp_path / "moved")
    with pytest.raises(ExplainerError, match="the link 'b'"):
        read_table(tmp_path / "data")


def test_a_far_cell_of_a_sheet_is_refused_by_its_place_unless_it_is_empty(read):
    def saved(value):
        book = openpyxl.Workbook()
        for text in ["text", *TEXTS]:
            book.active.append([text])
        book.active["XFD6000"].number_format, book.active["XFD6000"].value = "0.00", value
        book.save(file := io.BytesIO())
        return file.getvalue()

    assert read(saved(None), "a.xlsx").texts == TEXTS
    with pytest.raises(ExplainerError, match="row 6000 and column 16384"):
        read(saved("x"), "a.xlsx")


def test_a_far_cell_of_an_ods_sheet_is_refused_too(read):
    def saved(last_cell):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
        rows = "".join(f"<table:table-row>{cell(text)}</table:table-row>" for text in TEXTS)
        rows += '<table:table-row table:number-rows-repeated="5993"><table:table-cell/></table:table-row>'
        rows += '<table:table-row><table:table-cell table:number-columns-repeated="16383"/>'
        rows += f"{cell(last_cell) if last_cell else ''}</table:table-row>"
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
            archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
        return file.getvalue()

    assert read(saved(None), "a.ods").texts == TEXTS
    with pytest.raises(ExplainerError, match="row 6000 and column 16384"):
        read(saved("x"), "a.ods")


def test_nested_fields_of_parquet_become_columns(read):
    table = pa.Table.from_pylist([{"review": {"body": {"text": text}, "seen": None}} for text in TEXTS])
    pq.write_table(table, file := io.BytesIO(), row_group_size=4)
    table = read(file.getvalue(), "a.parquet")
    assert (table.columns, table.texts) == (["review.body.text", "review.seen"], TEXTS)


@pytest.mark.parametrize("nested", [False, True])
def test_parquet_is_measured_before_a_repeated_value_is_unpacked(read, nested):
    texts = pa.DictionaryArray.from_arrays([0] * 2000, ["a" * 1_000_000])
    table = pa.table({"text": pa.ListArray.from_arrays([0, 2000], texts) if nested else texts})
    pq.write_table(table, file := io.BytesIO(), compression="zstd", store_schema=False)
    with pytest.raises(ExplainerError, match=r"unpacked.*limit"):
        read(file.getvalue(), "a.parquet")


def test_keys_that_few_records_have_get_no_columns_and_lose_no_label(read):
    records = [{"text": f"some words {n}", "label": n % 2, f"key{n}": 1} for n in range(1000)]
    table = read("\n".join(map(json.dumps, records)), "a.jsonl")
    assert (table.columns, table.label_counts) == (["text", "label", "rare keys"], {"0": 500, "1": 500})
    records = [{"text": f"some words {n}", "cats": {f"class{n % 300}": 1}} for n in range(600)]
    assert read(json.dumps(records), "a.json").labels == [(f"class{n % 300}",) for n in range(600)]
