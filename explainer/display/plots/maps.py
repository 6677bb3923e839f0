"""Maps of concepts and of words. Every point carries its concept's id, for a click."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explainer.display.plots.style import GREY, class_colour, figure, literal
from explainer.runs.maps import Map
from explainer.runs.ranking import Ranking

HEIGHT = 520
LABELLED = 40
_NEIGHBOUR_SYMBOLS = ("circle-open", "square-open", "diamond-open", "triangle-up-open", "x-thin-open")


def _labels(points: pd.DataFrame, texts: list[str], priority: np.ndarray) -> list[str]:
    """Each point's label, or "" where it would overlap another. Points get theirs in the order of `priority`."""
    span = np.maximum(np.ptp(points[["x", "y"]].to_numpy(), axis=0), 1e-9)
    pixels = points[["x", "y"]].to_numpy() / span * [400, HEIGHT - 80]
    labels, placed = [""] * len(texts), list[int]()
    for index in priority:
        gaps = ((np.abs(pixels[index] - pixels[other]), len(texts[index]) + len(texts[other])) for other in placed)
        if len(placed) < LABELLED and all(x > 3.3 * letters + 4 or y > 15 for (x, y), letters in gaps):
            labels[index] = literal(texts[index])
            placed.append(index)
    return labels


def concept_map(layout: Map, ranking: Ranking, selected: str) -> go.Figure:
    """The ranked concepts, coloured by score and sized by their number of words."""
    table = ranking.table
    points = layout.points.loc[table.index]
    chosen = table.index == selected
    priority = np.argsort(~chosen, kind="stable")
    plot = figure(HEIGHT)
    plot.add_scatter(
        x=points["x"].tolist(),
        y=points["y"].tolist(),
        mode="markers+text",
        text=_labels(points, [name.split(", ")[0] for name in table["name"]], priority),
        textposition="top center",
        customdata=[[key, literal(name), score] for key, name, score in table[["id", "name", "tcav"]].to_numpy()],
        hovertemplate="%{customdata[1]}<br>score %{customdata[2]:.2f}<extra></extra>",
        cliponaxis=False,
        unselected={"marker": {"opacity": 0.9}},
        marker={
            "size": np.clip(2 + 2.2 * np.log(table["size"]), 7, 18) + 5 * chosen,
            "symbol": np.where(chosen, "star", "circle"),
            "color": table["tcav"],
            "colorscale": [[0, "rgba(138,143,158,0.25)"], [1, class_colour(ranking.class_id)]],
            "colorbar": {"title": {"text": "Score", "side": "top"}, "thickness": 10, "len": 0.5},
            "line": {"width": 0.5, "color": GREY},
            "opacity": 0.9,
        },
    )
    return plot


def word_map(layout: Map, concepts: pd.DataFrame, selected: str, colour: str) -> go.Figure:
    """A concept's words in colour, among its neighbours' in grey."""
    points = layout.points
    priority = np.flatnonzero(~points.duplicated(["word", "concept"]))
    points = points.assign(label=_labels(points, points["word"].tolist(), priority))
    plot = figure(HEIGHT)
    plot.layout.legend.update(y=0, yanchor="top")
    for number, (concept_id, words) in enumerate(points.groupby("concept", sort=False)):
        concept, is_selected = concepts.loc[concept_id], concept_id == selected
        plot.add_scatter(
            x=words["x"].tolist(),
            y=words["y"].tolist(),
            name=literal(concept["name"]),
            mode="markers+text",
            text=words["label"].tolist(),
            textposition="top center",
            customdata=[[concept["id"], literal(concept["name"]), literal(word)] for word in words["word"]],
            hovertemplate="<b>%{customdata[2]}</b><br>in: %{customdata[1]}<extra></extra>",
            cliponaxis=False,
            marker={
                "color": colour if is_selected else GREY,
                "symbol": "circle" if is_selected else _NEIGHBOUR_SYMBOLS[number - 1],
                "size": 9 if is_selected else 6,
                "opacity": 0.75,
            },
        )
    return plot
