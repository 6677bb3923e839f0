"""`explainer what-if`."""

from typing import Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.findings import print_example
from explainer.cli.output import cell, print_json, print_table, remark, say
from explainer.core.errors import ExplainerError

SHOWN = 10  # classes, for people


def what_if(
    name: options.RunName,
    append: Annotated[str | None, Option(metavar="T", help="Add this to the end of each text.")] = None,
    prepend: Annotated[str | None, Option(metavar="T", help="Add this to the start.")] = None,
    replace: Annotated[
        str | None, Option(metavar="PATTERN=T", help=r"Replace a regular expression's matches. \1 is its first group.")
    ] = None,
    case: Annotated[str | None, Option(metavar="upper|lower|title", help="Change the letters' case.")] = None,
    first_words: Annotated[int | None, Option(metavar="N", help="Keep only the first words.")] = None,
    max_texts: options.TestTexts = None,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Make your own edit to the held-out texts, and see how many it turns to each class."""
    from explainer.causal.examples import Example
    from explainer.display import what_if as wording
    from explainer.display.figures import spread
    from explainer.run import open_run

    edit_options = {"append": append, "prepend": prepend, "replace": replace, "case": case, "first_words": first_words}
    if len(edit := {kind: value for kind, value in edit_options.items() if value is not None}) != 1:
        raise ExplainerError("Give exactly one of --append, --prepend, --replace, --case and --first-words.")
    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    table = run.what_if(edit, max_texts=max_texts)
    for caveat in wording.caveats(table):
        remark(caveat)
    if as_json:
        print_json(table)
        return
    rows = wording.by_flips(table)[:SHOWN]
    say(wording.headline(table))
    print_table(
        ["class", ">other texts", ">turned to it (95% interval)", ">turned away", ">effect (95% interval)"],
        [
            [row["class"], row["outside"], spread(row["flipped"], row["flipped_low"], row["flipped_high"], ".0%")]
            + [cell(row["lost"], ".0%"), spread(row["effect"], row["low"], row["high"], "+.2f")]
            for row in rows
        ],
    )
    for row in rows[:3]:
        for example in row["examples"]:
            print_example(Example(**example), row["class"])
            say()
    say(wording.MEANING)
