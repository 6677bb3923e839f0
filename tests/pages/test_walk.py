"""A seeded random walk through the dashboard, at a person's speed, on a busy machine whose browser lags.

The walker keeps its own record of where it should be. After every step, the heading, the sidebar and the URL must
show that, and every action must hit it. WALK_SEEDS=1,2,3 takes other walks.
"""

import os
import random
import re

import pytest
from playwright.sync_api import expect

import explainer
from tests.pages.acts import busy, delay_messages, download, query, sidebar_link

pytestmark = [pytest.mark.browser, pytest.mark.slow]

LAYERS = {"tiny": 2, "deep": 3}  # these runs differ only in their layer
RUNS = [*LAYERS, "spare"]
CLASSES = ["NEGATIVE", "POSITIVE"]
LAG = 700  # milliseconds; long enough for a poll to fall between an action and its answer


class Walker:
    def __init__(self, page, seed):
        self.page, self.random = page, random.Random(seed)
        self.main, self.sidebar = page.get_by_test_id("stMain"), page.get_by_test_id("stSidebar")
        self.name, self.run, self.class_name, self.concept = "concepts", "tiny", CLASSES[0], None

    def pause(self):
        """A person does not wait for the page."""
        self.page.wait_for_timeout(self.random.uniform(150, 900))

    def other(self, choices, current):
        return self.random.choice([choice for choice in choices if choice != current])

    def check(self):
        page = self.page
        expect(page).to_have_title(re.compile(self.name.capitalize()))
        for name, value in {"run": self.run, "class": self.class_name, "concept": self.concept}.items():
            if value:
                expect(page).to_have_url(re.compile(rf"/{self.name}\?(.*&)?{name}={value}(&|$)"))
        expect(self.sidebar.get_by_role("combobox", name="Run", exact=True)).to_have_value(self.run)
        if self.name == "runs":
            expect(self.main.locator(".row.run[aria-pressed=true] .name")).to_have_text(self.run)
            expect(self.main.locator(".answer").last).to_have_text(self.run)
        else:
            expect(self.main.locator(".classes [aria-pressed=true]")).to_have_text(self.class_name)
        if self.name in ("concepts", "gallery"):
            expect(self.main.locator(".answer .class-name").first).to_have_text(self.class_name)
        if self.name == "concepts" and self.concept:
            expect(self.main.locator(".card h2 .faint")).to_have_text(self.concept)
            expect(self.main.locator(".row[aria-pressed=true]")).to_have_attribute("data-pick", self.concept)
        page.wait_for_selector("[data-test-script-state=notRunning]")

    def open(self, name):
        if self.name != name:
            sidebar_link(self.page, name.capitalize()).click()
            self.name = name
            if name == "runs":
                self.main.get_by_role("tab", name="All runs").click()
            self.check()

    def choose(self, label, option):
        self.sidebar.get_by_role("combobox", name=label, exact=True).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.pause()

    def pick(self, selector):
        """Click one of these elements, and give its id."""
        picked = self.random.choice(self.main.locator(selector).evaluate_all("all => all.map(e => e.dataset.pick)"))
        self.main.locator(f"{selector}[data-pick='{picked}']").click()
        self.pause()
        return picked

    def pick_run(self):
        self.open("runs")
        self.run, self.class_name, self.concept = self.pick(".row.run[aria-pressed=false]"), CLASSES[0], None

    def pick_concept(self):
        self.open("concepts")
        self.concept = self.pick(".row[aria-pressed=false]")

    def step_row_then_delete(self):
        self.pick_run()
        self.main.get_by_role("button", name="Delete").click()
        expect(self.page.get_by_text("This deletes").locator("b")).to_have_text(self.run)
        self.page.keyboard.press("Escape")

    def step_row_then_download(self):
        self.pick_run()
        assert download(self.page, "CSV")[0] == f"{self.run}-texts-by-concepts.csv"

    def step_row_then_another_page(self):
        self.pick_run()
        self.open("gallery")

    def step_run_then_another_page(self):
        self.run, self.class_name, self.concept = self.other(RUNS, self.run), CLASSES[0], None
        self.choose("Run", self.run)
        self.open(self.other(["concepts", "gallery"], self.name))

    def step_layer_then_another_page(self):
        if self.run not in LAYERS:
            self.run, self.class_name, self.concept = "tiny", CLASSES[0], None
            self.choose("Run", self.run)
            self.check()
        self.run, self.concept = self.other(LAYERS, self.run), None
        self.choose("Layer", str(LAYERS[self.run]))
        self.open(self.other(["concepts", "runs"], self.name))

    def step_class_and_back(self):
        self.open(self.random.choice(["concepts", "gallery"]))
        before = self.class_name, self.concept
        self.class_name, self.concept = self.pick(".classes button[aria-pressed=false]"), None
        if self.random.random() < 0.5:
            self.check()
            self.page.go_back()
            self.class_name, self.concept = before

    def step_concept_then_threshold(self):
        self.pick_concept()
        self.main.get_by_role("slider").press("Home")
        self.pause()
        expect(self.main.get_by_role("textbox", name="Exact value")).to_have_value("0")
        self.main.get_by_role("button", name="Default").click()
        expect(self.page).not_to_have_url(re.compile("threshold"))

    def step_concept_then_experiment(self):
        self.pick_concept()
        self.main.get_by_role("button", name="Test this concept").click()
        self.name = "experiments"
        expect(self.main.get_by_test_id("stMultiSelect")).to_contain_text(f"({self.concept})")
        assert query(self.page)["concepts"] == self.concept

    def step_cloud(self):
        self.open("gallery")
        self.name, self.concept = "concepts", self.pick(".gallery .card")


@pytest.mark.parametrize("seed", os.environ.get("WALK_SEEDS", "0").split(","))
def test_heading_url_and_target_agree_after_every_step(page, serve, run, home, planted, seed):
    explainer.explain(planted.model, planted.csv, name="deep", layer=LAYERS["deep"], progress=False)
    explainer.explain(planted.model, planted.csv, name="spare", max_texts=150, progress=False)
    walker = Walker(page, seed)
    steps = [name for name in vars(Walker) if name.startswith("step_")] * 2
    walker.random.shuffle(steps)
    delay_messages(page, LAG)
    with serve(home) as address:
        page.goto(f"{address}/concepts?run=tiny&class=NEGATIVE")
        walker.check()
        with busy():
            for step in steps:
                print(step)  # pytest shows these if the walk fails
                getattr(walker, step)()
                walker.check()
                walker.pause()
