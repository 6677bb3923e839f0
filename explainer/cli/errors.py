"""`explainer errors`."""

from typing import Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.output import print_json, print_table, say
from explainer.core.errors import shortened

SHOWN = 5  # confusions, concepts of each, and doubtful labels, for people


def errors(
    name: options.RunName,
    top: Annotated[
        int | None, Option(metavar="N", help=f"Concepts per confusion. [default: {SHOWN}; all in JSON]")
    ] = None,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Why is it wrong? Show the concepts that are commoner in each kind of error, and doubtful labels."""
    from explainer.display import error_analysis
    from explainer.run import open_run

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    found = run.errors(top=SHOWN if top is None and not as_json else top)
    if as_json:
        print_json(found)
        return
    say(error_analysis.headline(found))
    for one in found.confusions[:SHOWN].itertuples():
        say()
        say(f"== {one.label} called {one.predicted}: {one.errors:,} errors, beside {one.right:,} right answers ==")
        rows = error_analysis.concepts_of(found, one.label, one.predicted)
        if rows:
            print_table(
                ["id", error_analysis.HEADERS[0], *(f">{h}" for h in error_analysis.HEADERS[1:])],
                [[row["id"], *error_analysis.cells(row)] for row in rows],
            )
        for example in (rows[0] if rows else one._asdict())["examples"]:
            say(f"  row {example['row']}{' (label doubted)' * example['doubted']}: {shortened(example['text'], 140)}")
    say()
    if len(found.confusions) > SHOWN:
        say(f"--json has all {len(found.confusions):,} kinds of confusion.")
    if len(found.concepts):
        say(error_analysis.MEANING)
    if len(found.wrong_labels):
        say()
        say(f"== In {len(found.wrong_labels):,} of the errors above, the label may be wrong; --json has them all ==")
        doubted = found.wrong_labels[: 2 * SHOWN].itertuples()
        print_table(
            [">row", "label", "model", "text"],
            [[one.row, one.label, one.predicted, shortened(one.text, 100)] for one in doubted],
        )
        say(error_analysis.WRONG_LABELS_MEANING)
