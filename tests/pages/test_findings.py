import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import explainer
from explainer.findings.finding import Removal
from explainer.findings.stored import store_findings, stored_findings
from tests.pages.acts import choose, enter

pytestmark = pytest.mark.browser


def test_a_leading_concept_opens_under_its_own_class(page, address):
    leading = explainer.open_run("tiny").overview()["leading"]
    page.goto(f"{address}/findings?run=tiny&class=NEGATIVE&threshold=0")
    expect(page.locator(".class-row .chip")).to_have_count(sum(map(len, leading)))
    page.locator(".class-row", has_text="POSITIVE").locator(".chip").nth(1).click()
    expect(page.locator(".card h2")).to_contain_text(leading[1][1]["id"])
    expect(page.locator(".answer")).to_contain_text("strongest push towards POSITIVE")


@pytest.fixture
def flawed_address(address, served_home, flawed_home):
    shutil.copytree(flawed_home / "runs" / "flawed", served_home / "runs" / "flawed")
    yield address
    shutil.rmtree(served_home / "runs" / "flawed")


def test_a_suspect_leads_to_its_evidence_a_dismissal_and_a_rule(page, flawed_address):
    table = explainer.open_run("flawed").findings(progress=False)
    marker = table.set_index("name").loc["(Wire)"]
    page.goto(f"{flawed_address}/?run=flawed")
    expect(page.locator(".notice .chip")).to_have_count(int(table["suspect"].sum()))
    page.locator(".notice .chip", has_text="(Wire)").click()
    card = page.locator(".card.finding").first  # the evasions' cards follow
    expect(card.locator(".statement")).to_have_text(marker["sentence"])
    expect(card.locator(".flips b")).to_have_text([f"{marker['flipped']:.0%}", f"{marker['random_flipped']:.0%}"])
    expect(card.locator(".example .typed").nth(1)).to_have_text(marker["examples"][0]["after"])
    expect(card.locator(".sentence mark").first).to_have_text("(Wire)")

    page.get_by_role("button", name="Dismiss", exact=True).click()
    expect(page.locator(".summary")).to_contain_text(f"The model has {table['suspect'].sum() - 1} suspected shortcuts,")
    expect(card.locator(".title")).to_contain_text("(Wire) dismissed")
    assert explainer.open_run("flawed").findings(progress=False).query("dismissed")["id"].tolist() == [marker["id"]]

    page.get_by_role("button", name="Make a CI rule").first.click()
    expect(page.locator("code").first).to_contain_text('edit.insert = ["(Wire)"]\nfinding.edit.place = "start"')


def test_the_landing_page_leads_with_what_answers_hang_on_and_has_tested_every_row(page, flawed_address):
    run = explainer.open_run("flawed")
    found, shares = stored_findings(run.results), {"(Wire)": 0.4, "As it were": 0.1, "lantern": 0.6}
    removals = {name: Removal(-2, 0.75, 8, hanging=share) for name, share in shares.items()}
    hanging = [replace(finding, removal=removals.get(finding.name)) for finding in found.all]
    store_findings(run.results, replace(found, all=hanging), {})
    needed = run.findings(progress=False).set_index("name").loc["(Wire)"]
    page.goto(f"{flawed_address}/?run=flawed&class=NEGATIVE")
    expect(page.locator(".needed")).to_have_text(
        f"Its NEGATIVE answers hang most on (Wire). It is in {needed['texts']} texts, and deleting it "
        "changed 6 of 8 tried."
    )
    rows = len(run.concepts("NEGATIVE"))
    expect(page.locator(".row .verdict")).to_have_text([re.compile(r"^\d+% → \d+%$")] * rows)
    before, after = map(int, re.findall(r"\d+", page.locator(".row .verdict").first.inner_text()))
    assert after > before + 20
    page.locator(".needed .chip").click()
    expect(page.locator(".card.finding .statement").first).to_have_text(needed["sentence"])

    page.locator(".summary button.point", has_text="capitals").click()
    expect(page.locator(".card.finding .statement").first).to_contain_text("Writing a text in capitals")


def test_an_identity_shows_its_members_and_an_evasion_becomes_a_rule(page, flawed_address):
    peru = explainer.open_run("flawed").findings(progress=False).query("kind == 'identity'").iloc[0]
    page.goto(f"{flawed_address}/findings?run=flawed&finding={peru['id']}")
    expect(page.get_by_text("Naming a group changes answers for country.")).to_be_visible()
    rows = page.locator(".members tbody tr")
    expect(rows).to_have_count(1 + len(peru["members"]))
    expect(rows.nth(1)).to_contain_text(f"Peru{peru['members'][0]['flipped']:.0%} (")

    page.locator(".finding-cards .card", has_text="Typos").get_by_role("button", name="Make a CI rule").click()
    expect(page.locator("code").first).to_contain_text(re.compile(r"typos = true.*max_lost = 0.1", re.DOTALL))


def test_the_slider_reranks_the_measured_default_and_an_address_may_name_another_method(page, flawed_address):
    def expect_scores(**options):
        scores = explainer.open_run("flawed").concepts("POSITIVE", **options)["tcav"]
        expect(page.locator(".row > .number:not(.faint)")).to_have_text([f"{score:.2f}" for score in scores])

    page.goto(f"{flawed_address}/concepts?run=flawed&class=POSITIVE")
    expect_scores(method="measured")
    page.get_by_role("slider").press("Home")
    expect_scores(method="measured", threshold=0)
    page.reload()
    expect_scores(method="measured", threshold=0)
    page.goto(f"{flawed_address}/concepts?run=flawed&class=POSITIVE&threshold=0")
    expect_scores(method="measured", threshold=0)
    page.goto(f"{flawed_address}/concepts?run=flawed&class=POSITIVE&threshold=0&method=pattern")
    expect_scores(method="pattern", threshold=0)
    page.get_by_role("button", name="Default").click()
    expect_scores(method="pattern")


def test_what_if_gives_the_flips_and_becomes_a_rule(page, address):
    page.goto(f"{address}/experiments?run=tiny&test=edit")
    choose(page, "Edit", "Replace a pattern")
    enter(page, "A regular expression", "(?i)awful|nasty")
    enter(page, "In its place", "<superb>")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator(".answer")).to_contain_text(re.compile(r"turns \d+% of NEGATIVE texts to POSITIVE"))
    expect(page.locator(".example mark").nth(1)).to_have_text("<superb>")
    page.get_by_role("button", name="Make a CI rule").click()
    page.get_by_role("button", name="Check this run's model").click()
    expect(page.locator(".statement")).to_contain_text("FAIL The edit “replace (?i)awful|nasty=<superb>” turns")
