"""A command and its Python function take the same options, and none is lost on its way to the run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from explainer import api
from explainer.cli import run_command
from explainer.pipeline.request import Request, flags

SETS = Path(__file__).parents[1] / "findings" / "identities.toml"
# For each option of `explain`: a value that is not its default, as typed and in Python.
EXAMPLES = {
    "name": ("--name=mine", "mine"),
    "pair_column": ("--pair-column=second", "second"),
    "prompt": ("--prompt=Spam?{text}", "Spam?{text}"),
    "answers": ("--answers=spam=yes,fine=no", {"spam": "yes", "fine": "no"}),
    "zero_shot": ("--zero-shot=sport,news", ["sport", "news"]),
    "classes": ("--classes=bad,good", ["bad", "good"]),
    "encoder": ("--encoder=folder", "folder"),
    "layer": ("--layer=2", 2),
    "clusters": ("--clusters=bad=3,good=4", {"bad": 3, "good": 4}),
    "max_texts": ("--max-texts=ALL", "all"),
    "max_tokens": ("--max-tokens=64", 64),
    "preset": ("--preset=paper", "paper"),
    "text_column": ("--text-column=body", "body"),
    "label_column": ("--label-column=stars", "stars"),
    "id_column": ("--id-column=key", "key"),
    "slice_column": ("--slice-column=source,lang", ["source", "lang"]),
    "identities": (f"--identities={SETS}", SETS),
    "separator": ("--separator=;", ";"),
    "encoding": ("--encoding=cp1252", "cp1252"),
    "header": ("--no-header", False),
    "sheet": ("--sheet=test", "test"),
    "label_map": ("--label-map=1=good", {"1": "good"}),
    "cutoffs": ("--cutoff=good=0.3", {"good": 0.3}),
    "multi_label": ("--multi-label", True),
    "stop_words": ("--stop-words=none", "none"),
    "seed": ("--seed=7", 7),
    "device": ("--device=cpu", "cpu"),
    "precision": ("--precision=bfloat16", "bfloat16"),
    "scheduler": ("--scheduler=cluster", "cluster"),
    "budget": ("--budget=9", 9),
    "judge": ("--judge=none", "none"),
    "trust_remote_code": ("--trust-remote-code", True),
}
NEEDS = {"prompt": ["answers"], "answers": ["prompt"]}
NEVER_REPEATED = ("scheduler", "trust_remote_code")  # a cluster may be gone, and trust is given anew each time


@pytest.mark.parametrize(("command", "flag"), [("run", "--judge"), ("check", "--prompt"), ("train", "--epochs")])
def test_a_flags_help_is_its_arguments_entry_in_the_docstring(cli, command, flag):
    entries = {"--judge": "A language model that says", "--prompt": "For a language model:", "--epochs": "By default 3"}
    shown = " ".join(cli(command, "--help").out.split())
    assert re.search(rf"{flag} \S+ {entries[flag]}", shown)
    assert "In Python" not in shown and "As in" not in shown


@pytest.fixture
def request_of(monkeypatch):
    """Call a function, and give the request with which it would have made its runs."""

    class Stopped(BaseException):
        pass

    def stop(request, *_, **__):
        raise Stopped(request)

    def call(function, *arguments, **keywords):
        with pytest.raises(Stopped) as stopped:
            function(*arguments, **keywords)
        return stopped.value.args[0]

    monkeypatch.setattr("explainer.texts.reading.read_table", lambda *_: None)
    monkeypatch.setattr("explainer.pipeline.stages.make_runs", stop)
    return call


@pytest.mark.parametrize("option", [name for name in api.explain.__kwdefaults__ if name != "progress"])
def test_an_option_reaches_the_request_from_python_and_the_command_and_is_repeated(option, request_of):
    names = [option, *NEEDS.get(option, [])]
    request = request_of(api.explain, "model", "texts.csv", **{name: EXAMPLES[name][1] for name in names})
    assert isinstance(request, Request) and request != request_of(api.explain, "model", "texts.csv")
    typed = [EXAMPLES[name][0] for name in names]
    assert request_of(run_command, ["run", "--model=model", "--data=texts.csv", *typed]) == request
    if option not in NEVER_REPEATED:
        assert request_of(run_command, ["run", *flags(request.options())]) == request


@pytest.mark.parametrize(("typed", "layers"), [("All", "all"), ("2,4", [2, 4]), ("2,", [2])])
def test_several_layers_are_the_request_of_explain_layers(typed, layers, request_of):
    request = request_of(run_command, ["run", "--model=model", "--data=texts.csv", f"--layer={typed}", "--seed=7"])
    assert request == request_of(api.explain_layers, "model", "texts.csv", layers=layers, seed=7)
    assert (request.layers, request.settings.layer, request.settings.seed) == (layers, None, 7)


def test_help_imports_no_numerical_library():
    program = """
import sys
from explainer.cli import run_command

assert run_command(["--help"]) == run_command(["run", "--help"]) == 0
print(sorted({"numpy", "pandas", "torch"} & set(sys.modules)))
"""
    ended = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[3], capture_output=True, text=True, check=True
    )
    assert ended.stdout.splitlines()[-1] == "[]"
