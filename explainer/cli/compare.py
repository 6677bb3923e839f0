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

    most = None if top is None else whole_number("--top", top)
    found = api.compare(before, after, baseline=baseline)
    if most or not as_json:
        found = replace(found, concepts=found.concepts.groupby(["class", "change"], sort=False).head(most or SHOWN))
    if as_json:
        print_json(found)
        return
    pairs = paired(*(open_run(name).results for name in (before, after)))
    say(comparison.findings_headline(pairs))
    for pair in comparison.changed_findings(pairs or ())[: most or SHOWN]:
        print_finding(pair.latest, pair.class_name, comparison.how_it_changed(pair))
    say()
    for class_name in found.classes["class"]:
        say(comparison.headline(found, class_name))
        rows = found.concepts[(found.concepts["class"] == class_name) & comparison.shown(found.concepts)]
        if len(rows):
            print_table(comparison.HEADERS, [comparison.cells(row) for row in rows.to_dict("records")])
    if len(found.classes):
        say(comparison.MEANING)
