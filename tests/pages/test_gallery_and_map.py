import pandas as pd
import pytest
from playwright.sync_api import expect

import explainer
from explainer.jobs import queue
from tests import tiny

pytestmark = pytest.mark.browser


def test_a_cloud_in_the_gallery_opens_its_concept(page, address):
    table = explainer.open_run("tiny").concepts("POSITIVE")
    page.goto(f"{address}/gallery?run=tiny&class=POSITIVE")
    page.locator(".gallery").last.locator(".card").first.click()
    expect(page.locator(".card h2")).to_contain_text(table["id"].iloc[-1])


@pytest.mark.slow  # at idle priority, its UMAP waits for the other tests
def test_the_map_is_pca_until_umap_is_there_and_a_click_opens_a_concept(page, serve, home, planted, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling UMAP takes longer than interpreting it for so few words
    run = explainer.explain(planted.model, planted.csv, name="few", max_texts=24, clusters=6, progress=False)
    table = run.concepts("NEGATIVE")
    with serve(home) as address:
        page.goto(f"{address}/map")
        expect(page.get_by_text("Concepts (PCA)")).to_be_visible()
        expect(page.get_by_text("Concepts (UMAP)")).to_be_visible()
        assert queue.find(["project", "few"]).state == "done"

        points = page.locator(".js-plotly-plot").first.locator(".scatterlayer .point")
        expect(points).to_have_count(len(table))
        box = points.last.bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=5)
        expect(page.locator(".hovertext")).to_be_visible()
        page.mouse.down()
        page.mouse.up()
        expect(page.locator(".card h2")).to_contain_text(table["id"].iloc[-1])


@pytest.mark.parametrize("concepts", [0, 1, 3])
@pytest.mark.slow
def test_few_concepts_give_a_message_or_a_small_map(page, address, concepts):
    texts = [" ".join(["the", *tiny.FILLERS[:concepts], *["of"] * number]) for number in range(30)]
    frame = pd.DataFrame({"text": texts, "label": "NEGATIVE"})
    run = explainer.explain(tiny.random_model(), frame, name=f"few{concepts}", clusters=concepts or 1, progress=False)
    assert len(run.concepts("NEGATIVE")) == concepts
    for name, shown in [("concepts", ".row"), ("gallery", ".cloud"), ("map", ".point"), ("experiments", ".hint")]:
        page.goto(f"{address}/{name}?run=few{concepts}")
        if concepts:
            expect(page.get_by_test_id("stMain").locator(shown).first).to_be_visible()
            page.wait_for_selector("[data-test-script-state=notRunning]")
            expect(page.get_by_test_id("stException")).to_have_count(0)
        else:
            expect(page.locator(".notice.info")).to_contain_text("No concepts were found in 'NEGATIVE'")
    page.locator(".classes button", has_text="POSITIVE").click()
    expect(page.locator(".notice.info")).to_contain_text("'POSITIVE' has no texts")
