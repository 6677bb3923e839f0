"""The paper's tables 2 and 3 as a chart."""

import pandas as pd
import plotly.graph_objects as go

from explainer.experiments import Experiment
from explainer.plots.style import GREY, class_colour, figure


def experiment_chart(experiment: Experiment, table: pd.DataFrame, lowest: float = 0) -> go.Figure:
    """Each condition's result by amount, with the 95% interval of its change. The y axis starts at `lowest`."""
    design = experiment.design
    amounts = sorted({0, *(condition.amount for condition in design.conditions)})
    x_title = "Concepts removed" if design.kind == "ablation" else "Words inserted"
    plot = figure(300, x_title, experiment.measure.capitalize())
    styles = {
        "top": ("these concepts", class_colour(design.class_id), "solid", "circle", 0),
        "lowest": ("lowest concepts", GREY, "dot", "diamond-open", 0.06),
        "random": ("random words", GREY, "dash", "square", -0.06),
    }
    for condition, rows in table.groupby("condition", sort=False):
        name, colour, dash, symbol, shift = styles[condition]
        change = rows["after"] - rows["before"]
        plot.add_scatter(
            x=[0, *(amounts.index(amount) + shift for amount in rows[design.amount_column])],
            y=[rows["before"].iloc[0], *rows["after"]],
            error_y={"array": [0, *(rows["high"] - change)], "arrayminus": [0, *(change - rows["low"])], "width": 3},
            name=name,
            mode="lines+markers",
            line={"color": colour, "dash": dash},
            marker={"symbol": symbol, "size": 8},
            hovertemplate="%{y:.1%}",
        )
    plot.layout.xaxis.update(tickvals=list(range(len(amounts))), ticktext=amounts, range=[-0.2, len(amounts) - 0.8])
    plot.layout.yaxis.update(tickformat=".0%", range=[lowest - 0.02, 1.02])
    return plot
