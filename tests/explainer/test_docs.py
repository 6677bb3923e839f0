"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import explainer
from explainer.audit.rules import read_rules
from explainer.cli.commands import app
from explainer.pipeline import demo

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
TUTORIAL = PAGES[ROOT / "docs" / "tutorial.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def commands(page):
    """Each one's arguments, and the exit status that the page promises."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines() + re.findall(
        r"\| `(explainer [^`]+)` \|", page
    )
    return [
        (shlex.split(line, comments=True)[1:], int(line.partition("# exits with ")[2] or 0))
        for line in lines
        if line.startswith("explainer ")
    ]


def test_every_command_and_rule_is_understood(tmp_path):
    known, found = typer.main.get_command(app).commands, [one for page in PAGES.values() for one in commands(page)]
    assert len(found) > 30
    for (name, *arguments), _ in found:
        known[name].make_context(name, arguments)
    rule_files = [block for page in PAGES.values() for block in blocks(page, "toml")]
    assert rule_files
    for rules in rule_files:
        (tmp_path / "rules.toml").write_text(rules, encoding="utf-8")
        assert read_rules(tmp_path / "rules.toml")


def test_every_link_leads_to_a_file_and_its_heading():
    def headings(path):
        return [
            re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in re.findall("(?m)^#+ (.*)", PAGES[path])
        ]

    for path, page in PAGES.items():
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page):
            target = (path.parent / file).resolve() if file else path
            assert target.exists() and (not heading or heading in headings(target)), (path.name, file, heading)


def test_the_readme_runs_on_a_tiny_model(cli, planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("explainer.findings.search.default_budget", lambda _: 1500)
    monkeypatch.setattr("explainer.training.distillation.RATE", 2e-3)  # a tiny model is far from any pretrained one
    readme, meanings = PAGES[ROOT / "README.md"], {"MODEL": planted.model, "FILE": planted.csv, "auto": "none"}
    for arguments, status in commands(readme):
        if "ID" in arguments:
            meanings["ID"], arguments = explainer.open_run("mine").findings()["id"][0], [*arguments, "--yes"]
        ended = cli(*(meanings.get(word, word) for word in arguments))
        assert ended.status == status, (arguments, ended.err)
    (example,) = blocks(readme, "python")
    exec(example, meanings)
    assert len(meanings["run"].findings())


@pytest.mark.slow
@pytest.mark.real_model
def test_the_tutorial_runs_as_written(cli, seeks_findings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("explainer").symlink_to(demo.CORPUS.parents[1])
    assert len(commands(TUTORIAL)) == 5
    for arguments, status in commands(TUTORIAL):
        ended = cli(*arguments)
        assert ended.status == status, (arguments, ended.err)
