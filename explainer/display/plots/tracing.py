"""A trace: which heads carry a finding, and how much of its effect the leading units restore."""

import numpy as np
import plotly.graph_objects as go

from explainer.audit.tracing import Trace
from explainer.display.plots.style import GREY, figure


def heads_chart(trace: Trace, colour: str) -> go.Figure:
    """Each head's attribution by layer, and that of each layer's neurons together."""
    shares = np.column_stack([trace.layers["heads"].tolist(), trace.layers["neurons"]])
    plot = figure(min(130 + 24 * len(shares), 520), "Attention head", "Layer")
    plot.add_heatmap(
        z=shares,
        x=[*map(str, range(shares.shape[1] - 1)), "neurons"],
        y=trace.layers["layer"],
        zmid=0,
        colorscale=[[0, GREY], [0.5, "rgba(138, 143, 158, 0.08)"], [1, colour]],
        colorbar={"tickformat": ".0%", "thickness": 10},
        xgap=2,
        ygap=2,
        hovertemplate="layer %{y}, %{x}: %{z:.1%}<extra></extra>",
    )
    return plot.update_xaxes(type="category", tickangle=0).update_yaxes(type="category", showgrid=False)


def restored_chart(trace: Trace, colour: str) -> go.Figure:
    """The share of the effect that patching restores, by the number of units: the leading ones, and random ones."""
    curve, plot = trace.curve, figure(260, "Units patched", "Effect restored")
    margins = {"array": curve["high"] - curve["restored"], "arrayminus": curve["restored"] - curve["low"], "width": 2}
    plot.add_scatter(x=curve["units"], y=curve["restored"], error_y=margins, name="leading", line={"color": colour})
    plot.add_scatter(x=curve["units"], y=curve["random_restored"], name="random", line={"color": GREY, "dash": "dash"})
    plot.update_traces(mode="lines+markers", hovertemplate="%{x} units: %{y:.0%}")
    return plot.update_xaxes(type="log", dtick=1).update_yaxes(tickformat=".0%", rangemode="tozero")
