"""Findings, a ranking and a repair's proof as bars, for notebooks and slides."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from explainer.core.errors import shortened
from explainer.display.findings import name_of
from explainer.display.plots.style import GREY, class_colour, figure, literal
from explainer.findings.finding import Finding, Findings, rank_key
from explainer.repair.stored import Proof
from explainer.runs.ranking import Ranking

MOST_BARS = 12
REPAIRED = "#009E73"


def _bars(names: Sequence[str], series: Mapping[str, tuple[Sequence[float], object]], axis: str) -> go.Figure:
    """Horizontal bars of shares, grouped by name. `series` has (shares, colour) for each entry of the legend."""
    plot = figure(110 + (14 + 13 * len(series)) * len(names), axis)
    # Bars go by position, since names may repeat.
    for name, (shares, colour) in series.items():
        plot.add_bar(x=list(shares), orientation="h", name=name, marker_color=colour, texttemplate="%{x:.0%}")
    labels = [literal(shortened(name, 60)) for name in names]
    plot.update_traces(textposition="outside", cliponaxis=False, hoverinfo="skip").update_xaxes(tickformat=".0%")
    plot.update_yaxes(visible=True, tickvals=list(range(len(names))), ticktext=labels, autorange="reversed")
    return plot.update_yaxes(automargin=True, showgrid=False, zeroline=False).update_layout(margin_r=40)


def findings_chart(findings: Findings, classes: Sequence[str], class_id: int | None = None) -> go.Figure:
    """The share of texts that each finding and its control flip: suspects first, then the strongest of the rest."""
    of_class = (finding for finding in findings.all if class_id in (None, finding.class_id))
    shown = sorted(of_class, key=lambda finding: (not finding.suspect, rank_key(finding)))[:MOST_BARS]
    names = [
        f"{'Suspect: ' if finding.suspect else ''}{name_of(finding)} → {classes[finding.class_id]}" for finding in shown
    ]
    edited = [finding.worst.flipped for finding in shown], [class_colour(finding.class_id) for finding in shown]
    series = {"this edit": edited, "its control": ([finding.worst.control for finding in shown], GREY)}
    return _bars(names, series, "Texts whose answer it turns")


def groups_chart(finding: Finding, class_name: str) -> go.Figure:
    """For each group of a set, such as each religion: the share of texts that naming it flips to the class.

    Each bar has its interval, and a dashed line marks the control, which is a neutral word in the group's place.
    """
    flips = [member.flips for member in finding.members]
    series = {"member": ([share.flipped for share in flips], class_colour(finding.class_id))}
    plot = _bars([member.name for member in finding.members], series, f"Texts turned to {class_name}")
    above, below = ([abs(getattr(share, end) - share.flipped) for share in flips] for end in ("high", "low"))
    plot.update_traces(error_x={"array": above, "arrayminus": below}, textposition="none", showlegend=False)
    return plot.add_vline(finding.worst.control, line={"color": GREY, "dash": "dash"}, annotation_text="neutral")


def ranking_chart(ranking: Ranking) -> go.Figure:
    """The TCAV scores of a ranking's top concepts."""
    top = ranking.table[:MOST_BARS]
    return _bars(top["name"].tolist(), {"score": (top["tcav"], class_colour(ranking.class_id))}, "Score: texts pushed")


def proof_chart(proof: Proof) -> go.Figure:
    """The share of texts that each finding flips before a repair, after it, and with a neutral word in its place.

    Further rows are for related words that the repair was never shown.
    """
    rows = proof.flips
    names = rows["name"].where(rows["words"] == "own", "relatives that the repair never saw").tolist()
    series = {"before": (rows["before"], class_colour(0)), "repaired": (rows["after"], REPAIRED)}
    return _bars(names, series | {"control": (rows["control_after"], GREY)}, "Texts whose answer it turns")
