import pytest

import explainer
from explainer import ExplainerError
from explainer.runs import workspace


@pytest.mark.parametrize("name", ["reviews", "2024 Q1.v2", "评论", "a"])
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
