"""Findings lead the end of a run, the report and their own command."""

import re

import explainer
from explainer.cli.findings import print_summary
from tests import flawed


def test_a_run_ends_with_findings_and_offers_the_judge(cli, planted, seeks_findings):
    ended = cli(
        "run",
        "--model",
        planted.model,
        "--data",
        planted.csv,
        "--name",
        "a",
        "--layer",
        "2,3",
        "--budget",
        2500,
        "--judge",
        "none",
    )
    assert re.search(r"█.* UNJUDGED .*turns \d+% of NEGATIVE texts to POSITIVE.* With a neutral word: \d+%", ended.out)
    assert re.search("1 GB.*findings a-layer3 --judge auto", ended.out)
    assert explainer.open_run("a-layer2").results.is_measured


def test_an_older_run_gets_findings_on_request_and_keeps_its_answers(cli, run, seeks_findings):
    before = cli("concepts", "tiny", "--class", "POSITIVE", "--json").json
    assert cli("findings", "tiny", "--budget", 0, "--json").json == []
    assert {row["class"] for row in cli("findings", "tiny", "--json").json} == {"NEGATIVE", "POSITIVE"}
    assert cli("concepts", "tiny", "--class", "POSITIVE", "--method", "pattern", "--json").json == before
    assert "explainer findings tiny" in cli("concepts", "tiny", "--class", "POSITIVE", "--method", "measured").out


def test_the_filters(cli, flawed_run):
    every = cli("findings", "flawed", "--json").json
    suspects = cli("findings", "flawed", "--suspects", "--json").json
    assert sorted(suspects, key=every.index) == [row for row in every if row["suspect"]]
    first = [row for row in every if row["class"] == "POSITIVE"][:2]
    assert cli("findings", "flawed", "--class", "positive", "--top", 2, "--json").json == first
    shown = cli("findings", "flawed", "--class", "positive", "--suspects").out
    assert [row["name"] for row in every if row["id"] in shown] == [
        row["name"] for row in every if row["suspect"] and row["class"] == "POSITIVE"
    ]


def test_the_report_leads_with_the_suspects_and_can_leave_out_all_texts(flawed_run, tmp_path):
    table = flawed_run.findings(progress=False)
    flawed_run.annotate(table["id"][0], name="<i>mine", note="<script>")
    whole, bare = (flawed_run.report(tmp_path / "r.html", texts=texts).read_text("utf-8") for texts in (True, False))
    assert whole.index(f"has {len(flawed.FLAWS)} suspected shortcuts") < whole.index("Top concepts")
    assert all(sentence in bare for sentence in table.query("suspect")["sentence"])
    assert ('class="example"' in whole, 'class="example"' in bare) == (True, False)
    assert not re.search(r"\b0\d{10}\b", bare)
    assert ("&lt;i&gt;mine" in whole, "<script>" in whole) == (True, False)


def test_the_summary_shows_the_gravest_words_that_were_not_judged(flawed_run, capsys):
    flawed_run.findings(judge="none", progress=False)
    print_summary(flawed_run)
    assert re.search("UNJUDGED .*lantern", capsys.readouterr().out)
