"""`explainer train`."""

from typing import Annotated, Any

from typer import Option

from explainer.cli import options
from explainer.cli.output import cell, command_line, print_json, print_table, say
from explainer.core.settings import SEED
from explainer.training.recipe import DEFAULTS

SHOWN_CLASSES = 10
_DEFAULT, _PAPER = DEFAULTS["default"], DEFAULTS["paper"]
_JSON_KEYS = "classes training_texts held_out_texts truncated epochs losses accuracy accuracy_low accuracy_high".split()
_JSON_KEYS += "f1 f1_low f1_high by_class".split()


def train(
    base: Annotated[str, Option(metavar="M", help="A pretrained model: a Hugging Face hub id, or a folder.")],
    data: Annotated[str, Option(metavar="FILE", help="Labelled texts.")],
    out: Annotated[str, Option(metavar="FOLDER", help="A new or empty folder for the model.")],
    preset: Annotated[str, Option(metavar="|".join(DEFAULTS), help="'paper' is the paper's BERT.")] = "default",
    epochs: Annotated[
        int | None,
        Option(metavar="N", help=f"[default: {_DEFAULT.epochs}, and more for a small file; paper: {_PAPER.epochs}]"),
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="R", help="Of the pretrained weights. [default: 5e-5 at a width of 768]")
    ] = None,
    max_tokens: Annotated[
        int | None,
        Option(
            metavar="N", help=f"The model reads no more. [default: {_DEFAULT.max_tokens}; paper: {_PAPER.max_tokens}]"
        ),
    ] = None,
    max_texts: options.MaxTexts = "all",
    pair_column: options.PairColumn = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    seed: options.Seed = SEED,
    device: options.Device = "auto",
    as_json: options.AsJson = False,
) -> None:
    """Train a classifier on labelled texts, and test it on a fifth of them. It resumes where it stopped."""
    arguments = options.python_arguments(locals())
    from explainer import api
    from explainer.model.record import read_record

    model = api.train(**arguments)
    record = read_record(model.folder) or {}
    if as_json:
        print_json({"folder": str(model.folder)} | {key: record[key] for key in _JSON_KEYS})
        return
    _print_test_scores(record)
    columns = {"text-column": text_column, "pair-column": pair_column, "label-column": label_column}
    reading = {"separator": separator, "encoding": encoding, "sheet": sheet}
    given = {"model": out, "data": data, **columns, **reading, "seed": None if seed == SEED else seed}
    say("Next: " + command_line("run", options=given | {"header": header}))


def _print_test_scores(record: dict[str, Any]) -> None:
    """Print a trained model's held-out accuracy and F1, overall and by class."""
    from explainer.display.figures import spread

    accuracy, f1 = (
        spread(record[key], record[f"{key}_low"], record[f"{key}_high"], ".3f", record["held_out_texts"])
        for key in ("accuracy", "f1")
    )
    say(f"Trained for {record['epochs']} epochs on {record['training_texts']:,} texts.")
    say(f"On {record['held_out_texts']:,} held-out texts, with 95% intervals: accuracy {accuracy}, F1 {f1}.")
    rows = record["by_class"]
    if len(rows) > SHOWN_CLASSES:
        say(f"F1 is the mean over {len(rows)} classes. These {SHOWN_CLASSES} do worst:")
        rows = sorted((row for row in rows if row["texts"]), key=lambda row: row["f1"])[:SHOWN_CLASSES]
    print_table(["class", ">held out", ">F1"], [[row["class"], row["texts"], cell(row["f1"], ".3f")] for row in rows])
