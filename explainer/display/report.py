"""A run's results as one file without scripts: the summary, and all else folded under it. It runs no model."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from explainer.audit.error_analysis import ErrorAnalysis
from explainer.core.errors import Cure, ExplainerError
from explainer.core.outputs import write_file
from explainer.display import (
    finding_cards,
    overview,
    report_concepts,
    report_findings,
)
from explainer.display.markup import Html, table, tag
from explainer.display.notes import warnings_of
from explainer.display.provenance import facts, repeating_command
from explainer.display.summary import summary_of
from explainer.display.summary_formats import summary_html, summary_markdown
from explainer.model.interface import Model
from explainer.runs.ranking import rank
from explainer.runs.results import Results
from explainer.texts.privacy import FEWEST_HOLDERS

_MARK = '<meta name="generator" content="Concept Explainer">'
_WITHOUT_TEXTS = (
    f"This report leaves out all source sentences, and every word that fewer than {FEWEST_HOLDERS} texts hold. Its "
    "links, addresses, @names, long numbers and codes are made up."
)
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def write_report(results: Results, model: Model, out: str | os.PathLike[str], texts: bool, summary: bool) -> Path:
    """Write the report, or its `summary` alone, and return the path. Only an earlier report is overwritten."""
    path = Path(out).expanduser().absolute()
    is_markdown = path.suffix.lower() == ".md"
    if not (path.suffix.lower() in ("", ".html", ".htm") or (is_markdown and summary)):
        raise ExplainerError(
            "A report is HTML, which a browser prints as a PDF. Only its summary can be Markdown.",
            Cure("out", "Give --out a name that ends in .html, or one that ends in .md with --summary."),
        )
    with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError), path.open("rb") as file:
        if (start := file.read(500)) and _MARK.encode() not in start:
            raise ExplainerError(f"{path} exists, and is no report.", Cure("out", "Give --out the path of a new file."))
    if is_markdown:
        content = report_markdown(results, texts=texts)
    else:
        content = report_html(results, model, texts=texts, summary=summary)
    write_file(path, content.encode(), Cure("out", "Give --out a file such as report.html."))
    return path


def _shareable(results: Results, texts: bool) -> Results:
    """Without `texts`, a view of the run that names no word, number or address that only a few of its texts hold."""
    return results if texts else Results(results.folder, redacted=True)


def report_markdown(results: Results, *, texts: bool) -> str:
    """The summary alone, as Markdown. Its first line is a comment by which it can be told from other files."""
    return f"<!-- {_MARK} -->\n\n{summary_markdown(summary_of(_shareable(results, texts)))}"


def report_html(results: Results, model: Model, *, texts: bool, summary: bool = False, paths: bool = True) -> str:
    """The whole report, or its `summary` alone. Without `paths`, a model's folder goes by its name alone."""
    results = _shareable(results, texts)
    with results.file.kept_open():
        first_page = summary_of(results)
        body = [summary_html(first_page, "h1"), *(() if summary else _folded(results, model, texts, paths))]
    head = [
        Html(f'<meta charset="utf-8">{_MARK}<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        Html('<meta name="viewport" content="width=device-width">'),
        tag("title", first_page.title),
        tag("style", Html(Path(__file__).with_suffix(".css").read_text(encoding="utf-8") + finding_cards.STYLE)),
    ]
    return "<!doctype html>" + tag("html", tag("head", *head), tag("body", *body), lang="en")


def _folded(results: Results, model: Model, texts: bool, paths: bool) -> Iterator[Html]:
    """The sections that have something to say, each closed, under the switch that shows the texts that they quote."""
    rankings = [rank(results, class_id) for class_id in results.concepts.class_ids]
    errors = ErrorAnalysis(results, model, report_concepts.CARDS).tables() if results.meta.labelled else None
    sections: dict[str, Iterable[Html]] = {
        "Warnings": [tag("p", line) for line in [*warnings_of(results), *overview.notes(results)]],
        "Findings": report_findings.findings_section(results, texts),
        "Evasion": report_findings.evasion_section(results, texts),
        "Your edits": report_findings.own_edits_section(results, texts),
        "Errors": report_findings.errors_section(errors, texts),
        "Repairs": report_findings.repairs_section(results),
        "Top concepts": report_concepts.top_concepts_section(results, rankings, texts),
        "Your concepts": report_concepts.own_concepts_section(results, model),
        "Experiments": report_concepts.experiments_section(results),
        "Erasures": report_concepts.erasures_section(results),
        "Notes": report_concepts.notes_section(results),
        "To repeat it": [
            table([], facts(results, paths).items()),
            tag("p", "In the data's folder:"),
            tag("pre", repeating_command(results, paths)),
        ],
    }
    switch = tag("label.switch", Html('<input type="checkbox" id="quotes">'), " Show the texts that the sections quote")
    yield switch if texts else tag("p.hint.switch", _WITHOUT_TEXTS)
    for title, section in sections.items():
        if parts := list(section):
            yield tag("details", tag("summary", tag("h2", title)), *parts)
