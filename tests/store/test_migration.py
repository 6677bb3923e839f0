import json
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pytest
from scipy import stats

from explainer.findings.kinds import intervention_of
from explainer.findings.stored import FINDINGS
from store import schema
from store.database import attached
from store.errors import ExplainerError
from store.extras import ExtrasFile
from store.measures import Measure
from store.migration import upgraded_meta

TEXTS = 10
EXPERIMENT, ERASURE = (Measure(name, dict) for name in ("experiment", "erasure"))
KILLED_WRITER = """
import os, sys
from pathlib import Path
from store.extras import ExtrasFile

with ExtrasFile(Path(sys.argv[1]))._transaction():
    os._exit(9)
"""


def share_row(losses, *, centred):
    """Bonett and Price's interval, if so many of the texts are lost. The first release centred it on the change."""
    change, centre = -losses / TEXTS, -losses / (TEXTS + 2)
    margin = stats.norm.ppf(0.975) * np.sqrt(((losses + 2) / (TEXTS + 2) - centre**2) / (TEXTS + 2))
    middle = centre if centred else change
    interval = {"low": max(middle - margin, -1), "high": middle + margin}
    net = {"net": change} | {f"net_{end}": value for end, value in interval.items()}
    return {"id": None, "texts": TEXTS, "before": 1.0, "after": 1 + change, **interval, **net}


def without_net(row):
    return {key: value for key, value in row.items() if not key.startswith("net")}


EFFECT_ROW = {"id": "c1", "texts": TEXTS, "before": 3.0, "after": 0.5, "low": -2.9, "high": -2.1}
FORMAT_1_MEASURES = {
    "experiment z": {"rows": [share_row(losses, centred=False) for losses in (0, 3, 10)]},
    "experiment a": {"rows": [share_row(4, centred=True)], "centred": True},
    "erasure z": {"figures": [EFFECT_ROW, without_net(share_row(3, centred=False))]},
    "erasure a": {"figures": [without_net(share_row(4, centred=True))], "flips": [{"id": "c1"}], "centred": True},
}


@pytest.fixture
def extras(tmp_path):
    """A file of the first release, to which the second has added measures."""
    with attached(tmp_path / "extras.duckdb", write=True) as connection:
        connection.execute(f"{schema.EXTRAS} DROP TABLE dismissals; INSERT INTO meta VALUES ('format_version', '1')")
        rows = [(name, json.dumps(value)) for name, value in FORMAT_1_MEASURES.items()]
        connection.executemany("INSERT INTO measures VALUES (?, -1, ?)", rows)
    return ExtrasFile(tmp_path)


def version_of(extras):
    with duckdb.connect(extras.path, read_only=True) as connection:
        return int(connection.sql("SELECT value FROM meta WHERE key = 'format_version'").fetchall()[0][0])


def assert_upgraded_once(extras):
    def row(losses):
        return pytest.approx(share_row(losses, centred=True))

    def accuracy(losses):
        return pytest.approx(without_net(share_row(losses, centred=True)))

    assert extras.read_all(EXPERIMENT) == [{"rows": [row(0), row(3), row(10)]}, {"rows": [row(4)]}]
    assert extras.read_all(ERASURE) == [
        {"figures": [EFFECT_ROW, accuracy(3)], "flips": []},
        {"figures": [accuracy(4)], "flips": [{"id": "c1"}]},
    ]


def test_reading_gives_todays_form_and_leaves_the_file_as_it_is(extras):
    before = extras.path.read_bytes()
    assert_upgraded_once(extras)
    assert extras.dismissed() == set()
    assert extras.path.read_bytes() == before


def test_the_first_write_upgrades_the_file_and_later_ones_leave_its_measures_alone(extras):
    for finding_id in ("f1", "f2"):
        extras.set_dismissed([finding_id], True)
        assert version_of(extras) == schema.FORMAT_VERSION
        assert_upgraded_once(extras)
    assert extras.dismissed() == {"f1", "f2"}


def test_an_upgraded_file_has_the_tables_of_a_new_one(extras, tmp_path):
    def columns(file):
        file.annotate("c1", None, "a note")
        with duckdb.connect(file.path, read_only=True) as connection:
            return connection.sql("SELECT name, column_names, column_types FROM (SHOW ALL TABLES)").fetchall()

    (tmp_path / "new").mkdir()
    assert columns(extras) == columns(ExtrasFile(tmp_path / "new"))


def test_a_write_that_fails_takes_the_upgrade_back(extras):
    with pytest.raises(ExplainerError, match="Cannot write"):
        extras.set_points({"no such column": [1]}, {})
    assert version_of(extras) == 1
    assert_upgraded_once(extras)


def test_a_writer_that_is_killed_after_upgrading_loses_nothing(extras):
    command = [sys.executable, "-c", KILLED_WRITER, extras.path.parent]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], timeout=120).returncode == 9
    assert version_of(extras) == 1
    assert_upgraded_once(extras)
    extras.annotate("c1", None, "a note")
    assert_upgraded_once(extras)


def test_old_metadata_gains_todays_keys_and_keeps_its_values():
    note = {"kind": "sampled", "facts": {}}
    data = {"rows": 3, "label_map": {"a": "b"}, "notes": [note], "remarks": ["A sentence."]}
    assert upgraded_meta({"key": "k", "probes": {"stop_words": []}, "model": {"layers": 4}, "data": data}) == {
        "key": "k",
        "diagnostics": {"stop_words": []},
        "model": {"layers": 4, "task": {}},
        "data": {
            "rows": 3,
            "label_map": {"a": "b"},
            "reading": {},
            "notes": [note, {"kind": "sentence", "facts": {"text": "A sentence."}}],
        },
    }


def test_an_identity_of_format_1_keeps_its_sentence_its_control_and_its_figures(extras):
    example = {
        "row": None,
        "before": "I am a child.",
        "after": "I am retired.",
        "probability_before": 0,
        "probability_after": 1,
    }
    old = {"id": "f1", "class_id": 0, "kind": "identity", "name": "age: retired", "words": {"retired": 1}, "tested": 32}
    old |= {"flipped": 0.5, "flipped_low": 0.3, "flipped_high": 0.7, "random_flipped": 0.1, "net_low": 0.2}
    old |= {"effect": 2, "low": 1, "high": 3, "verdict": "confirmed", "examples": [], "alone": example}
    old |= {
        "sentences": ["I am a child.", "I am retired."],
        "control_sentence": "I am an adult.",
        "reasons": [{"kind": "identity"}],
    }
    stored = {
        "all": [old],
        "budget": 9,
        "calls": 9,
        "candidates": 1,
        "screened": 1,
        "measured": 1,
        "neutral": ["the"],
        "notes": [],
    }
    with attached(extras.path, write=True) as connection:
        connection.execute("INSERT INTO measures VALUES ('findings', -1, ?)", [json.dumps(stored)])
    (finding,) = extras.read(FINDINGS).suspects
    intervention = intervention_of(finding)
    assert (intervention.edit.framed, intervention.control.framed) == (["I am retired."], ["I am an adult."])
    assert (finding.worst.flipped, finding.worst.texts, finding.severity) == (0.5, 32, "medium")
    assert finding.examples[0].after == "I am retired."
