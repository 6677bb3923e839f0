"""The commands, in files named after them. `commands` gathers them."""

from explainer.cli.commands import main, run_command

__all__ = ["main", "run_command"]
