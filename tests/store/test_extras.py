import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from store.errors import ExplainerError
from store.extras import ExtrasFile
from store.vectors import to_lists

BATCH, BATCHES = 4, 5
WRITER = """
import sys
from pathlib import Path
from tests.store.test_extras import write_batches

write_batches(Path(sys.argv[1]), sys.argv[2])
"""


def add(extras, arm, text_ids, value=0.0):
    count = len(text_ids)
    trials = {"arm_id": [arm] * count, "text_id": text_ids, "draw": [0] * count, "edit": ["{}"] * count}
    extras.add_trials({arm: "{}"}, {**trials, "log_odds": to_lists(np.full((count, 2), value))})


def stored(extras, arm):
    return [(text_id, log_odds[0]) for _, text_id, _, log_odds in extras.trials([arm])]


def write_batches(folder, arm):
    for first in range(0, BATCH * BATCHES, BATCH):
        add(ExtrasFile(folder), arm, range(first, first + BATCH))


def test_reading_before_anything_is_stored_gives_no_rows_and_writes_nothing(tmp_path):
    extras = ExtrasFile(tmp_path)
    assert stored(extras, "a") == []
    assert list(extras.concept_points().columns) == ["concept_id", "x", "y"]
    assert list(tmp_path.iterdir()) == []


def test_a_trial_that_is_stored_twice_keeps_its_first_answer(tmp_path):
    extras = ExtrasFile(tmp_path)
    add(extras, "a", [1, 2], 1.0)
    add(extras, "a", [2, 3], 2.0)
    add(extras, "b", [2], 3.0)
    assert stored(extras, "a") == [(1, 1), (2, 1), (3, 2)]
    assert stored(extras, "b") == [(2, 3)]


def test_points_are_replaced_wholly_or_not_at_all(tmp_path):
    extras = ExtrasFile(tmp_path)
    for name in ("old", "new"):
        extras.set_points({"concept_id": [name], "x": [1], "y": [2]}, {"word_id": [7], "x": [3], "y": [4]})
    with pytest.raises(ExplainerError, match="Cannot write"):
        extras.set_points({"concept_id": ["half"], "x": [1], "y": [2]}, {"no such column": [1]})
    assert extras.concept_points().to_numpy().tolist() == [["new", 1, 2]]
    assert extras.word_points().to_numpy().tolist() == [[7, 3, 4]]


def test_writing_to_a_deleted_run_does_not_bring_its_folder_back(tmp_path):
    with pytest.raises(ExplainerError, match="has been deleted"):
        add(ExtrasFile(tmp_path / "gone"), "a", [1])
    assert not (tmp_path / "gone").exists()


def test_writers_in_processes_and_threads_lose_nothing_and_readers_see_whole_batches(tmp_path):
    extras, root = ExtrasFile(tmp_path), Path(__file__).parents[2]

    def write_in_a_process(arm):
        subprocess.run([sys.executable, "-c", WRITER, tmp_path, arm], cwd=root, check=True, timeout=120)

    def read(arm):
        while not all(writer.done() for writer in writers):
            assert len(stored(extras, arm)) % BATCH == 0

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write_in_a_process, arm) for arm in ("shared", "process")]
        writers += [pool.submit(write_batches, tmp_path, arm) for arm in ("shared", "thread")]
        for task in [*writers, pool.submit(read, "process")]:
            task.result()
    for arm in ("shared", "process", "thread"):
        assert [text_id for text_id, _ in stored(extras, arm)] == [*range(BATCH * BATCHES)]
