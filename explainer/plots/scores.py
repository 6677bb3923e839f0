"""The distribution of a ranking's scores."""

import numpy as np
import plotly.graph_objects as go

from explainer.plots.style import GREY, class_colour, figure
from explainer.ranking import Ranking


def score_distribution(ranking: Ranking, selected: float) -> go.Figure:
    """The concepts' scores beside those of random word sets, with a line at the selected concept's."""
    scores = ranking.table["tcav"].to_numpy()
    edges = np.linspace(0, max(scores.max(), ranking.random_scores.max(), selected, 0.05), 31)
    plot = figure(230, "Score (TCAV)", "Share")
    groups = [("concepts", scores, class_colour(ranking.class_id)), ("random word sets", ranking.random_scores, GREY)]
    for name, values, colour in groups:
        plot.add_bar(
            x=(edges[:-1] + edges[1:]) / 2,
            y=np.histogram(values, edges)[0] / len(values),
            name=f"{len(values):,} {name}",
            marker_color=colour,
            hovertemplate="%{y:.1%} score about %{x:.2f}<extra></extra>",
        )
    line = {"x0": selected, "x1": selected, "y0": 0, "y1": 1, "yref": "paper", "line": {"color": GREY, "dash": "dot"}}
    plot.add_shape(type="line", name="selected concept", showlegend=True, **line)
    plot.layout.yaxis.tickformat = ".0%"
    return plot
