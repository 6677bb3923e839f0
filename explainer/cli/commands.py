"""The `explainer` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import errno
import gc
import io
import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperGroup

from explainer.cli.ablate_inject import ablate, inject
from explainer.cli.add_concept import add_concept, remove_concept
from explainer.cli.app import dashboard
from explainer.cli.check import check
from explainer.cli.compare import compare
from explainer.cli.concepts import classes, concepts
from explainer.cli.erase import erase
from explainer.cli.errors import errors
from explainer.cli.findings import annotate, findings
from explainer.cli.inspect import inspect
from explainer.cli.layers import layers
from explainer.cli.output import remark
from explainer.cli.project import project
from explainer.cli.quality import quality
from explainer.cli.repair import repair
from explainer.cli.report import report
from explainer.cli.reproduce import reproduce
from explainer.cli.run import demo, recut, run
from explainer.cli.runs import delete, runs
from explainer.cli.text import text
from explainer.cli.trace import trace
from explainer.cli.train import train
from explainer.cli.verify import verify
from explainer.cli.what_if import what_if
from explainer.core.errors import ExplainerError
from explainer.core.progress import log

_INTERRUPTED = 130  # the status that shells give to Ctrl-C
_SYSTEM_CURES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Make room on the disk"),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "Check its permissions and those of its folder"),
}

_SECTIONS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start here": (demo, dashboard),
    "The path: run, findings, test, repair, check": (run, findings, what_if, repair, check),
    "Look closer": (text, errors, trace, compare, report, annotate),
    "Concepts": (classes, concepts, verify, ablate, inject, add_concept, remove_concept, erase, quality, layers, recut),
    "Files, models and runs": (inspect, train, runs, delete, reproduce),
}


def _name(command: Callable[..., None]) -> str:
    """The name under which a command's function is typed."""
    return "app" if command is dashboard else command.__name__.replace("_", "-")


class _InSections(TyperGroup):
    """Lists the commands in `--help` under the headings of `_SECTIONS`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                helps = ((name, self.commands[name].get_short_help_str(200)) for name in map(_name, commands))
                formatter.write_dl([(name.ljust(width), summary) for name, summary in helps])


app = typer.Typer(
    cls=_InSections,
    help="Find what a text model relies on and what it should not, repair that, and prove it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in chain(*_SECTIONS.values()):
    app.command(_name(command))(command)
app.command(hidden=True)(project)


@app.command(hidden=True)
def job(folder: Path) -> None:
    """Do the work that the dashboard has queued in this folder."""
    from explainer.jobs.queue import work

    work(folder, partial(_execute, standalone_mode=False))


class _Remarks(logging.Handler):
    """Prints the package's log messages on standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        remark(record.getMessage())


@contextmanager
def _interruptible() -> Iterator[None]:
    """Treat any error after Ctrl-C as KeyboardInterrupt, which compiled libraries turn into errors of their own."""
    pressed = False

    def interrupt(_signal: int, _frame: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    previous_handler = signal.getsignal(signal.SIGINT)
    can_handle = (
        previous_handler is signal.default_int_handler and threading.current_thread() is threading.main_thread()
    )
    if can_handle:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception:
        if pressed:
            raise KeyboardInterrupt from None
        raise
    finally:
        if can_handle:
            signal.signal(signal.SIGINT, previous_handler)


def _execute(arguments: Sequence[str], *, standalone_mode: bool = True) -> int | None:
    """Run a command. A full disk or a missing permission becomes an ExplainerError that names the cure."""
    try:
        with _interruptible():
            return app(list(arguments), prog_name="explainer", standalone_mode=standalone_mode)
    except OSError as error:  # no code nearer to the cause has worded it
        if error.errno not in _SYSTEM_CURES:
            raise
        where = f": {error.filename}" if error.filename else ""
        raise ExplainerError(f"{error.strerror}{where}. {_SYSTEM_CURES[error.errno]}, and try again.") from error


def run_command(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    handler = _Remarks()
    log.addHandler(handler)
    try:
        _execute(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except ExplainerError as error:
        remark(f"Error: {error}")
        return 2
    except SystemExit as stop:
        return int(stop.code or 0)
    finally:
        log.removeHandler(handler)
    return 0


def main() -> None:
    """The entry point of the `explainer` program."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console that lacks a character must not end the command
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # importing the libraries makes millions of objects, and no garbage
    status = run_command(sys.argv[1:])
    gc.freeze()  # collecting garbage at exit would only take time
    sys.exit(status)
