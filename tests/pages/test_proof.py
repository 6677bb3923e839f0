import re

import pytest
from playwright.sync_api import expect

import explainer
from explainer.evaluation.wordnet import find_wordnet
from tests.pages.acts import choose, enter, visit

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_verdicts_arrive_in_the_list_and_make_the_quality_page(page, serve, run, home):
    with serve(home) as address:
        page.goto(f"{address}/concepts?run=tiny")
        expect(page.locator(".row .verdict").first).to_have_text("untested")
        page.get_by_role("button", name="Verify the top ten").click()
        expect(page.locator(".proof")).to_be_visible()
        verdicts = run.concepts("NEGATIVE")["verdict"].fillna("untested")
        expect(page.locator(".row .verdict")).to_contain_text(verdicts.tolist())
        effect = f"In log-odds: {run.concepts('NEGATIVE')['effect'][0]:+.2f}"
        expect(page.locator(".card").get_by_title(effect)).to_contain_text("multiplies the odds of NEGATIVE")

        visit(page, "Quality")
        expect(page.locator(".answer")).to_contain_text("has not been checked")
        page.get_by_role("button", name=re.compile("Verify all")).click()
        expect(page.locator(".answer")).to_contain_text("scores follow effects")
        expect(page.get_by_text("concepts are verified, best first")).to_have_count(0)
        expect(page.locator(".ce h2").first).to_have_text("Gradients")  # as the sidebar calls it
        expect(page.locator(".js-plotly-plot")).to_have_count(7)
        expect(page.get_by_test_id("stMain")).to_contain_text("WordNet knows" if find_wordnet() else "nltk.downloader")

        page.goto(f"{address}/quality?run=tiny&threshold=1000")
        expect(page.locator(".answer")).to_contain_text("every tested concept for NEGATIVE scores 0.00")

        page.get_by_role("button", name="Use it").nth(1).click()
        page.get_by_role("link", name="Concepts").click()
        expect(page).to_have_url(re.compile("/concepts.*method=paper"))
        visit(page, "Quality")

        page.get_by_label("Name of the new run").fill("nine")
        page.get_by_label("Clusters per class").fill("9")
        page.get_by_role("button", name="Make a run from this cut").click()
        page.get_by_role("button", name="Open it").click()
        expect(page.locator(".row .name")).to_have_text(
            explainer.open_run("nine").concepts("NEGATIVE")["name"].tolist()
        )


def test_inserting_a_concept_into_a_sentence_moves_the_probabilities(page, address):
    concept = explainer.open_run("tiny").concepts("POSITIVE").iloc[0]
    page.goto(f"{address}/experiments?run=tiny&class=POSITIVE")
    page.get_by_text("Try a sentence").click()
    enter(page, "Your sentence", "We saw the <b>film today")
    expect(page.locator(".card .typed")).to_have_text("We saw the <b>film today")
    choose(page, "Insert a concept", concept["id"], exact=False)
    expect(page.locator(".card ins")).to_have_text(next(iter(concept["words"])))
    before, after = map(float, re.findall(r"[\d.]+", page.locator(".odds .number").last.inner_text()))
    assert after > before + 20
