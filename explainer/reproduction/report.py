"""The study's tables and figures: `report.md`, and `report.html`, which opens offline. Neither quotes a text."""

import html
import re
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from explainer.core.outputs import writing_to
from explainer.display.markup import Html, join, table, tag
from explainer.display.plots.cloud import word_cloud
from explainer.display.plots.experiments import outcome_chart
from explainer.display.plots.quality import separation_curve
from explainer.display.plots.style import GREY, class_colour
from explainer.reproduction.claims import HEADERS, RULE, Section, Study, sections
from explainer.reproduction.study import PRESETS

TITLE = 'A reproduction of "Concept-Based Explanations for Neural Language Models"'
_NAMES = {"paper": "The paper preset", "default": "Our default"}
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #22252e; max-width: 76rem; margin: 2rem auto; padding: 0 1.5rem; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.2rem; margin: 2rem 0 0.3rem; }
table { border-collapse: collapse; width: 100%; font-size: 0.9rem; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: 0.25rem 0.5rem; border-bottom: 1px solid #d9dbe1; }
.charts, .clouds { display: grid; gap: 0.6rem 1rem; grid-template-columns: repeat(2, minmax(0, 1fr)); }
.clouds { grid-template-columns: repeat(5, minmax(0, 1fr)); }
.cloud { font-family: Helvetica, Arial, "Liberation Sans", sans-serif; }
figure { margin: 0; break-inside: avoid; } figcaption { font-weight: 600; font-size: 0.9rem; color: #22252e; }
.clouds figure { border: 1px solid #d9dbe1; border-radius: 0.5rem; padding: 0.4rem 0.6rem; }
"""


def write_report(study: Study, folder: Path) -> list[Section]:
    """Write both reports into the folder, and return their sections."""
    tables = sections(study)
    with writing_to(folder):
        (folder / "report.md").write_text("\n\n".join(_markdown(study, tables)) + "\n", encoding="utf-8")
        (folder / "report.html").write_text(_html_page(study, tables), encoding="utf-8")
    return tables


def _setup_paragraph(study: Study) -> str:
    """The report's opening paragraph: the data, the layers and the limits of this study."""
    plan, model = study["plan"], study["model"]
    tested = (
        "all held-out texts" if plan["test_texts"] is None else f"up to {plan['test_texts']:,} held-out texts a class"
    )
    return (
        f"{plan['data']}: {model['training_texts']:,} training and {model['held_out_texts']:,} held-out texts, read to "
        f"{model['max_tokens']} tokens, with seed {plan['seed']}. The positive class is {plan['positive']!r}. The "
        f"paper preset explains layer {study['paper run']['layer']}, and our default layer "
        f"{study['default run']['layer']}. Ablation and injection use {tested}. The paper used 232,074 Reddit posts. "
        "Their label is the subreddit that they came from, so no model of them is a clinical tool."
    )


def _escape_markdown(text: str) -> str:
    """Text on one line, escaped so that Markdown shows it literally."""
    return re.sub(r"([\\`*_|\[\]~$])", r"\\\1", html.escape(" ".join(text.split()), quote=False))


def _markdown(study: Study, tables: list[Section]) -> Iterator[str]:
    """Yield the blocks of `report.md`."""
    yield from (f"# {TITLE}", _escape_markdown(_setup_paragraph(study)), RULE)
    for section in tables:
        rows = [HEADERS, ["---"] * len(HEADERS), *(map(_escape_markdown, astuple(claim)) for claim in section.claims)]
        yield from (f"## {section.title}", section.note, "\n".join(f"| {' | '.join(row)} |" for row in rows))


def _html_page(study: Study, tables: list[Section]) -> str:
    body = [tag("h1", TITLE), tag("p", _setup_paragraph(study)), tag("p", RULE.replace("`", ""))]
    for section in tables:
        rows = table([header.replace("`", "") for header in HEADERS], map(astuple, section.claims))
        body += [tag("h2", section.title), tag("p", section.note), rows]
    body += [
        tag("h2", "Tables 2 and 3, at the raised threshold"),
        tag("div.charts", *_causal_charts(study), id="tests"),
    ]
    body += [tag("h2", "Figure 3"), tag("div.charts", *_separation_charts(study)), *_clouds(study)]
    head = [
        Html('<meta charset="utf-8">'),
        tag("title", TITLE),
        tag("style", Html(_STYLE)),
        tag("script", Html(get_plotlyjs())),
    ]
    return "<!doctype html>" + tag("html", tag("head", *head), tag("body", *body), lang="en")


def _figure(plot: go.Figure, caption: str) -> Html:
    plot.layout.template = "plotly_white"
    drawn = plot.to_html(include_plotlyjs=False, full_html=False, config={"displayModeBar": False})
    return tag("figure", tag("figcaption", caption), Html(drawn))


def _causal_charts(study: Study) -> Iterator[Html]:
    """Charts of ablation and injection under each preset, which share their axis."""
    for kind, column, measure in (("ablation", "top", "recall"), ("injection", "words", "specificity")):
        frames = {preset: pd.DataFrame(study[f"{preset} {kind}"]["raised"]) for preset in PRESETS}
        lowest = max(min((frame["before"] + frame["low"]).min() for frame in frames.values()), 0)
        for preset, frame in frames.items():
            yield _figure(
                outcome_chart(frame, frame[column], measure, class_colour(0), lowest), f"{_NAMES[preset]}: {kind}"
            )


def _separation_charts(study: Study) -> Iterator[Html]:
    """The paper's figure 3: cluster separation by the number of clusters, for each class and preset."""
    for key, title in (("silhouette", "Silhouette"), ("davies_bouldin", "Davies-Bouldin")):
        for class_id, side in enumerate(("positive", "negative")):
            for preset in PRESETS:
                plot = separation_curve(
                    study[f"{preset} {side} quality"]["clustering"], key, title, class_colour(class_id)
                )
                yield _figure(plot, f"{_NAMES[preset]}: the {side} class")


def _clouds(study: Study) -> Iterator[Html]:
    """The paper's figures 5 and 6: word clouds of the highest and the lowest concepts."""
    for number, end, colour in ((5, "highest", class_colour(0)), (6, "lowest", GREY)):
        for preset in PRESETS:
            clouds = (
                tag(
                    "figure",
                    Html(word_cloud(row["words"], limit=14)),
                    tag("figcaption", f"{row['name']}: {row['tcav']:.2f}"),
                )
                for row in study[f"{preset} scores"][end]
            )
            title = tag("h2", f"Figure {number}, the {end} scores. {_NAMES[preset]}")
            yield join([title, tag("div.clouds", *clouds, style=f"color: {colour}")])
