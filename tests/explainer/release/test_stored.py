"""A run of the first release opens, whole, in every later one."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

import explainer
from explainer.display import overview
from store.schema import FORMAT_VERSION
from tests.explainer.release.stored import answers


def assert_holds(found, stored, where=""):
    """A later version may add keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value, f"{where}/{key}")
    elif isinstance(stored, list):
        for index, pair in enumerate(zip(found, stored, strict=True)):
            assert_holds(*pair, f"{where}/{index}")
    else:
        assert found == (pytest.approx(stored, rel=1e-4, abs=2e-3) if isinstance(stored, float) else stored), where


def corrected(stored):
    """The first release centred the interval of a change in a share on the plain change, and so covered too rarely."""
    shares = [*stored["ablate"], *stored["inject"], *(row for row in stored["erase"]["figures"] if not row["id"])]
    for row in shares:
        changes = {"": row["after"] - row["before"], "net_": row.get("net")}
        for kind, change in ((kind, change) for kind, change in changes.items() if change is not None):
            margin = max(row[f"{kind}high"] - change, change - row[f"{kind}low"])
            centre = change * row["texts"] / (row["texts"] + 2)
            row[f"{kind}low"], row[f"{kind}high"] = max(centre - margin, -1), min(centre + margin, 1)
    return stored


@pytest.fixture
def released(home):
    """The first release's answers. Its run is "stored"."""
    folder = home / "runs" / "stored"
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), folder)
    return corrected(json.loads((folder / "answers.json").read_text(encoding="utf-8")))


def test_every_format_before_the_current_one_has_an_archive():
    """The current format gets its archive when it is released."""
    archived = {int(path.stem.split("-")[1]) for path in Path(__file__).parent.glob("format-*.zip")}
    assert archived | {FORMAT_VERSION} == set(range(1, FORMAT_VERSION + 1))


def test_a_stored_run_gives_all_its_answers_from_a_read_only_folder(released, home, read_only):
    with read_only(home):
        assert_holds(answers(explainer.open_run("stored")), released)


def test_a_stored_run_gives_the_same_answers_after_a_write_has_upgraded_it(released):
    run = explainer.open_run("stored")
    for dismissed in (True, False):
        run.results.extras.set_dismissed(["f1"], dismissed)
    assert_holds(answers(run), released)

    run.remove_concept("mine")
    assert "mine" not in explainer.open_run("stored").concepts("POSITIVE", found_in="all")["name"].tolist()


def test_the_sentences_that_the_first_release_noted_are_still_told(released, home):
    sentence = "The labels {0, 1} were read as the classes' numbers."
    with duckdb.connect(home / "runs" / "stored" / "results.duckdb") as connection:
        patch = json.dumps({"remarks": [sentence]})
        connection.execute("UPDATE meta SET value = json_merge_patch(value, ?) WHERE key = 'data'", [patch])
    assert sentence in overview.notes(explainer.open_run("stored").results)
