"""`explainer compare`."""

from typing import Annotated

from typer import Argument, Option

from explainer.cli import options
from explainer.cli.output import print_json, print_table, say
from explainer.core.errors import shortened, whole_number

EXAMPLES = 2  # of each group of changed texts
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
    """What did retraining change? Show the accuracy, the answers that changed, and the findings that rose or fell."""
    from dataclasses import replace

    from explainer import api
    from explainer.display import comparison

    row_limit = None if top is None else whole_number("--top", top)
    changes = api.compare(before, after, baseline=baseline)
    if row_limit or not as_json:
        changes = replace(
            changes, concepts=changes.concepts.groupby(["class", "change"], sort=False).head(row_limit or SHOWN)
        )
    if as_json:
        print_json(changes)
        return
    say(comparison.answers_headline(changes))
    if len(changes.accuracy):
        first, *others = comparison.ACCURACY_HEADERS
        print_table([first, *(f">{header}" for header in others)], comparison.accuracy_cells(changes))
    for sentence, texts in comparison.changed_groups(changes, row_limit or SHOWN):
        say(sentence)
        for text in texts[:EXAMPLES].itertuples():
            say(f"  row {text.row}, {text.before} → {text.after}: {shortened(text.text, 110)}")
    say()
    say(comparison.findings_headline(changes))
    if changed := comparison.changed_findings(changes)[: row_limit or 3 * SHOWN]:
        print_table(comparison.FINDING_HEADERS, map(comparison.finding_cells, changed))
    for class_name in changes.classes["class"]:
        say(comparison.headline(changes, class_name))
        rows = changes.concepts[(changes.concepts["class"] == class_name) & comparison.shown(changes.concepts)]
        if len(rows):
            print_table(comparison.HEADERS, [comparison.cells(row) for row in rows.to_dict("records")])
    if len(changes.classes):
        say(comparison.MEANING)
