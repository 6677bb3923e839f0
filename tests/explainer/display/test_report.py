import shlex
from html.parser import HTMLParser

import pytest

import explainer
from explainer.display.provenance import repeating_command
from tests import tiny

HOSTILE = '<script>alert(1)</script><img src="http://127.0.0.1:9/x">'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_it_holds_what_was_measured_and_noted_as_text_and_needs_nothing_else(run, tmp_path, monkeypatch):
    monkeypatch.setattr("explainer.causal.verdicts.LOOKS", (16, 32))
    own, best = run.add_concept(HOSTILE, words=["superb", "lovely"], progress=False), run.concepts("POSITIVE").iloc[0]
    verdict = run.verify("POSITIVE", concepts=[own], progress=False).iloc[0]
    run.word_effects(own, "POSITIVE", progress=False)
    injected = run.inject("POSITIVE", top=1, words=2, progress=False)
    run.ablate("POSITIVE", top=1, progress=False)
    run.erase([own], progress=False)
    run.results.extras.annotate(best["id"], None, f"My note {HOSTILE}")

    page = Page(explainer.open_run("tiny", model="moved away").report(tmp_path / "new" / "report.html"))
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "href"}
    for expected in (
        f"My note {HOSTILE}",
        f"“{best['name']}”",
        f"{verdict['effect']:+.2f}",
        f"{injected['after'][0]:.1%}",
        "Removing concepts from POSITIVE",
        "pushes most towards POSITIVE",
        "After erasing",
        run.results.meta.model.fingerprint,
    ):
        assert expected in page.text


def test_no_texts_leaves_out_every_source_sentence(cli, explain, tmp_path):
    data = tiny.corpus(200)
    explain(tiny.random_model(), data, name="wrong")  # it has errors to quote, too
    for flag, quoted in (("--texts", True), ("--no-texts", False)):
        assert cli("report", "wrong", "--out", tmp_path / "report.html", flag).status == 0
        shown = Page(tmp_path / "report.html").text
        assert "Errors" in shown
        assert any(text[:-1] in shown for text in data["text"]) == quoted


@pytest.mark.parametrize("name", ["notes.html", "."])
def test_only_a_report_is_overwritten(run, tmp_path, name):
    (tmp_path / "notes.html").write_text("mine")
    with pytest.raises(explainer.ExplainerError, match="--out"):
        run.report(tmp_path / name)
    assert (tmp_path / "notes.html").read_text() == "mine"


def test_html_is_not_written_under_another_formats_name(run, tmp_path):
    with pytest.raises(explainer.ExplainerError, match="PDF"):
        run.report(tmp_path / "report.pdf")
    assert not (tmp_path / "report.pdf").exists()


@pytest.mark.parametrize("many", [1, 8])
def test_each_class_has_its_recall_and_its_best_concept(run, tmp_path, monkeypatch, many):
    monkeypatch.setattr("explainer.display.report_concepts.MANY_CLASSES", many)
    shown = Page(run.report(tmp_path / "report.html")).text
    for row in run.overview().to_dict("records"):
        assert f"{row['class']} recall {row['recall']:.0%}" in shown
        assert row["leading"][0]["name"] in shown
    assert shown.count("A concept's score (TCAV)") == min(many, 2)


def test_its_command_makes_the_same_run(cli, explain, planted, tmp_path, monkeypatch):
    tiny.corpus(120).replace({"NEGATIVE": "it's bad", "POSITIVE": "good"}).to_csv(tmp_path / "my texts.csv")
    options = {"label_map": {"it's bad": "NEGATIVE", "good": "POSITIVE"}, "seed": 3, "layer": 1, "max_texts": 100}
    first = explain(planted.model, tmp_path / "my texts.csv", name="first", stop_words=[], **options)
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(repeating_command(first.results, paths=True))[1:], "--name", "again").status == 0
    assert explainer.open_run("again").concepts("POSITIVE").equals(first.concepts("POSITIVE"))
