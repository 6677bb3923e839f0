"""`explainer inspect` shows how a file is read."""

from typing import Annotated

from typer import Argument, Option

from explainer.cli import options
from explainer.cli.output import print_json, print_table, say
from explainer.core.errors import shortened, whole_number

SHOWN = 5


def inspect(
    data: Annotated[str, Argument(metavar="FILE", help="A file, an archive or a folder.")],
    limit: Annotated[int | None, Option(metavar="N", help=f"Rows to show. [default: {SHOWN}; all in JSON]")] = None,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    as_json: options.AsJson = False,
) -> None:
    """Show how a file is read. It loads no model."""
    from explainer.display.reading import READING
    from explainer.texts.reading import ReadOptions, read_table

    limit = (None if as_json else SHOWN) if limit is None else whole_number("--limit", limit, least=0)
    reading = ReadOptions(text_column, label_column, id_column, separator, encoding, header, sheet, pair_column)
    table = read_table(data, reading)
    warnings = [{"kind": note.kind, "message": READING[note.kind](**note.facts)} for note in table.warnings]
    described = table.describe(limit)
    if as_json:
        print_json(described | {"warnings": warnings})
        return
    say(f"{described['rows']:,} usable rows. Format: {described['format']}.")
    second = f", each paired with one in {table.pair_column!r}" if table.pair_column else ""
    say(f"Texts are in {table.text_column!r}{second}.")
    counts = ", ".join(f"{label} ({count:,})" for label, count in described["labels"].items())
    say(f"Labels are in {described['label_column']!r}: {counts}." if counts else "There are no labels.")
    if len(table.splits) > 1:
        sizes = ", ".join(f"{split} ({len(rows):,})" for split, rows in table.splits.items())
        say(f"The splits are {sizes}. `run` and `check` take them all, and `train` the training split.")
    for reason, count in described["skipped"].items():
        say(f"Skipped {count:,}: {reason}.")
    rows = [[row["row"], row["label"] or "", shortened(row["text"], 200)] for row in described["preview"]]
    print_table([">row", "label", "text"], rows)
    for warning in warnings:
        say(f"Warning: {warning['message']}")
