"""Printing results, for people or as JSON. Users' text is never read as markup or as terminal codes."""

import json
import math
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from typer import Exit

from explainer.core.errors import ExplainerError
from explainer.display.shell import CONTROL_CHARACTER

_BAR = 30  # characters


def _visible(text: str) -> str:
    """Escape control characters, so that a user's text cannot steer the terminal."""
    return CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str = "") -> None:
    """Print a line on standard output."""
    print(_visible(text))


def remark(text: str) -> None:
    """Print a line on standard error, where it does not disturb JSON."""
    print(_visible(text), file=sys.stderr)


@contextmanager
def gate_status() -> Iterator[None]:
    """Set the exit status of a CI gate that has no answer: 3 if it is unclear, and 2 if it crashes.

    Python's own status for a crash, 1, would mean "fail".
    """
    from explainer.audit.gate import EXIT_STATUS, Unclear

    try:
        yield
    except Unclear as error:
        remark(str(error))
        raise Exit(EXIT_STATUS["unclear"]) from None
    except ExplainerError:
        raise
    except (Exception, SystemExit):  # a model's own code may call sys.exit(), whose status must not be an answer
        traceback.print_exc()
        raise Exit(2) from None


def print_coloured(pieces: Iterable[tuple[str, str | None]]) -> None:
    """Print (piece of text, colour) pairs as one line. Only a terminal shows the colours."""
    from rich.console import Console
    from rich.text import Text

    styled = ((_visible(piece), f"bold {colour}" if colour else "") for piece, colour in pieces)
    Console().print(Text.assemble(*styled), soft_wrap=True)


def print_bars(bars: Sequence[tuple[str, float, str]]) -> None:
    """Print a bar for each (label, share from 0 to 1, colour). The colour is not used."""
    full, empty = "█·" if (sys.stdout.encoding or "").lower().startswith("utf") else "#."
    width = max(len(label) for label, _, _ in bars)
    for label, share, _ in bars:
        filled = full * round(_BAR * min(share, 1) if share > 0 else 0)
        say(f"    {label:{width}} {filled.ljust(_BAR, empty)} {cell(share, '4.0%')}")


def print_json(value: Any) -> None:
    """Print a result as JSON, with tables as lists of rows."""
    from explainer.core.plain import plain

    print(json.dumps(plain(value), indent=2, allow_nan=False))


def cell(value: Any, number_format: str = "") -> str:
    """Format a value for a table. None and NaN stay blank."""
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else format(value, number_format)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under their headers. A column whose header begins with `>` is aligned right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in headers:
        justify = "right" if header.startswith(">") else "left"
        table.add_column(Text(_visible(header.removeprefix(">"))), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(_visible(str(value))) for value in row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)
