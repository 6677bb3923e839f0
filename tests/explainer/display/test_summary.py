"""The one-page summary, in each of its formats."""

import re
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from markdown_it import MarkdownIt

import explainer
from explainer.display.summary import summary_of, suspect_steps
from explainer.display.summary_formats import summary_lines
from explainer.display.what_if import suite_answer
from explainer.findings.stored import store_findings, stored_findings

HEADINGS = [
    "Accuracy",
    "Suspected shortcuts",
    "Groups",
    "Evasion",
    "Weakest slices",
    "Repairs",
    "Not tested",
    "What to do next",
]


def markdown(run, folder):
    return run.report(folder / "summary.md", summary=True).read_text(encoding="utf-8")


def test_it_answers_in_order_and_gives_the_gravest_suspects_their_figures(flawed_run, tmp_path):
    page, sections = markdown(flawed_run, tmp_path), summary_of(flawed_run.results).sections
    assert re.findall("(?m)^### (.*)", page) == HEADINGS
    assert "On 900 texts" in page and flawed_run.results.meta.created[:10] in page
    texts = flawed_run.results.texts
    assert f"accuracy is {(texts.predicted == texts.labels).all(axis=1).mean():.1%}" in page
    rows = flawed_run.findings(progress=False).set_index("id")
    barred = [point for point in sections["Suspected shortcuts"] if point.finding_id]
    gravest = [suspect.id for suspect in stored_findings(flawed_run.results).suspects]
    assert len(barred) >= 3 and [point.finding_id for point in barred] == gravest[: len(barred)]
    for point in barred:
        assert (point.grade, point.share) == tuple(rows.loc[point.finding_id, ["severity", "flipped"]])


def test_many_suspects_with_long_names_still_fit_a_page(flawed_run, tmp_path):
    found = stored_findings(flawed_run.results)
    copies = [replace(found.suspects[0], id=f"f{n:07}", given_name="a very long name " * 30) for n in range(40)]
    store_findings(flawed_run.results, replace(found, all=[*found.all, *copies]), {})
    page = markdown(flawed_run, tmp_path)
    assert f"{len(found.suspects) + 40} suspected shortcuts" in page
    assert len(re.findall(r"\S*\w\S*", page)) <= 500


def test_a_model_without_suspects_is_never_called_safe_and_no_repair_is_offered(flawed_run):
    shown = "\n".join(summary_lines(summary_of(explainer.open_run("sound").results)))
    assert "No shortcut is suspected." in shown
    assert "Not tested: Other kinds of text." in shown
    assert not re.search(r"(?i)\bsafe|explainer repair", shown)


def test_a_run_without_findings_says_that_none_were_sought(run):
    shown = "\n".join(summary_lines(summary_of(run.results)))
    assert "Suspected shortcuts: None were sought." in shown
    assert "Anything that the model should not rely on." in shown


def test_an_evasion_that_was_tried_on_a_few_texts_is_not_ruled_out():
    def answer(texts):
        return suite_answer([SimpleNamespace(texts=texts)] * 7, ["a", "b"])

    with patch("explainer.display.what_if.weaknesses", return_value=[]):
        assert answer(4).startswith("Too few texts were tried (4)")
        assert answer(100).startswith("None of the 7 edits")


def test_a_dismissed_suspect_is_fair_evidence_and_is_not_offered_for_repair(flawed_run):
    def offered():
        return " ".join(step.command for step in suspect_steps(flawed_run.results))

    for suspect in stored_findings(flawed_run.results).suspects:
        assert f"--findings {suspect.id}" in offered()
        flawed_run.annotate(suspect.id, dismissed=True)
        assert suspect.id not in offered()
    assert not offered()


@pytest.mark.parametrize("name", ["![x](http://127.0.0.1:9/x)", "<img src=x>", "*a* `b` @c", "a\n# b"])
def test_a_users_text_makes_no_markdown(flawed_run, tmp_path, name):
    flawed_run.annotate(stored_findings(flawed_run.results).suspects[0].id, name=name)
    rendered = re.sub("<!--.*?-->", "", MarkdownIt().render(markdown(flawed_run, tmp_path)))
    assert set(re.findall(r"<(\w+)", rendered)) == {"h2", "h3", "p", "ul", "li", "strong", "code"}
    assert " ".join(name.split()).replace("<", "&lt;").replace(">", "&gt;") in rendered


def test_the_report_folds_all_but_the_summary(cli, flawed_run, tmp_path):
    whole = flawed_run.report(tmp_path / "report.html").read_text(encoding="utf-8")
    in_view = re.sub("(?s)<details>.*</details>", "", whole)
    assert re.findall("<dt>(.*?)</dt>", in_view) == HEADINGS
    assert 'class="example"' in whole and 'class="example"' not in in_view
    assert cli("report", "flawed", "--summary", "--out", tmp_path / "report.html").status == 0
    assert "<details>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "--summary" in cli("report", "flawed", "--out", tmp_path / "report.md").err
