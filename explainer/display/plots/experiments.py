"""The paper's tables 2 and 3 as a chart."""

from collections.abc import Iterable

import pandas as pd
import plotly.graph_objects as go

from explainer.causal.experiments import Experiment
from explainer.display.experiments import measure_of
from explainer.display.plots.style import GREY, class_colour, figure


def experiment_chart(experiment: Experiment, table: pd.DataFrame, lowest: float = 0) -> go.Figure:
    """Chart an experiment so far. The axis has all the design's amounts, also those without a result yet."""
    design = experiment.design
    amounts = [condition.amount for condition in design.conditions]
    return outcome_chart(
        table, amounts, measure_of(experiment.results, design.kind), class_colour(design.class_id), lowest
    )


def outcome_chart(table: pd.DataFrame, amounts: Iterable[int], measure: str, colour: str, lowest: float) -> go.Figure:
    """Each condition's result by amount, with the 95% interval of its change. The y axis starts at `lowest`."""
    ticks = sorted({0, *amounts})
    column, x_title = ("top", "Concepts removed") if "top" in table else ("words", "Words inserted")
    plot = figure(300, x_title, measure.capitalize())
    styles = {
        "top": ("these concepts", colour, "solid", "circle", 0),
        "lowest": ("lowest concepts", GREY, "dot", "diamond-open", 0.06),
        "random": ("random words", GREY, "dash", "square", -0.06),
    }
    for condition, rows in table.groupby("condition", sort=False):
        name, tone, dash, symbol, shift = styles[condition]
        change = rows["after"] - rows["before"]
        plot.add_scatter(
            x=[0, *(ticks.index(amount) + shift for amount in rows[column])],
            y=[rows["before"].iloc[0], *rows["after"]],
            error_y={"array": [0, *(rows["high"] - change)], "arrayminus": [0, *(change - rows["low"])], "width": 3},
            name=name,
            mode="lines+markers",
            line={"color": tone, "dash": dash},
            marker={"symbol": symbol, "size": 8},
            hovertemplate="%{y:.1%}",
        )
    plot.layout.xaxis.update(tickvals=list(range(len(ticks))), ticktext=ticks, range=[-0.2, len(ticks) - 0.8])
    plot.layout.yaxis.update(tickformat=".0%", range=[lowest - 0.02, 1.02])
    return plot
