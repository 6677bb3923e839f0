"""The `explainer` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import io
import sys
from collections.abc import Sequence

import typer

from explainer.cli import asking, judging, making, serving
from explainer.errors import ExplainerError

app = typer.Typer(
    help="Find the concepts that a text classifier relies on, and test them on the model itself.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (making.demo, serving.app, making.run, making.runs, making.delete):
    app.command()(command)
for command in (asking.concepts, asking.ablate, asking.inject, judging.verify, judging.quality, making.recut):
    app.command()(command)
app.command(hidden=True)(making.project)


def run_command(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        app(list(arguments), prog_name="explainer")
    except ExplainerError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console that lacks a character must not end the command
            stream.reconfigure(errors="backslashreplace")
    sys.exit(run_command(sys.argv[1:]))
