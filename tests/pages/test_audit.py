import re

import pytest
from playwright.sync_api import expect

import explainer
from tests import tiny
from tests.pages.acts import choose, settle, visit

pytestmark = pytest.mark.browser

HOSTILE = "![x](http://127.0.0.1:9/x) <s>$a$b$ :smile:"


def test_a_sentence_opens_with_its_concepts_and_another_can_be_typed(page, address):
    run = explainer.open_run("tiny")
    page.goto(f"{address}/concepts?run=tiny&class=POSITIVE")
    expect(page.get_by_role("link", name="Explain a text")).to_be_hidden()
    sentence = page.locator(".card a.sentence").first
    row = int(re.search(r"row (\d+)", sentence.inner_text())[1])
    sentence.click()
    text = run.results.texts.table.set_index("row")["text"][row]
    expect(page.get_by_label("Your text")).to_have_value(text)
    expect(page.locator(".row.why").first).to_contain_text(
        f"{run.explain_text(text).concepts['removal_effect'][0]:+.2f}"
    )

    page.get_by_label("Your text").fill(f"superb {HOSTILE}")
    page.get_by_role("button", name="Explain", exact=True).click()
    settle(page)  # until then the earlier text stands beside it
    expect(page.locator(".reading")).to_contain_text("(http")
    page.locator(".reading sup").evaluate_all("marks => marks.forEach(mark => mark.remove())")
    expect(page.locator(".reading .typed")).to_have_text(f"superb {HOSTILE}")
    page.locator("button.row.why").first.click()
    expect(page).to_have_url(re.compile("/concepts"))


@pytest.mark.slow
def test_a_suspicion_is_added_checked_erased_and_reported(page, serve, run, home):
    with serve(home) as address:
        page.goto(f"{address}/suspicion?run=tiny&class=NEGATIVE")
        page.get_by_role("button", name="negation").click()
        expect(page.get_by_role("textbox", name="Name", exact=True)).to_have_value("negation")
        page.get_by_role("textbox", name="Name", exact=True).fill(HOSTILE)
        page.get_by_role("textbox", name="Words, with commas between").fill("soup, superb")
        page.get_by_role("button", name="Add and test it").click()
        expect(page.locator(".answer")).to_contain_text("“superb” pushes most towards POSITIVE")
        expect(page.get_by_role("button", name=HOSTILE)).to_be_visible()
        page.get_by_role("button", name="Show POSITIVE").click()
        expect(page.get_by_role("button", name="Show POSITIVE")).to_have_count(0)
        settle(page)  # until then the earlier buttons stand beside the new ones

        page.get_by_role("button", name="Erase it").click()
        page.get_by_role("button", name="Erase and measure").click()
        expect(page.locator(".answer")).to_contain_text("After erasing")

        visit(page, "Check")
        page.get_by_role("button", name="Check this run's model").click()
        expect(page.locator(".answer")).to_contain_text("The check fails")
        expect(page.locator(".statement")).to_contain_text("“superb”")

        visit(page, "Report")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the report").click()
        assert "After erasing" in download.value.path().read_text(encoding="utf-8")

        concept = run.results.concepts.own["id"].iloc[0]
        for name in ("concepts", "findings", "gallery", "experiments", "quality", "runs", "map"):
            page.goto(f"{address}/{name}?run=tiny&class=POSITIVE&found_in=all&concept={concept}")
            expect(page.get_by_test_id("stMain").locator(".ce").first).to_be_visible()
            settle(page)
            assert page.locator("[data-testid=stException], .notice.error").all_inner_texts() == []


def test_errors_and_a_comparison_are_shown_read_only(page, serve, run, home, planted):
    data = tiny.corpus().replace({"text": {"[Cc]able": "zq"}}, regex=True)
    data.loc[0:30:2, "text"] += " Superb superb."
    explainer.explain(planted.model, data, name="later", progress=False).errors(progress=False)
    explainer.compare("tiny", "later", progress=False)
    with serve(home, "--read-only") as address:
        page.goto(f"{address}/errors?run=later")
        expect(page.locator(".answer")).to_contain_text("of the NEGATIVE texts that hold")
        expect(page.locator(".statement")).to_contain_text("calls NEGATIVE texts POSITIVE")
        expect(page.locator("button.chip").first).to_contain_text("superb")
        page.locator("a.sentence").first.click()
        expect(page.locator(".notice")).to_contain_text("runs no model")
        expect(page.locator(".reading mark").first).to_be_visible()

        page.goto(f"{address}/compare?run=tiny")
        choose(page, "The later run", "later")
        expect(page.locator(".answer")).to_contain_text("The answer changed for 0 of")
        expect(page.locator(".statement").last).to_contain_text("With only another seed")
        page.locator(".changes").get_by_role("button", name="zq").first.click()
        expect(page).to_have_url(re.compile("/concepts.*run=later"))
