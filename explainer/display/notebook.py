"""Runs and results as Jupyter shows them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

import pandas as pd

from explainer.audit.comparison import Comparison
from explainer.audit.error_analysis import Errors
from explainer.audit.judging import Check
from explainer.audit.prediction import Prediction
from explainer.audit.tracing import Trace
from explainer.core.errors import shortened
from explainer.core.showing import html_of
from explainer.display import (
    checking,
    comparison,
    error_analysis,
    finding_cards,
    groups,
    prediction,
    repair,
    tracing,
)
from explainer.display.erasure import share_removed
from explainer.display.markup import Html, table, tag
from explainer.display.summary import summary_of
from explainer.display.summary_formats import summary_html
from explainer.model.record import TrainedModel
from explainer.repair.data import BalancedData
from explainer.repair.erasure import Erasure
from explainer.repair.stored import Proof, Repair
from explainer.runs.results import Results

ROWS, CARDS = 10, 4
_STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8") + finding_cards.STYLE


def _output(*parts: object) -> Html:
    """Wrap a cell's output, so that our style reaches nothing else and MathJax leaves dollar signs alone."""
    style = tag("style", Html(f".concept-explainer {{ {_STYLE} }}"))
    return tag("div.concept-explainer.tex2jax_ignore.mathjax_ignore", style, *parts)


def _register_html(parts: Callable[[Any], list[object]]) -> Callable[[Any], list[object]]:
    """Make the decorated function the HTML of the type with which its parameter `result` is annotated."""
    html_of.register(get_type_hints(parts)["result"], lambda result: _output(*parts(result)))
    return parts


def _lead(text: str) -> Html:
    return tag("p", tag("b", text))


def _table_head(rows: pd.DataFrame, columns: str) -> Html:
    """The first `ROWS` rows as an HTML table. `columns` are separated by spaces."""

    def cell(value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:.{7 if 0.999 < value < 1 else 3}g}"  # nearly sure is not sure
        return shortened(str(value), 200)

    shown = rows[columns.split()][:ROWS].itertuples(index=False)
    hint = tag("p.hint", f"These are the first {ROWS} of {len(rows):,} rows.") if len(rows) > ROWS else ""
    return tag("div", table(columns.split(), (map(cell, row) for row in shown)), hint) if len(rows) else Html()  # type: ignore[misc]


def run_html(results: Results) -> str:
    """A run's one-page summary."""
    hint = tag("p.hint", "In Python, these commands are the run's methods, such as run.findings().")
    return _output(summary_html(summary_of(results), "h3"), hint)


@_register_html
def _prediction(result: Prediction) -> list[object]:
    pieces = (piece if row is None else tag("mark", piece) for piece, row in prediction.pieces(result))
    rows = result.concepts.assign(words=result.concepts["words"].map(", ".join))
    text = tag("p.typed", *pieces)
    return [
        _lead(prediction.headline(result)),
        text,
        tag("p", prediction.smallest_edit(result)),
        _table_head(rows, "words concept removal_effect probability flips"),
        tag("p.hint", prediction.SIMILAR_MEANING),
        _table_head(result.similar, "row text label predicted"),
    ]


@_register_html
def _errors(result: Errors) -> list[object]:
    concepts = _table_head(result.concepts, "label predicted name in_errors in_right q_value repaired")
    return [
        _lead(*error_analysis.slice_sentences(result, 1)),
        error_analysis.slices_html(result, ROWS),
        table(groups.RATE_HEADERS, by_group) if (by_group := groups.rate_cells(result.groups, ROWS)) else "",
        tag("p", error_analysis.headline(result)),
        _table_head(result.confusions, "label predicted errors right"),
        concepts,
    ]


@_register_html
def _comparison(result: Comparison) -> list[object]:
    changed = comparison.changed_findings(result)[:ROWS]
    return [
        _lead(comparison.answers_headline(result)),
        table(comparison.ACCURACY_HEADERS, comparison.accuracy_cells(result)) if len(result.accuracy) else "",
        *(tag("p", sentence) for sentence, _ in comparison.changed_groups(result, CARDS)),
        _lead(comparison.findings_headline(result)),
        table(comparison.FINDING_HEADERS, map(comparison.finding_cells, changed)) if changed else "",
        *(tag("p", comparison.headline(result, name)) for name in result.classes["class"][:ROWS]),
    ]


@_register_html
def _check(result: Check) -> list[object]:
    lines = (
        tag("p", tag("b", row["outcome"].upper()), " ", checking.headline(row))
        for row in result.rules.to_dict("records")
    )
    return [_lead(checking.ANSWERS[result.outcome]), *lines]


@_register_html
def _trace(result: Trace) -> list[object]:
    return [
        _lead(tracing.headline(result)),
        table(tracing.HEADERS, tracing.cells(result)),
        tag("p.hint", tracing.MEANING),
    ]


@_register_html
def _erasure(result: Erasure) -> list[object]:
    rows = _table_head(result.figures, "measure name class texts before after random_after")
    return [repair.figure(repair.erasure_bars(result.turned)), tag("p", share_removed(result)), rows]


@_register_html
def _proof(result: Proof) -> list[object]:
    return [_lead(repair.headline(result)), repair.details(result)]


@_register_html
def _data(result: BalancedData) -> list[object]:
    return [tag("p", repair.data_sentence(result))]


@_register_html
def _repair(result: Repair) -> list[object]:
    return [*(_proof(result.proof) if result.proof else ()), *(_data(result.data) if result.data else ())]


@_register_html
def _trained(result: TrainedModel) -> list[object]:
    marks = f"The model gets {result.accuracy:.1%} of the held-out texts right, and its mean F1 is {result.f1:.3f}."
    return [
        _lead(marks),
        tag("p", f"It is in {result.folder}. Its classes are {shortened(', '.join(result.classes), 300)}."),
    ]
