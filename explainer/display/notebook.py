"""Runs and results as Jupyter shows them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

import pandas as pd

from explainer.audit.checking import Check
from explainer.audit.comparison import Comparison
from explainer.audit.error_analysis import Errors
from explainer.audit.prediction import Prediction
from explainer.audit.tracing import Trace
from explainer.core.errors import shortened
from explainer.core.showing import html_of
from explainer.display import checking, comparison, error_analysis, finding_cards, findings, prediction, repair, tracing
from explainer.display.erasure import share_removed
from explainer.display.markup import Html, table, tag
from explainer.findings.stored import stored_findings
from explainer.model.record import TrainedModel
from explainer.repair.data import BalancedData
from explainer.repair.erasure import Erasure
from explainer.repair.stored import Proof, Repair
from explainer.runs.results import Results

ROWS, CARDS = 10, 4
_STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8") + finding_cards.STYLE


def _output(*parts: object) -> Html:
    """Its style reaches nothing else, and MathJax leaves the user's dollar signs alone."""
    style = tag("style", Html(f".concept-explainer {{ {_STYLE} }}"))
    return tag("div.concept-explainer.tex2jax_ignore.mathjax_ignore", style, *parts)


def _shows(parts: Callable[[Any], list[object]]) -> Callable[[Any], list[object]]:
    html_of.register(get_type_hints(parts)["found"], lambda found: _output(*parts(found)))
    return parts


def _lead(text: str) -> Html:
    return tag("p", tag("b", text))


def _rows(rows: pd.DataFrame, columns: str) -> Html:
    def cell(value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:.{7 if 0.999 < value < 1 else 3}g}"  # nearly sure is not sure
        return shortened(str(value), 200)

    shown = rows[columns.split()][:ROWS].itertuples(index=False)
    more = tag("p.hint", f"These are the first {ROWS} of {len(rows):,} rows.") if len(rows) > ROWS else ""
    return tag("div", table(columns.split(), (map(cell, row) for row in shown)), more) if len(rows) else Html()  # type: ignore[misc]


def run_html(results: Results) -> str:
    model, found = Path(results.meta.model.source).name or "a model from Python", stored_findings(results)
    sizes = f"{len(results.texts):,} texts, with {len(results.concepts):,} concepts"
    facts = f"Run “{results.folder.name}”: {model} on {sizes}."
    if found is None:
        return _output(_lead(facts), tag("p.hint", "It has no findings yet: run.findings() seeks them."))
    some = [*found.suspects[:CARDS], *findings.leading(found, 1)][:CARDS]
    cards = (finding_cards.card(one, results.classes[one.class_id], examples=1) for one in some)
    return _output(
        _lead(findings.answer(found)),
        tag("div.finding-cards", *cards),
        tag("p.hint", facts, " run.findings() lists all."),
    )


@_shows
def _prediction(found: Prediction) -> list[object]:
    pieces = (piece if row is None else tag("mark", piece) for piece, row in prediction.pieces(found))
    rows = found.concepts.assign(words=found.concepts["words"].map(", ".join))
    text = tag("p.typed", *pieces)
    return [_lead(prediction.headline(found)), text, _rows(rows, "words name removal_effect probability flips")]


@_shows
def _errors(found: Errors) -> list[object]:
    concepts = _rows(found.concepts, "label predicted name in_errors in_right q_value repaired")
    return [_lead(error_analysis.headline(found)), _rows(found.confusions, "label predicted errors right"), concepts]


@_shows
def _comparison(found: Comparison) -> list[object]:
    changed = found.findings[found.findings["change"] != "unchanged"]
    rows = _rows(changed, "class change name_before name_after flipped_before flipped_after")
    return [rows, *(tag("p", comparison.headline(found, name)) for name in found.classes["class"][:ROWS])]


@_shows
def _check(found: Check) -> list[object]:
    lines = (
        tag("p", tag("b", row["outcome"].upper()), " ", checking.headline(row))
        for row in found.rules.to_dict("records")
    )
    return [_lead(checking.ANSWERS[found.outcome]), *lines]


@_shows
def _trace(found: Trace) -> list[object]:
    return [
        _lead(tracing.headline(found)),
        table(tracing.HEADERS, tracing.cells(found)),
        tag("p.hint", tracing.MEANING),
    ]


@_shows
def _erasure(found: Erasure) -> list[object]:
    rows = _rows(found.figures, "measure name class texts before after random_after")
    return [repair.figure(repair.erasure_bars(found.flips.dropna())), tag("p", share_removed(found)), rows]


@_shows
def _proof(found: Proof) -> list[object]:
    return [_lead(repair.headline(found)), repair.details(found)]


@_shows
def _data(found: BalancedData) -> list[object]:
    return [tag("p", repair.data_sentence(found))]


@_shows
def _repair(found: Repair) -> list[object]:
    return [*(_proof(found.proof) if found.proof else ()), *(_data(found.data) if found.data else ())]


@_shows
def _trained(found: TrainedModel) -> list[object]:
    marks = f"The model gets {found.accuracy:.1%} of the held-out texts right, and its mean F1 is {found.f1:.3f}."
    return [
        _lead(marks),
        tag("p", f"It is in {found.folder}. Its classes are {shortened(', '.join(found.classes), 300)}."),
    ]
