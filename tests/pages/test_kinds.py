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
