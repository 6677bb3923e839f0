"""The `explainer` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import errno
import gc
import io
import logging
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import typer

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

app = typer.Typer(
    help="Find the concepts that a text classifier relies on, and test them on the model itself.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (
    (demo, dashboard, inspect, run, runs, delete),
    (findings, annotate, what_if, repair, trace),
    (classes, concepts, ablate, inject, verify, quality),
    (text, errors, add_concept, remove_concept, erase, compare, report, check),
    (layers, recut, train, reproduce),
):
    for command in commands:
        app.command("app" if command is dashboard else None)(command)
app.command(hidden=True)(project)


@app.command(hidden=True)
def job(folder: Path) -> None:
    """Do the work that the dashboard has queued in this folder."""
    from explainer.jobs.queue import work

    work(folder, partial(_execute, standalone_mode=False))


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        remark(record.getMessage())


@contextmanager
def _interruptible() -> Iterator[None]:
    """Whatever is raised after Ctrl-C is Ctrl-C. Compiled libraries turn it into errors of their own."""
    pressed = False

    def interrupt(_signal: int, _frame: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    usual = signal.getsignal(signal.SIGINT)
    ours = usual is signal.default_int_handler and threading.current_thread() is threading.main_thread()
    if ours:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception:
        if pressed:
            raise KeyboardInterrupt from None
        raise
    finally:
        if ours:
            signal.signal(signal.SIGINT, usual)


def _execute(arguments: Sequence[str], *, standalone_mode: bool = True) -> int | None:
    try:
        with _interruptible():
            return app(list(arguments), prog_name="explainer", standalone_mode=standalone_mode)
    except OSError as error:  # one that no nearer code has put into words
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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console that lacks a character must not end the command
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # importing the libraries makes millions of objects, and no garbage
    status = run_command(sys.argv[1:])
    gc.freeze()  # nor is any worth collecting on the way out
    sys.exit(status)
