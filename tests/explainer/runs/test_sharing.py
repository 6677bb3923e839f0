"""One run in use by several threads and processes at once."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from pandas.testing import assert_frame_equal


def test_threads_and_processes_that_query_one_run_each_get_their_own_rows(run, finished):
    def in_a_thread(run, name, method):
        table = run.concepts(name, method=method)
        return table[["id", "tcav"]].to_dict("records"), run.activations(table["id"][0]).tolist()

    def in_a_process(name):
        command = [sys.executable, "-m", "explainer", "concepts", "tiny", "--class", name, "--json"]
        return [row["id"] for row in json.loads(subprocess.run(command, capture_output=True, check=True).stdout)]

    questions = [(name, method) for name in run.classes for method in ("pattern", "paper")] * 3
    with ThreadPoolExecutor(8) as pool:
        processes = pool.map(in_a_process, run.classes)
        threads = pool.map(lambda question: in_a_thread(run, *question), questions)
    assert list(threads) == [in_a_thread(finished, *question) for question in questions]
    assert list(processes) == [finished.concepts(name)["id"].tolist() for name in run.classes]


def test_threads_that_share_a_model_get_what_each_would_get_alone(run):
    def inject(name):
        return run.inject(name, top=2, words=1, progress=False)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(inject, run.classes * 2))
    stored = [inject(name) for name in run.classes]
    (run.folder / "extras.duckdb").unlink()
    alone = [inject(name) for name in run.classes]
    for table, expected in zip(together + stored, alone * 3, strict=True):
        assert_frame_equal(table, expected)
