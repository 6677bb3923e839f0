"""An action does what the page showed when the user took it."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import explainer
from explainer.jobs import queue
from tests import tiny
from tests.pages.acts import choose, delay_messages, enter, query, settle, visit

pytestmark = pytest.mark.browser


def test_a_click_on_a_button_that_is_being_replaced_keeps_its_target(page, address):
    first, second = explainer.open_run("tiny").concepts("NEGATIVE")["id"][:2]
    delay_messages(page, 1000)
    page.goto(f"{address}/concepts?run=tiny")
    expect(page.locator(".card h2")).to_contain_text(first)
    test = page.get_by_role("button", name="Test this concept").element_handle()
    # In one go, so that the answer to the first click cannot arrive before the second.
    page.locator(f".row[data-pick={second}]").evaluate(
        "(row, test) => { row.click(); setTimeout(() => test.click(), 300) }", test
    )
    expect(page).to_have_url(re.compile("/experiments"))
    expect(page.get_by_test_id("stMultiSelect")).to_contain_text(f"({first})")


def test_the_words_in_the_box_are_tested_and_a_double_click_deletes_one_concept(page, serve, run, home):
    for name in ("soup", "superb"):
        run.add_concept(name, words=[name], progress=False)
    with serve(home) as address:
        page.goto(f"{address}/suspicion?run=tiny")
        box = page.get_by_role("textbox", name="Words, with commas between")
        box.press_sequentially("soup")
        page.get_by_role("button", name="negation").click()
        expect(box).to_have_value(re.compile("^not, no, never"))
        box.fill("red\nlight blue\tgreen")  # as pasted from a spreadsheet
        related = page.locator(".choices", has_text="Related words").get_by_role("button").first
        word = related.inner_text()
        related.click()
        expect(box).to_have_value(f"red, light blue, green, {word}")
        page.get_by_role("button", name="Add and test it").click()
        page.get_by_test_id("stMain").get_by_role("button", name="Cancel").wait_for()
        (job,) = queue.all_jobs()
        queue.cancel(job)
        assert job.option("--words") == f"red,light blue,green,{word}"

        page.goto(f"{address}/suspicion?run=tiny&own=superb")
        page.get_by_role("button", name="Delete").click()
        page.get_by_role("button", name="Delete this concept").click()
        expect(page.locator(".choices [aria-pressed]", has_text="superb")).to_have_count(0)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        settle(page)
        expect(page.get_by_role("button", name="Delete this concept")).to_be_hidden()
        assert "soup" in explainer.open_run("tiny").results.concepts.own["name"].tolist()


def test_a_run_that_is_too_small_to_test_words_keeps_its_form(page, address, planted):
    run = explainer.explain(planted.model, tiny.corpus()[:12], name="twelve", progress=False)
    assert run.results.texts.held_out.sum() < 2
    run.add_concept("earlier", words=["superb"], progress=False)
    page.goto(f"{address}/suspicion?run=twelve&own_name=new&own_words=soup")
    page.get_by_role("button", name="Add and test it").click()
    expect(page.get_by_role("alert")).to_have_text([re.compile("at least 2 held-out texts")] * 2)
    expect(page.get_by_label("Name", exact=True)).to_have_value("new")
    expect(page.get_by_role("button", name="Delete")).to_be_visible()
    assert not [job for job in queue.all_jobs() if job.run_name == "twelve"]


def test_a_run_that_is_cancelled_after_it_was_saved_is_resumed_for_its_findings(page, serve, home, planted):
    explainer.explain(planted.model, planted.csv, name="late", max_texts=60, progress=False)  # saved, without findings
    options = [f"--model={planted.model}", f"--data={planted.csv}", "--name=late", "--max-texts=60", "--budget=1500"]
    queue.cancel(queue.start(["run", *options]))
    with serve(home) as address:
        page.goto(f"{address}/runs")
        expect(page.get_by_text("cancelled before it had its findings")).to_be_visible()
        page.get_by_role("button", name="Resume").click()
        page.get_by_role("button", name="See what it relies on").click()
        expect(page.get_by_text("Each class's leading concepts")).to_be_visible()
        expect(page.get_by_role("button", name="Seek findings")).to_have_count(0)


def test_the_form_names_its_controls_and_keeps_its_file(page, address, tmp_path):
    texts = tiny.corpus(40)
    pd.concat([texts["text"][::-1].rename("title").reset_index(drop=True), texts], axis=1).to_csv(
        tmp_path / "two.csv", index=False
    )
    page.goto(f"{address}/runs?run=tiny")
    enter(page, "Or the path of a file", "~no-such-user/x.csv")
    expect(page.get_by_role("alert")).to_contain_text("'~no-such-user' is no user's home folder")
    page.locator("input[type=file]").set_input_files(tmp_path / "two.csv")
    warning = page.locator(".notice.warning", has_text="The model reads only")
    expect(warning).to_contain_text("“Text column”")
    expect(warning).not_to_contain_text("--")
    visit(page, "Concepts")
    expect(page.locator(".ranked")).to_be_visible()
    visit(page, "Runs")
    expect(page.locator(".statement")).to_have_text("40 texts with 2 labels.")
    page.get_by_test_id("stMultiSelect").first.get_by_role("button", name="Clear all").click()
    choose(page, "Text column", "title")
    expect(page.locator("td .typed").first).to_have_text(texts["text"].iloc[-1])
    expect(warning).to_have_count(0)


def test_a_class_that_the_model_never_predicts_is_named_as_such(page, address):
    model, tokenizer = tiny.trained_model()
    model.classifier.bias.data[1] -= 30
    explainer.explain((model, tokenizer), tiny.corpus(200), name="never", progress=False).ablate(
        "POSITIVE", progress=False
    )
    page.goto(f"{address}/concepts?run=never&class=POSITIVE")
    expect(page.locator(".answer")).to_contain_text("The model calls none of the 200 texts POSITIVE.")
    expect(page.locator(".answer")).not_to_contain_text("push towards POSITIVE")
    visit(page, "Experiments")
    expect(page.locator(".statement")).to_contain_text("removing words cannot show anything")


def test_the_chosen_row_and_its_card_come_into_sight(page, address):
    table = explainer.open_run("tiny").concepts("NEGATIVE")
    chosen = page.locator(".row[aria-pressed=true]")
    page.goto(f"{address}/concepts?run=tiny&search=horr")
    visit(page, "Gallery")
    page.locator(".gallery").nth(1).locator(".card").first.click()
    expect(chosen).to_have_attribute("data-pick", table["id"].iloc[-1])
    expect(chosen).to_be_in_viewport()
    page.locator(".rows").evaluate("list => list.scrollTop = 0")
    enter(page, "Exact value", "1000")
    expect(page.locator(".answer")).to_contain_text("At this threshold")
    expect(chosen).to_be_in_viewport()

    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{address}/concepts?run=tiny")
    page.locator(".row").nth(1).click()
    expect(page.locator(".card h2")).to_contain_text(table["id"][1])
    expect(page.locator(".card h2")).to_be_in_viewport()


def test_the_repair_page_also_answers_at_its_documented_url(page, address):
    concept_id = explainer.open_run("tiny").concepts("POSITIVE")["id"][0]
    page.goto(f"{address}/erase?run=tiny&class=POSITIVE&concepts={concept_id}")
    expect(page.get_by_role("button", name="Erase and measure")).to_be_visible()
    assert query(page) == {"run": "tiny", "class": "POSITIVE", "concepts": concept_id}
