import os

import pytest

from explainer.jobs.uploads import prune_uploads, save_upload


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("reviews (1).csv", "reviews _1_.csv"),
        ("हिंदी.csv", "हिंदी.csv"),
        ("รีวิว.xlsx", "รีวิว.xlsx"),
        ("../../x.csv", "_.._x.csv"),
        ("-x.tsv", "_-x.tsv"),
        ("nul.csv", "_nul.csv"),
        ("𠮷" * 70 + ".csv", "_" + "𠮷" * 41 + ".csv"),
        ("..", "data"),
    ],
)
def test_an_upload_keeps_as_much_of_its_name_as_is_safe(home, name, kept):
    path = save_upload(name, b"text")
    assert (path.name, path.parents[1], path.read_bytes()) == (kept, home / "uploads", b"text")


def test_an_upload_is_kept_for_a_day_from_the_last_time_that_it_came():
    old, renewed = save_upload("a.csv", b"old"), save_upload("a.csv", b"renewed")
    for path in (old, renewed):
        os.utime(path.parent, (0, 0))
    save_upload("a.csv", b"renewed")
    prune_uploads()
    assert (old.exists(), renewed.exists()) == (False, True)
