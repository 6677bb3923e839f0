"""A program written against a release keeps working: interface.txt has a line for each thing that is promised."""

import inspect
import json
import re
from dataclasses import fields
from pathlib import Path

import typer

import explainer
from explainer.cli.commands import app
from explainer.evaluation.wordnet import find_wordnet
from pages.shell.server import ROUTES
from pages.state.url_state import PARAMETERS
from tests import tiny

ROOT = Path(__file__).parents[3]
PINNED = Path(__file__).with_name("interface.txt").read_text(encoding="utf-8").splitlines()
BY_THE_DATA = (".words", ".labels", ".skipped", ".unseen", "[].warnings")  # objects whose keys are the user's
BY_CHANCE = ".new_suspects[]"  # rows like those of `flips`, which a tiny model may or may not have


def assert_pinned(kind, found, *, unless=()):
    pinned = {line.removeprefix(f"{kind} ") for line in PINNED if line.startswith(f"{kind} ")}
    lost = sorted(line for line in pinned - set(found) if not any(part in line for part in unless))
    assert not lost, "These were released, and must keep working."
    new = "".join(f"{kind} {line}\n" for line in dict.fromkeys(found) if line not in pinned)
    assert not new, f"If these are to be public for ever, add them to interface.txt:\n{new}"


def signature(name, function):
    yield name
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for place, one in enumerate(parameters, 1):
        default = "" if one.default is one.empty else f"={one.default!r}"
        yield f"{name} {place if one.kind is one.POSITIONAL_OR_KEYWORD else '*'} {one.name}{default}"


def test_functions_arguments_and_results():
    from explainer.audit import checking, comparison, error_analysis, prediction, tracing
    from explainer.model.record import TrainedModel
    from explainer.repair import data, erasure, stored

    members = {name: getattr(explainer, name) for name in explainer.__all__}
    members |= {f"Run.{name}": one for name, one in vars(explainer.Run).items() if not name.startswith("_")}
    found = [
        line for name, one in members.items() for line in (signature(name, one) if inspect.isfunction(one) else [name])
    ]
    results = TrainedModel, prediction.Prediction, error_analysis.Errors, erasure.Erasure, comparison.Comparison
    results += checking.Check, stored.Repair, stored.Proof, data.BalancedData, tracing.Trace
    found += [f"{result.__name__}.{one.name}" for result in results for one in fields(result)]
    assert_pinned("python", found)


def test_commands_and_flags_which_the_reference_documents():
    found, reference = [], (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    for name, command in typer.main.get_command(app).commands.items():
        if not command.hidden:
            places = [one for one in command.params if one.param_type_name == "argument"]
            flags = [
                (flag, one) for one in command.params if one not in places for flag in one.opts + one.secondary_opts
            ]
            found.append(f"{name} with {len(places)} arguments")
            found += [f"{name} {flag}{' (required)' * one.required}" for flag, one in flags]
            assert f"explainer {name}" in reference
            assert [flag for flag, _ in flags if re.sub("^--(no-)?", "", flag) not in reference] == []
    assert_pinned("command", found)


def test_page_addresses():
    pages = [f"/{path.stem}" for path in sorted((ROOT / "pages").glob("[a-z]*.py"))]
    assert_pinned("page", pages + [route.path for route in ROUTES] + [f"?{name}" for name in PARAMETERS])


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith((*BY_THE_DATA, BY_CHANCE)):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(item, f"{path}.{key}")


def test_json_keys(cli, flawed_run, planted, base, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("explainer.causal.verdicts.LOOKS", (4, 8))
    monkeypatch.setattr("explainer.repair.training_texts.TEXTS", 16)
    data = tiny.corpus(500)
    data.loc[0:30:2, "text"] += " Superb superb."  # errors
    data.loc[32, "text"] = "Lovely, splendid"  # a wrong label
    data.to_csv("texts.csv", index=False)
    Path("rules.json").write_text('[{"words": ["soup"], "class": "POSITIVE", "max_effect": 9}]')
    commands = """
        inspect texts.csv
        run --model MODEL --data texts.csv --name a --clusters 28
        run --model MODEL --data texts.csv --name b --layer 3,4 --max-texts 60
        runs
        recut b-layer3 --clusters 5 --name c
        layers b-layer3 --class POSITIVE
        classes a
        concepts a --class POSITIVE
        ablate a --class POSITIVE --top 1
        inject a --class POSITIVE --words 1
        verify a --class POSITIVE
        quality a
        quality b-layer4
        text a superb
        errors a
        add-concept a --name mine --words superb,soup
        erase a --concepts mine
        findings a --budget 3000 --baseline flawed
        findings flawed
        trace a --finding FINDING
        repair a --findings FINDING --yes --out repaired --data-out balanced.csv
        what-if a --append superb
        compare a c
        compare sound flawed
        concepts flawed --class POSITIVE --method measured
        report a --out report.html
        check --model MODEL --data texts.csv --rules rules.json --max-texts 10
        train --base BASE --data texts.csv --out trained --max-texts 40 --epochs 1
    """
    found = []
    for line in commands.strip().splitlines():
        finding = explainer.open_run("a").findings("POSITIVE")["id"][0] if "FINDING" in line else None
        name, *arguments = (
            {"MODEL": planted.model, "BASE": base, "FINDING": finding}.get(one, one) for one in line.split()
        )
        found += keys(json.loads(cli(name, *arguments, "--json").out), f"{name} ")
    assert_pinned("json", found, unless=() if find_wordnet() else (".wordnet.",))
