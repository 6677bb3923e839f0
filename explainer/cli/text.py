"""`explainer text`."""

import sys
from typing import Annotated

from typer import Argument, Option

from explainer.cli import options
from explainer.cli.output import cell, print_coloured, print_json, print_table, say
from explainer.core.errors import shortened


def text(
    name: options.RunName,
    typed: Annotated[str, Argument(metavar="TEXT", help="Any text, or - to read it from standard input.")],
    pair: Annotated[str | None, Option(metavar="TEXT", help="The second text, for a model that reads pairs.")] = None,
    class_name: Annotated[str | None, Option("--class", metavar="K", help="[default: the predicted one]")] = None,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Explain one prediction: what deleting each word does, the least that changes the answer, and similar texts."""
    from explainer.display import prediction
    from explainer.display.plots.style import class_colour
    from explainer.run import open_run

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    explained = run.explain_text(
        sys.stdin.read().rstrip("\r\n") if typed == "-" else typed, class_name=class_name, pair=pair
    )
    if as_json:
        print_json(explained)
        return
    rows = explained.concepts.to_dict("records")
    print_coloured(
        (piece, None) if row is None or not rows[row]["id"] else (f"{piece}[{row + 1}]", class_colour(row))
        for piece, row in prediction.pieces(explained)
    )
    if explained.read_to < len(explained.text):
        say(f"The model read only these first {explained.read_to:,} of {len(explained.text):,} characters.")
    say(prediction.headline(explained))
    say(prediction.smallest_edit(explained))
    if not rows:
        say(prediction.NO_WORDS)
        return
    print_table(
        [
            ">#",
            "words",
            "concept",
            "id",
            ">removal",
            f">{'score' if explained.of_score else explained.class_name} without it",
            "",
        ],
        [
            [place, shortened(", ".join(dict.fromkeys(row["words"])), 60), cell(row["concept"])]
            + [
                cell(row["concept"] and row["id"]),
                f"{row['removal_effect']:+.2f}",
                prediction.output(explained, row["probability"]),
            ]
            + ["flips" if row["flips"] else ""]
            for place, row in enumerate(rows, 1)
        ],
    )
    say(prediction.MEANING)
    if similar := explained.similar.to_dict("records"):
        say()
        say(prediction.SIMILAR_MEANING)
        print_table(
            [">row", "", "text"],
            [[row["row"], prediction.similar_note(row), shortened(row["text"], 110)] for row in similar],
        )
