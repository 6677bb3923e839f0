"""Fixtures for the tests of the method and the command line."""

import json
from dataclasses import dataclass

import pytest

import explainer
from explainer.cli import run_command
from tests import tiny


@pytest.fixture(scope="session")
def finished(finished_home):
    """The shared run of two classes, for tests that only read."""
    return explainer.open_run(finished_home / "runs" / "tiny")


@pytest.fixture
def few_random_sets(monkeypatch):
    """Fitting the SVMs of all the random word sets would take most of the time of a test of the paper's method."""
    monkeypatch.setattr("explainer.concepts.cavs.RANDOM_SETS", 9)


@pytest.fixture
def explain(few_random_sets):
    return lambda model, data, **options: explainer.explain(model, data, progress=False, **options)


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, few_random_sets):
    """Runs `explainer ARGUMENTS` in this process."""

    def call(*arguments):
        capsys.readouterr()
        status = run_command([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """The folder of a BERT with random weights and no head."""
    model, tokenizer = tiny.random_model("bert", initializer_range=0.15)
    return tiny.save((model.bert, tokenizer), tmp_path_factory.mktemp("base"))
