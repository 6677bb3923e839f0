"""The page does what it shows, also for a hasty user on a busy machine."""

import os
import shlex
import subprocess
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect

import explainer
from explainer.audit.gate import EXIT_STATUS
from explainer.jobs import queue
from explainer.runs import workspace
from tests import tiny
from tests.pages.acts import busy, download, enter, query, settle, visit

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def test_the_address_is_the_screen_after_forty_switches_and_back_takes_one_press(page, address):
    page.goto(f"{address}/concepts?run=tiny&threshold=0")
    with busy():
        for number in range(40):
            name = tiny.class_names(2)[(number + 1) % 2]
            page.locator(".classes").get_by_role("button", name=name).first.click()
            if number % 8 > 5:  # the other clicks do not wait for the page
                expect(page.locator(".answer .class-name").first).to_have_text(name)
                settle(page)
                assert (query(page)["class"], query(page)["threshold"]) == (name, "0")
    page.go_back()
    expect(page.locator(".answer .class-name").first).to_have_text("POSITIVE")


def test_a_click_acts_on_what_was_just_typed_or_switched(page, serve, run, home, tmp_path):
    concept = run.concepts("POSITIVE").iloc[0]
    run.erase([concept["id"]], progress=False)
    with serve(home) as address, busy():
        page.goto(f"{address}/report?run=tiny")
        assert "(row " in download(page, "Download the report")[1].read_text(encoding="utf-8")
        page.get_by_text("Quote source sentences").click()
        assert "(row " not in download(page, "Download the report")[1].read_text(encoding="utf-8")
        page.get_by_role("link", name="Concepts").click()
        visit(page, "Report")
        expect(page.get_by_label("Quote source sentences")).not_to_be_checked()

        page.goto(f"{address}/erase?run=tiny&class=POSITIVE&concepts={concept['id']}")
        page.get_by_label("A new folder").fill(str(tmp_path / "typed"))
        page.get_by_role("button", name="Save it").click()
        expect(page.get_by_text("Saving it in")).to_contain_text(str(tmp_path / "typed"))

        other = page.context.new_page()  # while that job runs
        other.goto(f"{address}/runs?run=tiny")
        other.get_by_role("tab", name="All runs").click()
        for _ in range(5):
            assert len(pd.read_csv(download(other, "CSV")[1])) == 400
        expect(page.get_by_text("It is saved in")).to_be_visible()
        assert (tmp_path / "typed" / "config.json").is_file()


def test_the_check_pages_command_gives_its_outcome_on_a_sampled_run(page, serve, home, planted, tmp_path):
    explainer.explain(planted.model, planted.csv, name="sampled", max_texts=100, progress=False)
    with serve(home) as address:
        page.goto(f"{address}/check?class=POSITIVE&words_of=typed&words=soup")
        enter(page, "Limit on the effect", "")
        page.get_by_role("textbox", name="Limit on the share flipped").fill("0.1")
        page.get_by_role("button", name="Check this run's model").click()
        shown = page.locator(".statement").inner_text()
        page.reload()
        expect(page.get_by_role("textbox", name="Limit on the share flipped")).to_have_value("0.1")
        for name in ("rules.toml", "check-texts.json"):
            (tmp_path / name).write_bytes(download(page, name)[1].read_bytes())
        command = shlex.split(page.locator("code").last.inner_text())
    ran = subprocess.run([sys.executable, "-m", *command], cwd=tmp_path, capture_output=True, text=True, env=os.environ)
    outcome, _, sentence = shown.partition(" ")
    assert (ran.returncode, sentence in ran.stdout) == (EXIT_STATUS[outcome.lower()], True)


def test_nothing_typed_is_lost_and_nothing_is_done_twice(page, serve, run, home, planted):
    concept_id = run.concepts("NEGATIVE")["id"][0]
    with serve(home) as address:
        page.goto(f"{address}/concepts?run=tiny&concept={concept_id}")
        page.get_by_role("button", name="Rename or note").click()
        page.get_by_label("Note", exact=True).fill("mine")
        run.results.extras.annotate(concept_id, None, "theirs")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("save again to replace that")).to_contain_text("theirs")
        expect(page.get_by_label("Note", exact=True)).to_have_value("mine")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".card .note")).to_have_text("mine")

        page.goto(f"{address}/concepts?run=tiny&concept={run.concepts('POSITIVE')['id'][0]}")
        expect(page.get_by_text("is not in this ranking")).to_contain_text("was found in POSITIVE")
        page.goto(f"{address}/gallery?run=tiny&rank_by=effect")
        expect(page.get_by_text("none has one yet")).to_be_visible()

        page.goto(f"{address}/runs")
        page.locator("input[type=file]").set_input_files(planted.csv)
        enter(page, "hub id", planted.model)
        page.get_by_role("button", name="Start the run").dblclick()
        expect(page.get_by_role("button", name="See what it relies on")).to_be_visible()
        assert [job.run_name for job in queue.all_jobs() if job.arguments[0] == "run"] == ["texts"]
        assert sorted(workspace.finished_runs()) == ["texts", "tiny"]


def test_a_mistake_in_a_form_names_the_control(page, address, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as writer:
        for name in ("one", "two"):
            tiny.corpus(20).to_excel(writer, sheet_name=name, index=False)
    page.goto(f"{address}/runs")
    page.locator("input[type=file]").set_input_files(tmp_path / "two.xlsx")
    expect(page.get_by_role("alert")).to_contain_text("“Sheet”")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
