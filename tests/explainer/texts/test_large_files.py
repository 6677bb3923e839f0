"""A large file is read as a small one is, whether or not it can stay on the disk."""

import csv
import io
import tarfile
from dataclasses import replace

import numpy as np
import pytest

from explainer.core.errors import ExplainerError
from explainer.texts.reading import ReadOptions, read_table
from explainer.texts.reading.large import Derived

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
        monkeypatch.setattr("explainer.texts.reading.large.LARGE_BYTES", 0)
        monkeypatch.setattr("explainer.texts.reading.large.START_BYTES", 2000)
        monkeypatch.setattr("explainer.texts.reading.scanning.BLOCK_BYTES", 500)
        large = read_table(path, options)
        assert (
            replace(large, texts=list(large.texts), rows=list(large.rows), ids=large.ids and list(large.ids)) == small
        )
        assert (large.texts[-1], large.texts[3:9]) == (small.texts[-1], small.texts[3:9])
        return large

    return read


@pytest.mark.parametrize(("seed", "separator", "header"), [(0, ",", True), (1, "\t", True), (2, ";", False)])
def test_a_file_that_a_program_wrote_stays_on_the_disk(both_ways, tmp_path, seed, separator, header):
    table = both_ways(b"\xef\xbb\xbf" * (seed == 1) + written(seed, separator, header), ReadOptions(id_column="1"))
    assert isinstance(table.texts, Derived)
    (tmp_path / "texts.csv").write_text("other")
    with pytest.raises(ExplainerError, match="has changed"):
        table.texts[0]


@pytest.mark.parametrize(
    "ending",
    [
        b"r1,soup, bread and tea,good\r\n",
        b'r1,"an open quote,good\r\nr2,and its end",bad\r\n',
        b'r1,"a \\"backslashed\\" quote",good\r\n',
        b"id,text,label\r\nr1,the second file,good\r\n",
        b'"id","text","label"\r\nr1,the second file,good\r\n',
        b'r1,"an open quote,odd\r\nr2,and its end",rare\r\n' + b"r3,more,good\r\n" * 99 + b"r4,a,odd\r\nr5,b,rare\r\n",
        b"r1,caf\xe9 au lait,good\r\n",
        b"r1,an old Mac,good\rr2,ends lines so,bad\r",
    ],
)
def test_a_fault_far_down_the_file_is_mended_as_ever(both_ways, ending):
    assert isinstance(both_ways(written(0) + ending).texts, list)


def test_blank_rows_do_not_hide_the_columns_of_a_file_without_a_header(both_ways):
    table = both_ways(b"".join(b'We saw film %d today,good\n,\n,\n"",""\n' % row for row in range(400)))
    assert (len(table.texts), table.skipped, type(table.texts)) == (400, {"blank row": 1200}, Derived)


def test_an_archive_is_not_judged_by_its_start(both_ways):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("texts.csv")
        member.size = len(written(0))
        archive.addfile(member, io.BytesIO(written(0)))
    assert both_ways(packed.getvalue()).form.startswith("the file 'texts.csv'")
