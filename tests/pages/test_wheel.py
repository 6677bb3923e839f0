"""The wheel, installed outside the checkout. Its dependencies are borrowed from this environment."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.pages.acts import visit

pytestmark = [pytest.mark.browser, pytest.mark.real_model]

ROOT = Path(__file__).parents[2]


def test_the_demo_and_every_page_work_from_the_wheel(page, serve, home, tmp_path, monkeypatch):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".venv", ".git", "build", "*.egg-info", ".*_cache")
    )
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as packed:
        assert {name.split("/")[0] for name in packed.namelist() if "dist-info" not in name} == {"explainer", "store"}

    venv.create(tmp_path / "env")
    places = {
        name: Path(sysconfig.get_path(name, "venv", {"base": tmp_path / "env"})) for name in ("scripts", "purelib")
    }
    python = places["scripts"] / "python"
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", wheel], check=True)
    (places["purelib"] / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert str(places["purelib"]) in subprocess.check_output(
        [python, "-c", "import explainer; print(explainer.__file__)"], text=True
    )

    made = json.loads(subprocess.check_output([places["scripts"] / "explainer", "demo", "--json"]))
    assert made["texts"] >= 1200
    assert made["accuracy"] > 0.8
    with serve(home, "--read-only", python=python) as address:
        page.goto(address)
        expect(page.locator(".answer")).to_contain_text("The strongest push towards")
        expect(page.get_by_role("button", name="Test this concept")).to_have_css("background-color", "rgb(75, 70, 200)")
        for name, shown in [
            ("Findings", ".finding-row:has(.suspect):has-text('age: retired')"),
            ("Gallery", ".gallery .cloud"),
            ("Map", ".point"),
            ("Experiments", "text=Ablation:"),
            ("Quality", "text=has not been checked"),
            ("Runs", ".row.run"),
        ]:
            visit(page, name)
            expect(page.locator(shown).first).to_be_visible()
            expect(page.get_by_test_id("stException")).to_have_count(0)
        page.goto(f"{address}/report")
        report = page.frame_locator("iframe")
        expect(report.locator(".summary")).to_contain_text("My neighbour is")
        expect(report.locator(".cloud").first).to_be_hidden()
        report.get_by_role("heading", name="Top concepts").click()
        expect(report.locator(".cloud").first).to_be_visible()
