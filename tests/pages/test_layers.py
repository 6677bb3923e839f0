import pytest
from playwright.sync_api import expect

import explainer
from explainer.jobs import queue
from tests.pages.acts import choose, enter, settle, visit

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def test_every_layer_is_run_from_the_form_and_then_compared(page, serve, home, planted):
    explainer.explain(planted.model, planted.csv, name="first", max_texts=20, progress=False)  # or the demo starts
    with serve(home) as address:
        page.goto(f"{address}/runs")
        expect(page.get_by_role("link", name="Layers")).to_have_count(0)
        page.locator("input[type=file]").set_input_files(planted.csv)
        enter(page, "Hugging Face hub id", planted.model)
        choose(page, "Layer", "all")
        page.get_by_role("button", name="Start the run").click()
        page.get_by_role("button", name="See what it relies on").first.click()
        visit(page, "Concepts")

        name = page.locator(".card h2").inner_text().split(",")[0].split()[0]
        choose(page, "Layer", "1")
        expect(page.get_by_test_id("stSidebar").get_by_title("At layer 1 of 4")).to_be_visible()
        expect(page.locator(".card .words")).to_contain_text(name)

        visit(page, "Layers")
        expect(page.locator(".row.life")).to_have_count(4)
        expect(page.locator(".row.life[aria-pressed=true]")).to_contain_text("100%")
        page.get_by_role("button", name="Test every layer").click()
        expect(page.get_by_text("is most faithful at layer")).to_contain_text("By “Measuring”")
        assert queue.all_jobs()[-1].option("--method") == "measured"
        page.set_viewport_size({"width": 390, "height": 800})
        settle(page)
        assert page.locator(".heads > *").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth + 1)")
        page.set_viewport_size({"width": 1280, "height": 800})
        page.locator(".row.tested").nth(1).click()
        expect(page.get_by_test_id("stSidebar").get_by_title("At layer 2 of 4")).to_be_visible()
