"""`explainer report`."""

from typing import Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.output import print_json, say


def report(
    name: options.RunName,
    out: Annotated[str, Option(metavar="FILE.html", help="A new file, or an earlier report.")],
    texts: Annotated[bool, Option(help="Whether it quotes source sentences.")] = True,
    summary: Annotated[
        bool, Option("--summary", help="The first page alone, as Markdown if --out ends in .md.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Show my team: write a run's results as one HTML file."""
    from explainer.run import open_run

    path = open_run(name).report(out, texts=texts, summary=summary)
    if as_json:
        print_json({"file": str(path)})
    else:
        say(f"Wrote {path}.")
