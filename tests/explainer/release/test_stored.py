"""What users stored with a release opens, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pytest

import explainer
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


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_gives_all_its_answers_without_its_model_and_takes_more(version, home):
    folder = home / "runs" / "stored"
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), folder)
    run = explainer.open_run("stored")
    stored = json.loads((folder / "answers.json").read_text(encoding="utf-8"))
    assert_holds(answers(run), corrected(stored) if version == 1 else stored)

    run.remove_concept("mine")
    assert "mine" not in explainer.open_run(folder).concepts("POSITIVE", found_in="all")["name"].tolist()
