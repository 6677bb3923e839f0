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
    """Why is it wrong? Show the weakest slices, the error rates by group, each kind of error, and doubtful labels."""
    from explainer.display import error_analysis, groups
    from explainer.run import open_run

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    analysis = run.errors(top=SHOWN if top is None and not as_json else top)
    if as_json:
        print_json(analysis)
        return
    for sentence in error_analysis.slice_sentences(analysis, 2 * SHOWN):
        say(sentence)
    say(error_analysis.SLICES_MEANING)
    if by_group := groups.rate_cells(analysis.groups, 6 * SHOWN):
        print_table([*groups.RATE_HEADERS[:2], *(f">{header}" for header in groups.RATE_HEADERS[2:])], by_group)
    say(" ".join(filter(None, [groups.RATES_MEANING if by_group else "", groups.unrated(analysis.groups)])))
    say()
    say(error_analysis.headline(analysis))
    for confusion in analysis.confusions[:SHOWN].itertuples():
        say()
        counts = f"{confusion.errors:,} errors, beside {confusion.right:,} right answers"
        say(f"== {confusion.label} called {confusion.predicted}: {counts} ==")
        rows = error_analysis.concepts_of(analysis, confusion.label, confusion.predicted)
        if rows:
            print_table(
                ["id", error_analysis.HEADERS[0], *(f">{header}" for header in error_analysis.HEADERS[1:])],
                [[row["id"], *error_analysis.cells(row)] for row in rows],
            )
        for example in (rows[0] if rows else confusion._asdict())["examples"]:
            doubt = " (label doubted)" if example["doubted"] else ""
            say(f"  row {example['row']}{doubt}: {shortened(example['text'], 140)}")
    say()
    if len(analysis.confusions) > SHOWN:
        say(f"--json has all {len(analysis.confusions):,} kinds of confusion.")
    if len(analysis.concepts):
        say(error_analysis.MEANING)
    if len(analysis.wrong_labels):
        say()
        say(f"== In {len(analysis.wrong_labels):,} of the errors above, the label may be wrong; --json has them all ==")
        doubted = analysis.wrong_labels[: 2 * SHOWN].itertuples()
        print_table(
            [">row", "label", "model", "text"],
            [[error.row, error.label, error.predicted, shortened(error.text, 100)] for error in doubted],
        )
        say(error_analysis.WRONG_LABELS_MEANING)
