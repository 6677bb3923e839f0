import json
import re
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from playwright.sync_api import expect

import explainer
from explainer.runs import workspace
from tests import tiny
from tests.pages.acts import choose, enter, settle, visit

pytestmark = pytest.mark.browser


def test_from_an_upload_to_a_run_that_is_cancelled_resumed_and_deleted(page, serve, run, home, planted, tmp_path):
    frame = tiny.corpus(120).replace({"NEGATIVE": "boo", "POSITIVE": "<b>yay"}).assign(shop=["a", "a", "b"] * 40)
    frame.set_axis(["Said", "Mood", "Shop"], axis=1).to_csv(
        tmp_path / "my notes.csv", sep=";", encoding="utf-16", index=False
    )
    with serve(home) as address:
        page.goto(f"{address}/runs")
        page.locator("input[type=file]").set_input_files(tmp_path / "my notes.csv")
        expect(page.get_by_role("alert")).to_contain_text("any of 'Mood', 'Shop'")
        choose(page, "Label column", "Mood")
        expect(page.locator(".statement")).to_have_text("120 texts with 2 labels.")

        enter(page, "hub id", "/no/such/folder")
        expect(page.get_by_role("alert")).to_contain_text("neither a folder nor a hub id")
        enter(page, "hub id", planted.model)
        for number, name in enumerate(planted.classes, 1):
            choose(page, f"Class of label {number}", name)
        expect(page.get_by_text(re.compile(r"120 texts will take about"))).to_be_visible()
        page.get_by_role("button", name="Start the run").click()
        page.get_by_test_id("stMain").get_by_role("button", name="Cancel").click()
        page.get_by_role("button", name=re.compile("Resume|Try again")).click()
        page.get_by_role("button", name="See what it relies on").first.click()
        expect(page).to_have_url(re.compile(r"/findings\?.*run=my-notes"))
        visit(page, "Concepts")
        made = explainer.open_run("my-notes")
        expect(page.locator(".row .name")).to_have_text(made.concepts("NEGATIVE", method="measured")["name"].tolist())

        page.get_by_role("link", name="Runs").click()
        page.get_by_role("tab", name="All runs").click()
        expect(page.get_by_text("Accuracy: 100.0%")).to_be_visible()
        expect(page.get_by_text("<b>yay → POSITIVE")).to_be_visible()
        page.get_by_role("button", name="Delete").click()
        page.get_by_role("button", name="Delete for good").click()
        expect(page.locator(".row.run .name")).to_have_text(["tiny"])
        assert workspace.finished_runs() == ["tiny"]


def test_a_run_from_the_page_slices_by_a_column_and_takes_own_identities(page, serve, run, home, planted, tmp_path):
    frame = tiny.corpus(300).assign(shop=["north", "south", "south"] * 100)
    spoilt = frame.index[frame["shop"] == "north"][:40]
    frame.loc[spoilt, "label"] = frame["label"].map({"NEGATIVE": "POSITIVE", "POSITIVE": "NEGATIVE"})
    frame.to_csv(tmp_path / "shops.csv", index=False)
    guests = {"frames": ["We saw {}."], "fillers": ["today"], "members": [tiny.PLANTED["NEGATIVE"][0], "film"]}
    (tmp_path / "groups.json").write_text(json.dumps({"guests": guests}), encoding="utf-8")
    with serve(home) as address:
        page.goto(f"{address}/runs")
        page.locator("input[type=file]").set_input_files(tmp_path / "shops.csv")
        choose(page, "Slice by", "shop")
        enter(page, "hub id", planted.model)
        enter(page, "your own sets of identities", tmp_path / "groups.json")
        page.get_by_role("button", name="Start the run").click()
        page.get_by_role("button", name="See what it relies on").first.click()
        expect(page.locator(".summary")).to_contain_text(re.compile("wrong for 40% of the texts whose shop is .north"))
        expect(page.locator(".summary")).to_contain_text(re.compile("Naming a group changes answers for .*guests"))


def test_tables_download_and_a_concept_is_renamed(page, serve, run, home):
    (run.folder.with_name("broken")).mkdir()
    (run.folder.with_name("broken") / "results.duckdb").write_text("not a database")
    with serve(home) as address:
        page.goto(address)
        page.get_by_role("button", name="Rename or note").click()
        page.get_by_label("Name", exact=True).fill("=<i>insults")
        page.get_by_label("Note", exact=True).fill("**as** expected")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".row .name").first).to_have_text("=<i>insults")
        expect(page.locator(".card .note")).to_have_text("**as** expected")

        page.goto(f"{address}/runs")
        page.get_by_role("tab", name="All runs").click()
        expect(page.get_by_role("alert")).to_contain_text("damaged")

        def download(kind):
            with page.expect_download() as started:
                page.get_by_role("button", name=kind).click()
            return Path(started.value.path())

        assert pd.read_csv(download("CSV")).shape == (400, 2 + len(run.results.concepts))
        choose(page, "Table", "Concepts")
        expect(page.get_by_text("The ranking for NEGATIVE")).to_be_visible()
        assert pd.read_csv(download("CSV"))["name"][0] == "'=<i>insults"
        assert json.loads(download("JSON").read_text())[0]["name"] == "=<i>insults"


@pytest.mark.parametrize(("option", "fits"), [("--read-only", False), ("--no-read-only", True)])
def test_the_papers_svms_are_fitted_for_the_quality_page_unless_it_is_read_only(page, serve, run, home, option, fits):
    with duckdb.connect(run.folder / "extras.duckdb") as connection:
        connection.execute("DELETE FROM paper_cavs")
    with serve(home, option) as address:
        page.goto(f"{address}/quality?run=tiny")
        expect(page.get_by_text("Do the methods agree?")).to_be_visible(timeout=120_000)
        settle(page)
        assert ("The paper's method" in page.locator("table").first.inner_text()) == fits
    assert run.results.cavs.has_svms == fits


def test_a_read_only_dashboard_offers_browsing_alone(page, serve, run, home):
    run.ablate("NEGATIVE", progress=False)
    shutil.copytree(run.folder, run.folder.with_name("broken"))
    (run.folder.with_name("broken") / "results.duckdb").write_text("not a database")
    with serve(home, "--read-only") as address:
        for name, shown in [
            ("concepts", ".row"),
            ("map", ".point"),
            ("experiments", ".statement"),
            ("quality", "text=figures are not measured"),
            ("runs", ".row.run"),
        ]:
            page.goto(f"{address}/{name}?run=tiny")
            expect(page.locator(shown).first).to_be_visible()
            settle(page)
            expect(page.get_by_test_id("stSkeleton")).to_have_count(0)  # a button that is still loading must count
            forbidden = re.compile("^(?!Help for).*(Verify|Run the|Start|Delete|Rename|Make a run|sentence)")
            expect(page.get_by_role("button", name=forbidden).or_(page.locator("input[type=file]"))).to_have_count(0)
            assert str(home.parent.parent) not in page.locator("body").inner_text()
    assert not (home / "jobs").exists()
