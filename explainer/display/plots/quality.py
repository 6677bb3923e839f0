"""The Quality page's plots."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from explainer.display.plots.style import GREY, class_colour, figure, literal
from explainer.evaluation.faithfulness import TOP
from explainer.runs.ranking import Ranking


def _mark(plot: go.Figure, x: float, name: str, dash: str = "dot") -> None:
    """Draw a vertical line at `x`, named in the legend."""
    line = {"color": GREY, "dash": dash, "width": 1.5}
    plot.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, yref="paper", line=line, name=name, showlegend=True)


def score_against_effect(ranking: Ranking) -> go.Figure:
    """A scatter of the tested concepts' scores and measured effects, with the ranking's top ten filled in."""
    tested = ranking.table.dropna(subset="effect")
    plot = figure(270, "Score (TCAV)", "Measured effect")
    groups = [
        ("top ten", tested[:TOP], class_colour(ranking.class_id), "circle"),
        ("others", tested[TOP:], GREY, "circle-open"),
    ]
    for name, rows, colour, symbol in groups:
        plot.add_scatter(
            x=rows["tcav"],
            y=rows["effect"],
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 9 if name == "top ten" else 6},
            text=[literal(name) for name in rows["name"]],
            hovertemplate="%{text}<br>score %{x:.2f}, effect %{y:+.2f}<extra></extra>",
        )
    return plot


def faithfulness_curve(curve: pd.DataFrame, colour: str) -> go.Figure:
    """One method's top-ten share and ρ. The thresholds are evenly spaced, as on the slider."""
    plot = figure(250, "Threshold", "Faithfulness")
    labels = [f"{threshold:.2g}" for threshold in curve["threshold"]]
    for column, name, dash in (("top_ten_share", "top-ten share", "solid"), ("rho", "ρ", "dash")):
        line = {"color": colour, "dash": dash}
        plot.add_scatter(
            y=curve[column], name=name, mode="lines", line=line, text=labels, hovertemplate="%{y:.2f} at %{text}"
        )
    _mark(plot, int(curve["default"].to_numpy().argmax()), "default")
    plot.layout.xaxis.update(tickvals=list(range(0, len(labels), 4)), ticktext=labels[::4])
    plot.layout.yaxis.range = [min(0, *curve[["top_ten_share", "rho"]].fillna(0).min()) - 0.02, 1.02]
    return plot


def separation_curve(clustering: Mapping[str, Any], key: str, title: str, colour: str) -> go.Figure:
    """One measure against the number of clusters, as in the paper's figure 3."""
    cuts = clustering["cuts"]
    plot = figure(230, "Clusters", title)
    plot.add_scatter(
        x=[row["clusters"] for row in cuts],
        y=[row[key] for row in cuts],
        mode="lines+markers",
        line_color=colour,
        showlegend=False,
        text=[row["concepts"] for row in cuts],
        hovertemplate="%{x} clusters, %{text} concepts: %{y:.3f}<extra></extra>",
    )
    _mark(plot, clustering["clusters"], "this run")
    return plot
