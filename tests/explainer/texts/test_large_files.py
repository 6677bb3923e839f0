"""A large file is read as a small one is, though its texts are parsed only when they are asked for."""

import csv
import io
import tarfile
from dataclasses import replace

import numpy as np
import pytest

from explainer.texts.reading import ReadOptions, read_table
from explainer.texts.reading.grid import Lazy

PIECES = ["We saw it", "soup, bread", 'a "fine" room', "two\nlines here", "café 😀", "it was", '{"a": 1}', "5' 3\""]


def written(seed, separator=",", header=True):
    rng, file = np.random.default_rng(seed), io.StringIO(newline="")
    rows = [
        [
            f"r{row}",
            " ".join(rng.choice(PIECES, rng.integers(0, 5))),
            rng.choice(["good", "bad", "Bad ", ""]) if row > 200 else "good",
        ]
        for row in range(400)
    ]
    rows[300:300] = [[], ["", "", ""]]
    csv.writer(file, delimiter=separator).writerows([["id", "text", "label"]] * header + rows)
    return file.getvalue().encode()


@pytest.fixture
def both_ways(tmp_path, monkeypatch):
    def read(content, options=None):
        (path := tmp_path / "texts.csv").write_bytes(content)
        small = read_table(path, options)
        monkeypatch.setattr("explainer.texts.reading.table._LISTED_CHARACTERS", 0)
        large = read_table(path, options)
        assert (
            replace(large, texts=list(large.texts), rows=list(large.rows), ids=large.ids and list(large.ids)) == small
        )
        assert (large.texts[-1], large.texts[3:9]) == (small.texts[-1], small.texts[3:9])
        return large

    return read


@pytest.mark.parametrize(("seed", "separator", "header"), [(0, ",", True), (1, "\t", True), (2, ";", False)])
def test_a_file_that_a_program_wrote_reads_as_the_csv_module_reads_it(both_ways, seed, separator, header):
    content = written(seed, separator, header)
    table = both_ways(b"\xef\xbb\xbf" + content if seed == 1 else content, ReadOptions(id_column="1"))
    records = dict(enumerate(csv.reader(io.StringIO(content.decode(), newline=""), delimiter=separator), 1))
    assert isinstance(table.texts, Lazy)
    assert [*zip(table.ids, table.texts, strict=True)] == [tuple(records[row][:2]) for row in table.rows]
    assert len(table.texts) + sum(table.skipped.values()) == 402


@pytest.mark.parametrize(
    ("ending", "texts"),
    [
        (b"r1,soup, bread and tea,good\r\n", ["soup, bread and tea"]),
        (b'r1,"an open quote,good\r\nr2,and its end",bad\r\n', ['"an open quote', 'and its end"']),
        (b'r1,"a \\"backslashed\\" quote",good\r\n', ['a "backslashed" quote']),
        (b'r1,"a \\"backslashed\\"\nline",good\r\n', ['a "backslashed"\nline']),
        (b"r0,the first,good\r\nid,text,label\r\nr1,the second,good\r\n", ["the first", "the second"]),
        (b'r0,the first,good\r\n"id","text","label"\r\nr1,the second,good\r\n', ["the first", "the second"]),
        (b'r1,"an open,odd\r\nr2,its end",rare\r\nr4,a,odd\r\nr5,b,rare\r\n', ['"an open', 'its end"', "a", "b"]),
        (b"r1,an old Mac,good\rr2,ends lines so,bad\r", ["an old Mac", "ends lines so"]),
    ],
)
def test_a_fault_far_down_the_file_is_mended(both_ways, ending, texts):
    more = b"".join(b"r%d,text %d of many more,good\r\n" % (row, row) for row in range(400, 5000))
    assert both_ways(written(0) + more + ending).texts[-len(texts) :] == texts


def test_blank_rows_do_not_hide_the_columns_of_a_file_without_a_header(both_ways):
    table = both_ways(b"".join(b'We saw film %d today,good\n,\n,\n"",""\n' % row for row in range(400)))
    assert (len(table.texts), table.skipped, type(table.texts)) == (400, {"blank row": 1200}, Lazy)


def test_an_archive_is_not_judged_by_its_start(both_ways):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("texts.csv")
        member.size = len(written(0))
        archive.addfile(member, io.BytesIO(written(0)))
    assert both_ways(packed.getvalue()).form.startswith("the file 'texts.csv'")
