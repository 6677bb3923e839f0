"""The distribution of a ranking's scores.

It is plain HTML: the landing page would otherwise wait for Plotly's script at first, and for its drawing at each click.
"""

import numpy as np

from explainer.display.markup import Html, tag
from explainer.runs.ranking import Ranking

BINS = 30
TICKS = 6


def score_distribution(ranking: Ranking, selected: float) -> Html:
    """The concepts' scores beside those of random word sets, with a line at the selected concept's."""
    groups = {"concepts": ranking.table["tcav"].to_numpy(), "random word sets": ranking.random_scores}
    end = np.ceil(max(*map(np.max, groups.values()), selected, 0.01) * 20) / 20  # so that the ticks are round
    edges = np.linspace(0, end, BINS + 1)
    shares = np.array([np.histogram(values, edges)[0] / len(values) for values in groups.values()])
    bins = (
        tag(
            "span.bin",
            *(tag("i", style=f"height: {share / shares.max():.1%}") for share in pair),
            title=f"Scores of {low:.3f} to {high:.3f}: {pair[0]:.1%} of the concepts, {pair[1]:.1%} of the random sets",
        )
        for low, high, pair in zip(edges[:-1], edges[1:], shares.T, strict=True)
    )
    keys = (tag("span", tag("i"), f"{len(values):,} {name}") for name, values in groups.items())
    return tag(
        "figure.histogram",
        tag("div.keys", *keys, tag("span", tag("i.line"), "the selected concept")),
        tag("span.faint", f"Share: the tallest bar is {shares.max():.0%}"),
        tag("div.bins", *bins, tag("i.line", style=f"left: {selected / end:.1%}")),
        tag("div.ticks.faint", *(tag("span", f"{tick:.2f}") for tick in np.linspace(0, end, TICKS))),
        tag("figcaption.faint", "Score (TCAV)"),
    )
