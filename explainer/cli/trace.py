"""`explainer trace`."""

from typing import Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.output import print_bars, print_json, print_table, say


def trace(
    name: options.RunName,
    finding: Annotated[str, Option(metavar="ID", help="A finding's id.")],
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Show through which layers, attention heads and neurons a finding reaches the decision."""
    from explainer.display import tracing
    from explainer.run import open_run

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    traced = run.trace(finding)
    if as_json:
        print_json(traced)
        return
    say(f"{tracing.headline(traced)} {tracing.advice(traced, run.layer)}")
    say()
    say("Attribution, in percent of the effect, by layer and head:")
    rows = (
        [row.layer, *(round(100 * share) or "." for share in (*row.heads, row.neurons))]
        for row in traced.layers.itertuples()
    )
    print_table(["layer", *(f">{head}" for head in range(len(traced.layers["heads"][0]))), ">neurons"], rows)
    say("The effect that the leading units restore, and as many random ones:")
    for row in traced.curve[::2].itertuples():
        print_bars([(f"{row.units:5,} leading", row.restored, ""), (f"{'':5} random", row.random_restored, "")])
    print_table(
        [tracing.HEADERS[0], *(f">{header}" for header in tracing.HEADERS[1:3]), tracing.HEADERS[3]],
        tracing.cells(traced),
    )
    say(tracing.MEANING)
