"""Printed commands, read back by a real shell."""

import shlex
import shutil
import subprocess
import sys

import pytest

from explainer.cli import output
from explainer.display.shell import command_line

needs_bash = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="needs a POSIX shell")


def read_by_the_shell(command):
    script = f"explainer() {{ printf '%s\\0' \"$@\"; }}; {command}"
    return subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode().split("\0")[:-1]


@needs_bash
@pytest.mark.parametrize("value", ['5" screen', "it's", "$HOME `x` *", "a\\b", "हिंदी", "", "\t", "it's\n\\1\x851"])
def test_a_value_reaches_the_command_as_it_was(capsys, value):
    output.say(command_line("concepts", value, options={"class": value}))
    assert read_by_the_shell(capsys.readouterr().out) == ["concepts", value, "--class", value]


def test_a_leading_hyphen_makes_no_option():
    assert command_line("concepts", "-x", options={"class": "-1"}) == "explainer concepts --class=-1 -- -x"


def test_a_list_repeats_its_option_and_a_switch_takes_no_value():
    options = {"text-column": ["title", "the body"], "sheet": None, "header": False, "seed": 0}
    expected = ["run", "--text-column", "title", "--text-column", "the body", "--no-header", "--seed", "0"]
    assert command_line("run", options=options).replace('"', "'") == shlex.join(["explainer", *expected])


def test_windows_gets_double_quotes(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    printed = command_line("run", options={"data": "C:\\a.csv", "sheet": 'R&D "2"'})
    assert printed == 'explainer run --data C:\\a.csv --sheet "R&D ""2"""'


@needs_bash
def test_the_next_command_runs_whatever_the_run_and_its_classes_are_called(cli, planted, tmp_path):
    model = shutil.copytree(planted.model, tmp_path / "model")
    config = (model / "config.json").read_text(encoding="utf-8")
    (model / "config.json").write_text(config.replace("NEGATIVE", '-1 \\"it\'s\\" $0'), encoding="utf-8")
    outcome = cli("run", "--model", model, "--data", planted.csv, "--label-column", "none", "--name", "รีวิว 2")
    assert outcome.status == 0, outcome.err
    assert cli(*read_by_the_shell(outcome.out.split("Next: explainer app, or: ")[1]), "--json").json
