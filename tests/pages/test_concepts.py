import re

import pytest
from playwright.sync_api import expect

import explainer
from tests import tiny
from tests.pages.acts import enter, visit

pytestmark = pytest.mark.browser

IN_VIEW = """[...document.querySelectorAll('body *')]
    .filter(one => one.checkVisibility() && one.getBoundingClientRect().top < innerHeight)
    .filter(one => !one.matches('details:not([open])'))
    .flatMap(one => [...one.childNodes].filter(node => node.nodeType == 3).map(node => node.data)).join(' ')"""


def expect_ranking(page, table):
    expect(page.locator(".row .name")).to_have_text(table["name"].tolist())
    expect(page.locator(".row > .number:not(.faint)")).to_have_text([f"{score:.2f}" for score in table["tcav"]])


def test_the_first_screen_gives_the_answer_and_what_a_score_means(page, address):
    page.goto(f"{address}/?run=tiny")
    table = explainer.open_run("tiny").concepts("NEGATIVE")
    expect(page.locator(".answer")).to_contain_text(f"strongest push towards NEGATIVE comes from {table['name'][0]}")
    texts = len(explainer.open_run("tiny").gradients("NEGATIVE"))
    expect_ranking(page, table)
    assert not re.search(r"(?i)TCAV|log-odds|\bp =|layer", page.evaluate(IN_VIEW))
    page.get_by_text("How exactly?").click()
    assert re.search(f"TCAV.*{texts} texts.*layer 2 of 4.*999 random", page.evaluate(IN_VIEW))
    expect(page.get_by_role("link", name="app", exact=True)).to_have_count(0)


def test_a_click_anywhere_on_a_row_opens_cloud_words_and_sentences(page, address):
    run = explainer.open_run("tiny")
    page.goto(f"{address}/concepts?run=tiny")
    for place, part in [(3, ".name"), (1, ".bar"), (4, ".faint >> nth=-1")]:
        concept = run.concepts("NEGATIVE").iloc[place]
        page.locator(".row").nth(place).locator(part).click()
        expect(page.locator(".card h2")).to_have_text(f"{concept['name']} {concept['id']}")
        expect(page.locator(".words button")).to_have_text([f"{w} {n}" for w, n in concept["words"].items()])
        expect(page.locator(".cloud text").first).to_have_text(next(iter(concept["words"])))
        occurrences = run.occurrences(concept["id"])
        expect(page.locator(".sentence .typed")).to_have_text(occurrences.drop_duplicates("row")["text"].tolist())
        expect(page.locator(".sentence mark")).to_have_text(occurrences["word"].tolist())


def test_the_threshold_reranks_keeps_the_concept_and_goes_back(page, address):
    run = explainer.open_run("tiny")
    default, at_zero = run.concepts("POSITIVE"), run.concepts("POSITIVE", threshold=0)
    page.goto(f"{address}/concepts?run=tiny&class=positive&concept={default['id'][2]}")
    expect_ranking(page, default)

    page.get_by_role("slider").press("Home")
    expect_ranking(page, at_zero)
    risen = [default["id"].tolist().index(key) - place for place, key in enumerate(at_zero["id"])]
    expect(page.locator(".move")).to_have_text([f"▲{n}" if n > 0 else f"▼{-n}" if n else "" for n in risen])
    expect(page.locator(".row[aria-pressed=true]")).to_have_attribute("data-pick", default["id"][2])

    for typed, shown in [("1e-12", "more than 1e-12"), ("abc", "'abc' is not a number"), ("0.001", "more than 0.001")]:
        enter(page, "Exact value", typed)
        expect(page.get_by_test_id("stMain")).to_contain_text(shown)
    page.get_by_role("button", name="Default").click()
    expect(page).not_to_have_url(re.compile("threshold"))
    expect_ranking(page, default)


def test_search_finds_the_concepts_that_hold_a_word(page, address):
    table = explainer.open_run("tiny").concepts("NEGATIVE")
    page.goto(f"{address}/concepts?run=tiny")
    page.get_by_placeholder("Search by word").fill("Horr")
    expect_ranking(page, table[["horrid" in words for words in table["words"]]])
    page.get_by_placeholder("Search by word").fill("zzz")
    expect(page.locator(".notice")).to_contain_text("No concept here")


def test_a_deep_link_opens_on_a_fresh_server_and_carries_over(page, serve, run, home):
    table = run.concepts("POSITIVE", method="paper", threshold=1e-12)
    with serve(home) as address:
        page.goto(f"{address}/gallery?run=tiny&class=POSITIVE&method=paper&threshold=1e-12&concept={table['id'][4]}")
        expect(page.locator(".gallery .name").first).to_have_text(table["name"][0])
        page.get_by_role("link", name="Concepts").click()
        expect_ranking(page, table)
        expect(page.locator(".card h2")).to_contain_text(table["id"][4])


def test_two_tabs_each_get_their_own_rows(page, address):
    run, other = explainer.open_run("tiny"), page.context.new_page()
    page.goto(f"{address}/concepts?run=tiny&class=NEGATIVE", wait_until="commit")
    other.goto(f"{address}/concepts?run=tiny&class=POSITIVE&threshold=0", wait_until="commit")
    expect_ranking(page, run.concepts("NEGATIVE"))
    expect_ranking(other, run.concepts("POSITIVE", threshold=0))


def test_a_run_made_meanwhile_appears(page, address, planted):
    page.goto(f"{address}/concepts?run=later")
    expect(page.locator(".notice")).to_contain_text("There is no finished run 'later'")
    run = explainer.explain(planted.model, planted.csv, name="later", layer=4, progress=False)
    expect_ranking(page, run.concepts("NEGATIVE"))
    expect(page.locator(".notice.warning")).to_contain_text("last layer")


def test_users_text_is_shown_as_typed(page, address):
    odd = "![x](http://127.0.0.1:9/x) <s>b</s> <img src=http://127.0.0.1:9/y> $a$b$ :smile: [SEP] =1+1 **c**"
    names = {0: "<b>![no](http://127.0.0.1:9/z)", 1: "$yes$ :smile:"}
    model = tiny.random_model(id2label=names, label2id={name: number for number, name in names.items()})
    frame = tiny.corpus(60).assign(text=lambda rows: rows["text"] + " " + odd, label=[0, 1] * 30)
    run = explainer.explain(model, frame, name="odd", progress=False)
    page.goto(f"{address}/concepts?run=odd")
    texts = run.occurrences(run.concepts(names[0])["id"][0]).drop_duplicates("row")["text"][:50].tolist()
    expect(page.locator(".sentence .typed")).to_have_text(texts)
    for name in ("Gallery", "Experiments"):
        visit(page, name)
        expect(page).to_have_title(re.compile(name))
        expect(page.locator(".classes button")).to_have_text(list(names.values()))
    expect(page.get_by_test_id("stMain")).to_contain_text(f"the share of {names[0]} texts")
    expect(page.locator("[data-testid=stMain] :is(img, s, .katex)")).to_have_count(0)


def test_a_chinese_concept_has_a_legible_cloud(page, address):
    frame = tiny.corpus(60).assign(text=lambda rows: rows["text"] + " 非常好看的电影")
    run = explainer.explain(tiny.random_model(), frame, name="chinese", clusters=3, progress=False)
    concept = next(row for row in run.concepts("NEGATIVE").itertuples() if "电影" in row.words)
    page.goto(f"{address}/concepts?run=chinese&concept={concept.id}")
    expect(page.locator(".cloud")).to_contain_text("电影")
    boxes = [word.bounding_box() for word in page.locator(".cloud text").all()]
    centres = [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]
    for box in boxes:
        assert box["height"] >= 9
        assert sum(0 < x - box["x"] < box["width"] and 0 < y - box["y"] < box["height"] for x, y in centres) == 1


def test_an_empty_workspace_starts_the_demo_once_and_it_can_be_cancelled(page, serve, home):
    with serve(home) as address:
        page.goto(address)
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator(".notice")).to_contain_text("The demo was cancelled")
        page.reload()
        expect(page.get_by_role("button", name="Build the demo")).to_be_visible()
