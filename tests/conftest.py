"""Fixtures for all tests. EXPLAINER_HOME always names a temporary folder, which subprocesses inherit."""

import os
import shutil

import pytest

import explainer
from explainer.findings.budget import default_budget
from explainer.findings.fit import load_judge
from tests import flawed, tiny

os.environ["EXPLAINER_JUDGE"] = "none"  # no test downloads one
os.environ["OMP_NUM_THREADS"] = "1"  # tiny models gain nothing from threads, and servers and jobs run beside the tests


# Of the browser's tests, `make test` has time only for these files: starting a run, and reading its findings.
MAIN_PAGES = ("test_runs.py", "test_findings.py")


@pytest.hookimpl(tryfirst=True)  # before -m selects by marks
def pytest_collection_modifyitems(items):
    """Mark the browser's other tests as slow. The long ones run first: the tutorial, real models, and the browser."""
    for item in items:
        if item.get_closest_marker("browser") and item.path.name not in MAIN_PAGES:
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: [item.get_closest_marker(mark) is None for mark in ("real_model", "browser")])
    items.sort(key=lambda item: item.name != "test_the_tutorial_runs_as_written")  # it keeps one worker busy throughout


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """The workspace of fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXPLAINER_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_findings():
    """A run that is made in this process has no findings, unless it is given a budget or the test `seeks_findings`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("explainer.findings.search.default_budget", lambda _: 0)
        yield


@pytest.fixture(scope="session", autouse=True)
def _knowing_judge():
    """In this process, the default judge is `flawed.knowing`."""

    def load(judge, device):
        return flawed.knowing if judge == flawed.JUDGE else load_judge(judge, device)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("explainer.findings.search.default_judge", lambda: flawed.JUDGE)
        patch.setattr("explainer.findings.fit.load_judge", load)
        yield


@pytest.fixture
def seeks_findings(monkeypatch):
    monkeypatch.setattr("explainer.findings.search.default_budget", default_budget)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """This test's own workspace, empty."""
    monkeypatch.setenv("EXPLAINER_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A model of NEGATIVE and POSITIVE (`.model`, a folder) and 400 labelled texts (`.csv`)."""
    return tiny.plant(tmp_path_factory.mktemp("planted"))


@pytest.fixture(scope="session")
def planted_three(tmp_path_factory):
    """The same with a third class, NEUTRAL."""
    return tiny.plant(tmp_path_factory.mktemp("planted-three"), classes=3, texts=450)


@pytest.fixture(scope="session")
def finished_home(planted, tmp_path_factory):
    """A workspace with the finished run "tiny". All tests share it, so copy it before writing to it."""
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXPLAINER_HOME", str(folder))
        explainer.explain(planted.model, planted.csv, name="tiny", progress=False).results.cavs.discovered("paper")
    return folder


@pytest.fixture
def run(finished_home, home):
    """The run "tiny", copied into this test's own workspace."""
    shutil.copytree(finished_home, home, dirs_exist_ok=True)
    return explainer.open_run("tiny")


@pytest.fixture(scope="session")
def flawed_home(tmp_path_factory):
    """A workspace with the runs "flawed" and "sound" of tests/flawed.py, with their findings. Tests share it."""
    folder = tmp_path_factory.mktemp("flawed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXPLAINER_HOME", str(folder))
        for name, flaws in (("sound", ()), ("flawed", tuple(flawed.FLAWS))):
            flawed.make_run(name, flaws).findings(budget=flawed.BUDGET, progress=False)
    return folder


@pytest.fixture
def flawed_run(flawed_home, home):
    """The run "flawed" with its model, beside "sound" in this test's own workspace."""
    shutil.copytree(flawed_home, home, dirs_exist_ok=True)
    return explainer.Run(home / "runs" / "flawed", at_hand=flawed.FlawedModel(tuple(flawed.FLAWS)))
