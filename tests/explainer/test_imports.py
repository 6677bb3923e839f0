import ast
import subprocess
import sys
from pathlib import Path

import explainer

ROOT = Path(__file__).parents[2]

READ_A_RUN = """
import sys
import explainer
from explainer.runs import maps
from explainer.cli import run_command

run = explainer.open_run("tiny")
for method in ("pattern", "paper"):
    best = run.concepts("POSITIVE", method=method, threshold=0.1)["id"][0]
run.occurrences(best), run.activations(best), run.cav(best), run.gradients("POSITIVE")
run.ablate("POSITIVE", top=1), maps.concept_map(run.results), explainer.average_linkage([[1, 0], [0, 1]])
assert run_command(["runs"]) == run_command(["concepts", "tiny", "--class", "positive"]) == 0
print(sorted({"torch", "transformers", "umap", "captum", "streamlit"} & set(sys.modules)))
"""


def test_reading_a_run_and_its_stored_experiments_imports_no_heavy_library(run):
    run.ablate("POSITIVE", top=1)
    ended = subprocess.run([sys.executable, "-c", READ_A_RUN], cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout.splitlines()[-1] == "[]"


def test_every_public_name_loads_and_no_module_hides_one():
    assert [getattr(explainer, name).__name__ for name in explainer.__all__] == explainer.__all__
    assert not {path.stem for path in (ROOT / "explainer").iterdir()} & set(explainer.__all__)


def test_at_most_eight_modules_lie_directly_in_the_package():
    assert 0 < len(list((ROOT / "explainer").glob("*.py"))) <= 8


def test_only_the_model_and_training_touch_a_network_or_a_tokenizer():
    paths = [ROOT / "app.py", *(path for top in ("explainer", "pages", "store") for path in (ROOT / top).rglob("*.py"))]
    touching = {
        path.relative_to(ROOT).parts[:2]
        for path in paths
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in ("network", "tokenizer")
    }
    assert touching == {("explainer", "model"), ("explainer", "training")}
