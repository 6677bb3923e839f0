from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pytest

from store.errors import ExplainerError
from store.results import FILE_NAME, ResultsFile, write_results
from store.schema import FORMAT_VERSION
from store.vectors import Activations, to_blobs, to_lists

WORD_IDS = np.arange(50)[::-1]


def rows(name="first"):
    """Each word's activation and each text's gradient is its id, twice. Text i is scored for class i % 5."""
    vectors = np.repeat(WORD_IDS[:, None], 2, axis=1).astype(np.float32)
    packed = Activations.pack(vectors)
    yield "classes", {"class_id": [0], "name": [name]}
    yield "activations", {"word_id": WORD_IDS, "scale": packed.scale, "vector": to_blobs(packed.half)}
    yield "gradients", {"text_id": WORD_IDS, "class_id": WORD_IDS % 5, "vector": to_lists(vectors)}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "it's a run #1 [é]"
    folder.mkdir()
    write_results(folder, {"width": 2, "note": ["é", None]}, rows())
    return folder


def alter(folder, sql):
    with duckdb.connect(folder / FILE_NAME) as connection:
        connection.execute(sql)


def test_a_published_run_is_one_file_with_its_facts(folder):
    assert [path.name for path in folder.iterdir()] == [FILE_NAME]
    assert ResultsFile(folder).meta == {"width": 2, "note": ["é", None]}


@pytest.mark.parametrize("word_ids", [[7, 3, 49, 3], [0], []])
def test_activations_come_in_the_order_asked(folder, word_ids):
    assert ResultsFile(folder).activations(np.array(word_ids, dtype=int))[:].tolist() == [[n, n] for n in word_ids]


def test_a_write_that_fails_leaves_nothing(tmp_path):
    def failing():
        yield from rows()
        assert not (tmp_path / FILE_NAME).exists()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_results(tmp_path, {"width": 2}, failing())
    assert list(tmp_path.iterdir()) == []


def test_a_replaced_run_is_never_mixed_with_the_old_one(folder):
    old = ResultsFile(folder)
    write_results(folder, {"width": 2}, rows("second"))
    assert ResultsFile(folder).classes() == ("second",)
    with pytest.raises(ExplainerError, match="deleted or replaced"):
        old.classes()


def test_threads_that_share_a_file_each_get_their_own_rows(folder):
    file, class_ids = ResultsFile(folder), [*range(5)] * 8
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(file.gradients, class_ids))
    for class_id, (text_ids, gradients) in zip(class_ids, answers, strict=True):
        assert text_ids.tolist() == gradients[:, 0].tolist() == [*range(class_id, 50, 5)]


def test_a_newer_format_asks_for_an_upgrade(folder):
    alter(folder, f"UPDATE meta SET value = '{FORMAT_VERSION + 1}' WHERE key = 'format_version'")
    with pytest.raises(ExplainerError, match="Upgrade"):
        ResultsFile(folder)


@pytest.mark.parametrize("kept", [0, 100, 20_000])
def test_a_file_that_was_cut_short_is_called_damaged(folder, kept):
    path = folder / FILE_NAME
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ExplainerError, match="damaged"):
        ResultsFile(folder)


def test_a_view_in_someone_elses_run_cannot_read_local_files(folder, tmp_path):
    private = tmp_path / "private.csv"
    private.write_text("class_id,name\n0,private\n")
    alter(folder, f"DROP TABLE classes; CREATE VIEW classes AS FROM read_csv('{private}')")
    with pytest.raises(ExplainerError, match="Permission"):
        ResultsFile(folder).classes()
