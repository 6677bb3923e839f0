import pytest
from playwright.sync_api import expect

import explainer
from tests import tiny
from tests.pages.acts import choose, settle

pytestmark = pytest.mark.browser


def run_the_test(page):
    settle(page)
    page.get_by_role("button", name="Run the test").click()
    expect(page.get_by_text("Measured on the real model")).to_be_visible()


def test_ablation_runs_live_and_is_stored(page, address):
    page.goto(f"{address}/experiments?run=tiny&class=POSITIVE")
    run_the_test(page)
    page.reload()
    row = explainer.open_run("tiny").ablate("POSITIVE", progress=False).iloc[0]
    expect(page.locator(".statement")).to_contain_text(f"takes recall from {row['before']:.0%} to {row['after']:.0%}")
    expect(page.locator(".scatterlayer .trace")).to_have_count(3)
    expect(page.locator(".sentence:has(del)")).to_have_count(round((row["before"] - row["after"]) * row["texts"]))


def test_a_concept_goes_to_an_experiment_in_one_click(page, address):
    run = explainer.open_run("tiny")
    concept = run.concepts("NEGATIVE").iloc[0]
    page.goto(f"{address}/concepts?run=tiny")
    page.get_by_role("button", name="Test this concept").click()
    expect(page.get_by_text("Ablation:")).to_be_visible()
    page.get_by_text("Insert their words").click()
    expect(page.get_by_label("Words to insert")).to_be_visible()
    run_the_test(page)
    row = run.inject("NEGATIVE", concepts=[concept["id"]], words=3, progress=False).iloc[0]
    expect(page.locator(".statement")).to_contain_text(f"specificity from {row['before']:.0%} to {row['after']:.0%}")
    assert {word.strip() for word in page.locator(".sentence ins").all_inner_texts()} == set(concept["words"])


@pytest.mark.parametrize(
    ("comparison", "titles"),
    [("Sense and spelling", ["By sense", "By spelling"]), ("Two thresholds", ["Threshold 0.001", "Threshold 0"])],
)
@pytest.mark.slow
def test_two_variants_stand_side_by_side(page, address, comparison, titles):
    page.goto(f"{address}/experiments?run=tiny&threshold=0.001")
    choose(page, "Delete or mask", "mask" if comparison == "Two thresholds" else "delete")
    choose(page, "Side by side", comparison)
    page.get_by_role("button", name="the test").click()
    expect(page.get_by_text("Measured on the real model")).to_be_visible()
    expect(page.locator(".ce h2")).to_have_text(titles)
    expect(page.locator(".js-plotly-plot")).to_have_count(2)


def test_a_new_question_whose_controls_are_stored_starts_afresh(page, address):
    run = explainer.open_run("tiny")
    first, second = run.concepts("POSITIVE")["id"][1:3]
    run.ablate("POSITIVE", concepts=[first], progress=False)
    page.goto(f"{address}/experiments?run=tiny&class=POSITIVE&concepts={second}")
    run_the_test(page)
    words = run.ablate("POSITIVE", concepts=[second], progress=False)["words_removed"][0]
    expect(page.locator(".statement")).to_contain_text(f"({words} word" if words else "No word of")


def test_a_rare_concept_opens_in_the_injection_test(page, address):
    rare = explainer.open_run("tiny").concepts("NEGATIVE").sort_values("texts").iloc[0]
    page.goto(f"{address}/concepts?run=tiny&concept={rare['id']}")
    page.get_by_role("button", name="Test this concept").click()
    expect(page.get_by_text("Injection:")).to_be_visible()
    page.get_by_text("Remove concepts").click()
    expect(page.get_by_text("Ablation:")).to_be_visible()


def test_a_missing_model_gets_a_message(page, address):
    explainer.explain(tiny.random_model(), tiny.corpus(200), name="unsaved", progress=False)
    page.goto(f"{address}/experiments?run=unsaved")
    page.get_by_role("button", name="Run the test").click()
    expect(page.get_by_role("alert")).to_contain_text("never saved")
