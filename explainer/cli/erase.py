"""`explainer erase`."""

from typing import Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.output import print_bars, print_json, print_table, say


def erase(
    name: options.RunName,
    concepts: Annotated[str, Option(metavar="ID,ID", help="The concepts to erase.")],
    out: Annotated[str | None, Option(metavar="FOLDER", help="A new folder for the corrected model.")] = None,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Project concepts out of the layer without training, and measure what is left of them."""
    from explainer.display import erasure, repair
    from explainer.display.provenance import repeating_command
    from explainer.run import open_run

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    erased = run.erase(options.items(concepts), out=out)
    if as_json:
        print_json(erased)
        return
    say(erasure.headline(run.results, erased))
    for title, bars in repair.erasure_bars(erased.turned):
        say()
        say(f"  {title}")
        print_bars(bars)
    print_table(
        [erasure.HEADERS[0], *(f">{header}" for header in erasure.HEADERS[1:])], erasure.cells(run.results, erased)
    )
    say(f"{erasure.extent(run.results, erased)} {erasure.MEANING}")
    if out:
        say("To explain it as the first, in the data's folder:")
        for line in repeating_command(run.results, model=erased.folder).splitlines():
            say(line)
