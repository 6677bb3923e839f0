"""Findings, a ranking and a repair's proof as bars, for notebooks and slides."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from explainer.core.errors import shortened
from explainer.display.findings import name_of
from explainer.display.plots.style import GREY, class_colour, figure, literal
from explainer.findings.stored import Findings, rank_key
from explainer.repair.stored import Proof
from explainer.runs.ranking import Ranking

MOST = 12
REPAIRED = "#009E73"


def _bars(names: Sequence[str], series: Mapping[str, tuple[Sequence[float], object]], axis: str) -> go.Figure:
    """Each series has its shares and its colours. Bars go by position, since names may repeat."""
    plot = figure(110 + (14 + 13 * len(series)) * len(names), axis)
    for name, (shares, colour) in series.items():
        plot.add_bar(x=list(shares), orientation="h", name=name, marker_color=colour, texttemplate="%{x:.0%}")
    labels = [literal(shortened(name, 60)) for name in names]
    plot.update_traces(textposition="outside", cliponaxis=False, hoverinfo="skip").update_xaxes(tickformat=".0%")
    plot.update_yaxes(visible=True, tickvals=list(range(len(names))), ticktext=labels, autorange="reversed")
    return plot.update_yaxes(automargin=True, showgrid=False, zeroline=False).update_layout(margin_r=40)


def findings_chart(found: Findings, classes: Sequence[str], class_id: int | None = None) -> go.Figure:
    """The suspects, and then the strongest of the rest."""
    own = (one for one in found.all if class_id in (None, one.class_id))
    some = sorted(own, key=lambda one: (not one.suspect, rank_key(one)))[:MOST]
    names = [f"{'Suspect: ' * one.suspect}{name_of(one)} → {classes[one.class_id]}" for one in some]
    edited = [one.flipped for one in some], [class_colour(one.class_id) for one in some]
    series = {"this edit": edited, "its control": ([one.random_flipped for one in some], GREY)}
    return _bars(names, series, "Other texts turned to the class")


def ranking_chart(ranking: Ranking) -> go.Figure:
    top = ranking.table[:MOST]
    return _bars(top["name"].tolist(), {"score": (top["tcav"], class_colour(ranking.class_id))}, "Score: texts pushed")


def proof_chart(proof: Proof) -> go.Figure:
    rows = proof.flips
    names = rows["name"].where(rows["words"] == "own", "relatives that the repair never saw").tolist()
    series = {"before": (rows["before"], class_colour(0)), "repaired": (rows["after"], REPAIRED)}
    return _bars(names, series | {"control": (rows["control_after"], GREY)}, "Other texts turned to the class")
