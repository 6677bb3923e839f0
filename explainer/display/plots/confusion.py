"""The confusion matrix."""

import pandas as pd
import plotly.graph_objects as go

from explainer.display.plots.style import figure, literal

MOST_WRITTEN = 12  # classes; with more, the counts show on hovering


def confusion_chart(counts: pd.DataFrame) -> go.Figure:
    """A heat map of labels by predictions. Each row is shaded by its own shares, so that a rare class shows too."""
    names = [literal(name) for name in counts.index]
    plot = figure(min(170 + 45 * len(names), 620), "Prediction", "Label")
    plot.add_heatmap(
        x=names,
        y=names,
        z=counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy(),
        zmin=0,
        zmax=1,
        text=counts.map("{:,}".format).to_numpy(),
        texttemplate="%{text}" if len(names) <= MOST_WRITTEN else None,
        hovertemplate="%{text} texts labelled %{y} were called %{x}<extra></extra>",
        colorscale=[[0, "#F0F0FA"], [1, "#4B46C8"]],
        showscale=False,
        xgap=1,
        ygap=1,
    )
    plot.layout.xaxis.type = "category"
    plot.layout.yaxis.update(type="category", autorange="reversed", showgrid=False)
    return plot
