"""What all plots share: colours, layout, and literal labels."""

import html

import plotly.graph_objects as go

# After Okabe and Ito's palette for colour-blind readers, in tones that show on light and on dark.
_CLASS_COLOURS = ("#D9641E", "#2B86C5", "#009E73", "#CC79A7", "#D9A000", "#56B4E9", "#8C6BB1", "#8F8F3A")
GREY = "#8A8F9E"


def class_colour(class_id: int) -> str:
    return _CLASS_COLOURS[class_id % len(_CLASS_COLOURS)]


def literal(text: str) -> str:
    """Escape a label, in which Plotly would otherwise read tags, entities, `%{…}` and `$…$`."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def figure(height: int, x: str | None = None, y: str | None = None) -> go.Figure:
    """An empty figure. Without axis titles it is a map, whose axes mean nothing and are hidden."""
    axes = [{"title": literal(title), "fixedrange": True} if title else {"visible": False} for title in (x, y)]
    legend = {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0}
    margin = {"l": 8, "r": 8, "t": 28, "b": 8}
    return go.Figure(layout={"height": height, "xaxis": axes[0], "yaxis": axes[1], "legend": legend, "margin": margin})
