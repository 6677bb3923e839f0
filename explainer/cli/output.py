"""Printing results, for people or as JSON. Users' text is never read as markup or as terminal codes."""

import json
import math
import re
import shlex
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from typer import Exit

from explainer.core.errors import ExplainerError

_BAR = 30  # characters
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _visible(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str = "") -> None:
    print(_visible(text))


def remark(text: str) -> None:
    """On standard error, where it does not disturb JSON."""
    print(_visible(text), file=sys.stderr)


@contextmanager
def gate_status() -> Iterator[None]:
    """For a command whose exit status is its answer: a crash ends with 2, since Python's own 1 would mean "fail"."""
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


def command_line(command: str, *arguments: str, options: Mapping[str, object] | None = None) -> str:
    """`explainer COMMAND …`, to be pasted into a shell. A list repeats its option, and None leaves it out."""
    flags = []
    for option, given in (options or {}).items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, bool):
                flags.append(f"--{'' if value else 'no-'}{option}")
            elif value is not None:
                flags.append(f"--{option}{'=' if str(value).startswith('-') else ' '}{_quoted(str(value))}")
    quoted = [_quoted(argument) for argument in arguments]
    if any(argument.startswith("-") for argument in arguments):
        return " ".join(["explainer", command, *flags, "--", *quoted])
    return " ".join(["explainer", command, *quoted, *flags])


def _quoted(word: str) -> str:
    if sys.platform == "win32":  # cmd.exe knows no single quotes
        return word if re.fullmatch(r"[\w.:/\\-]+", word) else '"' + word.replace('"', '""') + '"'
    if _CONTROL.search(word):  # `say` would print these as escapes, which a shell reads back only within $'…'
        escaped = word.replace("\\", "\\\\").replace("'", "\\'")
        return "$'" + _CONTROL.sub(lambda match: "".join(f"\\{byte:03o}" for byte in match[0].encode()), escaped) + "'"
    return shlex.quote(word)


def print_coloured(pieces: Iterable[tuple[str, str | None]]) -> None:
    """Each piece of a text with its colour, which only a terminal shows."""
    from rich.console import Console
    from rich.text import Text

    styled = ((_visible(piece), f"bold {colour}" if colour else "") for piece, colour in pieces)
    Console().print(Text.assemble(*styled), soft_wrap=True)


def print_bars(bars: Sequence[tuple[str, float, str]]) -> None:
    """Labelled shares."""
    full, empty = "█·" if (sys.stdout.encoding or "").lower().startswith("utf") else "#."
    width = max(len(label) for label, _, _ in bars)
    for label, share, _ in bars:
        filled = full * round(_BAR * min(share, 1) if share > 0 else 0)
        say(f"    {label:{width}} {filled.ljust(_BAR, empty)} {cell(share, '4.0%')}")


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
