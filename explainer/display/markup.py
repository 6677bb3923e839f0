"""HTML in which users' text stays text: a plain string is always escaped."""

import html
from collections.abc import Iterable, Sequence
from itertools import pairwise

from explainer.core.errors import shortened

CONTEXT = 100  # characters on either side of a marked word, in a long text


class Html(str):
    """A string that is HTML already."""


def join(parts: Iterable[object]) -> Html:
    """Concatenate the parts, escaping each that is not `Html` already."""
    return Html("".join([part if isinstance(part, Html) else html.escape(str(part)) for part in parts]))


def tag(name: str, *children: object, **attributes: object) -> Html:
    """An element, as in `tag("span.big.red", "text", data_pick="c1")`. Attributes that are None are left out."""
    element, _, classes = name.partition(".")
    written = f' class="{classes.replace(".", " ")}"' if classes else ""
    for key, value in attributes.items():
        written += "" if value is None else f' {key.replace("_", "-")}="{html.escape(str(value))}"'
    return Html(f"<{element}{written}>{join(children)}</{element}>")


def marked(text: str, places: Sequence[Sequence[int]]) -> Html:
    """A text with these (start, end) places marked. A long text keeps only their context, or else its beginning."""
    if not places:
        return tag("span.typed", shortened(text, 3 * CONTEXT))
    parts: list[object] = []
    edges = [0, *(edge for place in sorted(places, key=tuple) for edge in place), len(text)]
    for number, (start, end) in enumerate(pairwise(edges)):
        piece = text[start:end]
        head, tail = piece[:CONTEXT] if number else "", piece[-CONTEXT:] if number < len(edges) - 2 else ""
        if number % 2:
            parts.append(tag("mark", piece))
        else:
            parts.append(f"{head} … {tail}" if len(text) > 3 * CONTEXT and len(head + tail) < len(piece) else piece)
    return tag("span.typed", *parts)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], long: bool = False) -> Html:
    """An HTML table. A `long` one scrolls."""
    head = tag("tr", *(tag("th", header) for header in headers)) if headers else ""
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div.table.long" if long else "div.table", tag("table", tag("thead", head), tag("tbody", *body)))


def listing(parts: Sequence[object]) -> Html:
    """Join the parts as in "a, b and c"."""
    separators = [", "] * (len(parts) - 2) + [" and ", ""]
    return join(piece for pair in zip(parts, separators[-len(parts) :], strict=False) for piece in pair)
