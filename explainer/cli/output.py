"""Printing results, for people or as JSON. Users' text is never read as markup or as terminal codes."""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _visible(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str = "") -> None:
    print(_visible(text))


def remark(text: str) -> None:
    """On standard error, where it does not disturb JSON."""
    print(_visible(text), file=sys.stderr)


def print_coloured(pieces: Iterable[tuple[str, str | None]]) -> None:
    """Each piece of a text with its colour, which only a terminal shows."""
    from rich.console import Console
    from rich.text import Text

    styled = ((_visible(piece), f"bold {colour}" if colour else "") for piece, colour in pieces)
    Console().print(Text.assemble(*styled), soft_wrap=True)


def print_json(value: Any) -> None:
    from explainer.core.plain import plain

    print(json.dumps(plain(value), indent=2, allow_nan=False))


def cell(value: Any, form: str = "") -> str:
    """A value for a table, where one that is missing stays blank."""
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else format(value, form)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A header that begins with `>` is aligned right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in headers:
        justify = "right" if header.startswith(">") else "left"
        table.add_column(Text(_visible(header.removeprefix(">"))), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(_visible(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)
