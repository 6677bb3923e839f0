"""`explainer train`."""

from typing import Any

from explainer import api
from explainer.cli.options import AsJson
from explainer.cli.output import cell, print_json, print_table, say
from explainer.cli.signatures import python_arguments, with_options_of
from explainer.core.settings import SEED
from explainer.display.shell import command_line

SHOWN_CLASSES = 10
_JSON_KEYS = "classes training_texts held_out_texts truncated epochs losses accuracy accuracy_low accuracy_high".split()
_JSON_KEYS += "f1 f1_low f1_high by_class".split()


@with_options_of(api.train)
def train(as_json: AsJson, **typed: Any) -> None:
    """Train a classifier on labelled texts, and test it on a fifth of them. It resumes where it stopped."""
    from explainer.model.record import read_record

    model = api.train(**python_arguments(typed))
    record = read_record(model.folder) or {}
    if as_json:
        print_json({"folder": str(model.folder)} | {key: record[key] for key in _JSON_KEYS})
        return
    _print_test_scores(record)
    reading = "data text_column pair_column label_column separator encoding sheet header".split()
    given = {"model": typed["out"]} | {name.replace("_", "-"): typed[name] for name in reading}
    say("Next: " + command_line("run", options=given | {"seed": None if typed["seed"] == SEED else typed["seed"]}))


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
