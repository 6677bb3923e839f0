"""The main path, and keeping one's place on it."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import explainer
from explainer.jobs import queue
from tests import tiny
from tests.pages.acts import choose, download, enter, settle, visit

pytestmark = pytest.mark.browser


def test_the_chosen_row_stays_in_view_and_a_search_points_to_the_other_class(page, address):
    run = explainer.open_run("tiny")
    page.goto(f"{address}/concepts?run=tiny&concept={run.concepts('NEGATIVE')['id'].iloc[-1]}")
    chosen = page.locator(".row[aria-pressed=true]")
    page.get_by_placeholder("Search by word").fill("superb")
    expect(page.locator(".notice .chip")).to_contain_text("POSITIVE: ")
    page.get_by_placeholder("Search by word").fill("")
    expect(chosen).to_be_in_viewport()
    page.locator(".rows").evaluate("list => list.scrollTop = 0")
    choose(page, "Order", "By mean sensitivity")
    expect(chosen).to_be_in_viewport()

    chosen.focus()
    earlier = page.locator(".row").nth(page.locator(".row").count() - 1).get_attribute("data-pick")
    page.keyboard.press("ArrowUp")
    wanted = page.locator(".row:focus").get_attribute("data-pick")
    page.keyboard.press("Enter")
    expect(page.locator(".card h2")).to_contain_text(wanted)
    assert wanted != earlier

    page.get_by_placeholder("Search by word").fill("superb")
    page.locator(".notice .chip").click()
    expect(page.locator(".card .words")).to_contain_text("superb")


def test_a_chart_is_saved_as_a_picture_and_the_pages_fit_a_phone(page, address):
    page.goto(f"{address}/concepts?run=tiny")
    page.get_by_text("Show it as a chart").click()
    expect(page.locator(".js-plotly-plot .point").first).to_be_visible()
    for form, start in (("PNG", b"\x89PNG"), ("SVG", b"<svg")):
        with page.expect_download() as saving:
            page.get_by_role("button", name=f"Save as {form}").click()
        assert saving.value.path().read_bytes().startswith(start)
    for width in (1024, 390):
        page.set_viewport_size({"width": width, "height": 800})
        settle(page)
        assert page.locator(".row .name").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")


@pytest.mark.slow
def test_from_labelled_texts_to_a_model_a_finding_its_trace_and_its_repair(page, serve, run, home, planted, tmp_path):
    tiny.corpus(200).to_csv(tmp_path / "mine.csv", index=False)
    with serve(home) as address:
        page.goto(f"{address}/runs")
        enter(page, "Or the path of a file", tmp_path / "mine.csv")
        page.get_by_text("I have none: train one").click()
        page.get_by_role("textbox", name="Start from").fill(str(planted.model))
        page.get_by_role("button", name="Train it").click()
        expect(page.get_by_test_id("stMain").get_by_role("button", name="Cancel")).to_be_visible()
        visit(page, "Concepts")
        expect(page.locator(".ranked")).to_be_visible()
        visit(page, "Runs")
        expect(page.get_by_text("It is trained, and gets")).to_be_visible()
        assert [job.option("--base") for job in queue.all_jobs()] == [str(planted.model)]
        page.get_by_role("button", name="Start the run").click()
        page.get_by_role("button", name="See what it relies on").click()
        page.get_by_role("button", name="Trace where it lives").click()
        expect(page.get_by_text("As many random ones carry")).to_be_visible()
        page.get_by_role("button", name="Repair it").first.click()
        settle(page)
        if (warning := page.get_by_text("Repair it all the same")).is_visible():
            warning.click()
        page.get_by_label("A new folder for the model").fill(str(tmp_path / "repaired"))
        page.get_by_role("button", name="Repair and prove").click()
        expect(page.get_by_text("Saving it in")).to_be_visible()
        page.reload()
        expect(page.get_by_label("A new folder for the model")).to_have_value(str(tmp_path / "repaired"))
        expect(page.locator(".answer")).to_have_text(re.compile("[Aa]fter the repair, .* instead of"))

        page.get_by_role("button", name="Compare before and after").click()
        expect(page.get_by_text("From mine to mine-repaired.")).to_be_visible()
        assert set(pd.read_csv(download(page, "CSV")[1])["kind"]) == {"finding", "concept"}
        page.get_by_role("button", name="Swap").click()
        expect(page.get_by_text("From mine-repaired to mine.")).to_be_visible()
        page.goto(f"{address}/compare?run=mine-repaired")
        expect(page.get_by_text("From mine to mine-repaired.")).to_be_visible()
    assert (tmp_path / "repaired" / "config.json").is_file()
