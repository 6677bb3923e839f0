"""`explainer compare`."""

from typing import Annotated

from typer import Argument, Option

from explainer.cli import options
from explainer.cli.findings import print_finding
from explainer.cli.output import print_json, print_table, say
from explainer.core.errors import whole_number

SHOWN = 5  # concepts of each class and kind of change, for people


def compare(
    before: Annotated[str, Argument(metavar="RUN", help="The earlier model's run.")],
    after: Annotated[str, Argument(metavar="RUN", help="The later one's.")],
    baseline: Annotated[
        str | None, Option(metavar="RUN", help="Differs from the first only in a seed, such as that of training.")
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", help=f"Rows per class and kind of change. [default: {SHOWN}; all in JSON]")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """What did retraining change? Show the findings and concepts that rose, fell, appeared and vanished."""
    from dataclasses import replace

    from explainer import api
    from explainer.display import comparison
    from explainer.findings.baseline import paired
    from explainer.run import open_run

    row_limit = None if top is None else whole_number("--top", top)
    changes = api.compare(before, after, baseline=baseline)
    if row_limit or not as_json:
        changes = replace(
            changes, concepts=changes.concepts.groupby(["class", "change"], sort=False).head(row_limit or SHOWN)
        )
    if as_json:
        print_json(changes)
        return
    pairs = paired(*(open_run(name).results for name in (before, after)))
    say(comparison.findings_headline(pairs))
    for pair in comparison.changed_findings(pairs or ())[: row_limit or SHOWN]:
        print_finding(pair.latest, pair.class_name, comparison.how_it_changed(pair))
    say()
    for class_name in changes.classes["class"]:
        say(comparison.headline(changes, class_name))
        rows = changes.concepts[(changes.concepts["class"] == class_name) & comparison.shown(changes.concepts)]
        if len(rows):
            print_table(comparison.HEADERS, [comparison.cells(row) for row in rows.to_dict("records")])
    if len(changes.classes):
        say(comparison.MEANING)
