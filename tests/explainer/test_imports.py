import ast
import subprocess
import sys
from pathlib import Path

import pytest

import explainer

ROOT = Path(__file__).parents[2]

READ_A_RUN = """
import sys
import explainer
from explainer import projection
from explainer.cli import run_command

run = explainer.open_run("tiny")
for method in ("pattern", "paper"):
    best = run.concepts("POSITIVE", method=method, threshold=0.1)["id"][0]
run.occurrences(best), run.activations(best), run.cav(best), run.gradients("POSITIVE")
run.ablate("POSITIVE", top=1), projection.concept_map(run.results), explainer.average_linkage([[1, 0], [0, 1]])
assert run_command(["runs"]) == run_command(["concepts", "tiny", "--class", "positive"]) == 0
print(sorted({"torch", "transformers", "umap", "captum", "streamlit"} & set(sys.modules)))
"""


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]


def importers(package, *modules):
    paths = sorted((ROOT / package).rglob("*.py"))
    assert paths
    return [path.relative_to(ROOT).as_posix() for path in paths if set(imports(path)) & set(modules)]


def test_reading_a_run_and_its_stored_experiments_imports_no_heavy_library(run):
    run.ablate("POSITIVE", top=1)
    ended = subprocess.run([sys.executable, "-c", READ_A_RUN], cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout.splitlines()[-1] == "[]"


def test_imports_point_one_way():
    assert importers("store", "explainer", "pages", "app", "streamlit") == []
    assert importers("explainer", "pages", "app") == []
    assert importers("explainer", "streamlit") == ["explainer/cli/serving.py"]  # it only launches the server


@pytest.mark.parametrize("package", ["explainer", "pages"])
def test_only_the_store_speaks_to_duckdb(package):
    assert importers(package, "duckdb") == []


def test_every_public_name_loads_and_no_module_hides_one():
    assert [getattr(explainer, name).__name__ for name in explainer.__all__] == explainer.__all__
    assert not {path.stem for path in (ROOT / "explainer").iterdir()} & set(explainer.__all__)
