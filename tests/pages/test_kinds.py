import pytest
from playwright.sync_api import expect

import explainer
from tests import kinds, tiny
from tests.pages.acts import choose, enter, settle

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_a_prompt_on_pairs_starts_from_the_form_and_a_function_is_only_browsed(page, serve, home, planted, tmp_path):
    (tmp_path / "own.py").write_text(
        f"import pathlib\npathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
        "def predict(texts): return [0.9 if 'great' in text.lower() else 0.2 for text in texts]"
    )
    function = f"{tmp_path}/own.py:predict"
    explainer.explain(function, planted.csv, name="own", encoder=planted.model, budget=1500, progress=False)
    (tmp_path / "ran").unlink()
    kinds.pairs(60).to_csv(tmp_path / "pairs.csv", index=False)
    with serve(home) as address:
        page.goto(f"{address}/concepts?run=own&class=POSITIVE")
        expect(page.locator(".row .name").first).to_contain_text("great")
        page.goto(f"{address}/text?run=own")
        expect(page.locator(".notice.warning")).to_contain_text("Use the command line")

        page.goto(f"{address}/runs")
        page.locator("input[type=file]").set_input_files(tmp_path / "pairs.csv")
        choose(page, "Second text of a pair", "claim")
        enter(page, "hub id", function)
        expect(page.get_by_role("alert")).to_contain_text("The dashboard never loads one")
        page.get_by_text("A prompt", exact=True).click()
        settle(page)
        enter(page, "hub id", tiny.save(kinds.language_model("t5"), tmp_path / "model"))
        page.get_by_role("textbox", name="Prompt").fill("{text} and {pair}")
        enter(page, "Answers", "NEGATIVE=awful, POSITIVE=great")
        page.get_by_role("button", name="Start the run").click()
        expect(page.get_by_role("button", name="See what it relies on").first).to_be_visible()
        task = explainer.open_run("pairs").results.task
        assert (task.prompt, task.answers, task.pairs) == (
            "{text} and {pair}",
            {"NEGATIVE": "awful", "POSITIVE": "great"},
            True,
        )
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_model_that_gives_a_score_asks_for_its_cutoff_and_takes_a_limit_on_tokens(page, serve, run, home, tmp_path):
    model, tokenizer = tiny.random_model(classes=1, problem_type="regression")
    texts = tiny.corpus(60).assign(label=[-0.5, 0.1, 0.9] * 20)
    texts.to_csv(tmp_path / "scored.csv", index=False)
    with serve(home) as address:
        page.goto(f"{address}/runs")
        enter(page, "Or the path of a file", tmp_path / "scored.csv")
        enter(page, "hub id", tiny.save((model, tokenizer), tmp_path / "model"))
        expect(page.get_by_text("gives each text a score")).to_be_visible()
        expect(page.get_by_role("button", name="Start the run")).to_have_count(0)
        enter(page, "Cutoff: the score", 0.25)
        page.get_by_role("spinbutton", name="Tokens at most").fill("9")
        page.get_by_role("button", name="Start the run").click()  # at once, without Enter
        expect(page.get_by_role("button", name="See what it relies on")).to_be_visible()
        results = explainer.open_run("scored").results
        assert (list(results.head.cutoffs.values()), results.meta.model.max_tokens) == ([0.25], 9)
        assert results.texts.labels.sum(axis=0).tolist() == [40, 20]

        page.goto(f"{address}/experiments?run=scored&test=sentence&sentence=superb+soup")
        score = model(**tokenizer("superb soup", return_tensors="pt")).logits.item()
        expect(page.locator(".card .statement")).to_have_text(f"Score: {score:.2f}")
