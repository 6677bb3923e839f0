import pytest

import explainer
from explainer import ExplainerError
from explainer.runs import workspace


@pytest.mark.parametrize("name", ["reviews", "2024 Q1.v2", "评论", "a", "हिंदी", "รีวิว", "می\u200cخواهم", "m²"])
def test_a_run_lives_under_its_name(home, name):
    assert workspace.run_folder(name) == home / "runs" / name


@pytest.mark.parametrize("name", ["", ".", "..", "../x", "a/b", "a\\b", "-x", "x.", "x\n", "NUL", "com1.txt", "x" * 81])
def test_a_name_that_is_no_safe_folder_on_every_system_is_refused(name):
    with pytest.raises(ExplainerError, match="cannot be a run's name"):
        workspace.run_folder(name)


def test_a_run_that_is_being_made_cannot_be_deleted(run):
    with workspace.claimed("tiny"), pytest.raises(ExplainerError, match="Another process"):
        workspace.delete("tiny")
    assert workspace.finished_runs() == ["tiny"]


def test_deleting_a_linked_run_keeps_what_it_links_to(run, home):
    (home / "runs" / "link").symlink_to(run.folder, target_is_directory=True)
    workspace.delete("link")
    assert workspace.finished_runs() == ["tiny"]


def test_an_open_run_that_was_deleted_says_so(run):
    workspace.delete("tiny")
    with pytest.raises(ExplainerError, match="has been deleted"):
        run.concepts("POSITIVE")
    with pytest.raises(ExplainerError, match="no run 'tiny'"):
        explainer.open_run("tiny")


def test_a_workspace_that_cannot_be_written_names_the_variable(home):
    home.write_text("a file, not a folder")
    with pytest.raises(ExplainerError, match="EXPLAINER_HOME"), workspace.claimed("any"):
        pass


@pytest.mark.parametrize(
    ("file_name", "name"),
    [
        ("my reviews (2).csv.gz", "my-reviews-2"),
        ("हिंदी.csv", "हिंदी"),
        ("cafe\u0301.csv", "caf\u00e9"),
        ("\u0301a \u2764\ufe0f b.csv", "a-b"),
        ("nul.csv", "run"),
        (".csv", "run"),
    ],
)
def test_a_name_after_a_file_keeps_its_letters_whole(file_name, name):
    assert workspace.name_after(file_name) == name


def test_an_accent_finds_its_run_however_it_is_typed(run):
    renamed = run.folder.rename(run.folder.with_name("caf\u00e9"))
    assert workspace.locate("cafe\u0301").samefile(renamed)


def test_a_run_that_may_not_be_deleted_says_so_and_stays_whole(run, monkeypatch):
    def forbidden(*_, **__):  # file modes do not bind root, who often runs the tests
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(ExplainerError, match=r"Cannot delete .*: Permission denied"):
        patch.setattr("pathlib.Path.unlink", forbidden)
        workspace.delete("tiny")
    assert len(run.concepts("POSITIVE"))


def test_live_work_needs_no_writable_workspace(home):
    home.write_text("a file, not a folder")
    with workspace.live_lock():
        pass


def test_a_workspace_that_duckdb_cannot_write_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLAINER_HOME", str(tmp_path / "why?"))
    with pytest.raises(ExplainerError, match=r"'\?'.*EXPLAINER_HOME"), workspace.claimed("any"):
        pass
