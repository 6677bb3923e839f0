"""`explainer verify`."""

from typing import Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.output import cell, print_json, print_table, remark, say

SHOWN = 10  # the table shows this many of the strongest concepts, plus all that have a clear verdict


def verify(
    name: options.RunName,
    class_name: Annotated[str | None, Option("--class", metavar="K", help="[default: every class]")] = None,
    top: Annotated[int | None, Option(metavar="N", help="Concepts per class. [default: all]")] = None,
    concepts: options.Concepts = None,
    all_concepts: options.AllConcepts = False,
    threshold: options.Threshold = None,
    method: options.Method = None,
    rank_by: options.RankBy = "tcav",
    scheduler: options.Scheduler = None,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Test concepts on the real model, best first, and give each a verdict. It resumes where it stopped."""
    from explainer.display import overview
    from explainer.display.figures import spread
    from explainer.display.word_effects import caveats
    from explainer.run import open_run

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    table = run.verify(
        class_name,
        top=top,
        concepts=None if concepts is None else options.items(concepts),
        threshold=threshold,
        method=method,
        rank_by=rank_by,
        found_in="all" if all_concepts else None,
        scheduler=scheduler,
    )
    if table.empty:
        remark("There are no concepts to verify. Make a run with more texts, or with fewer clusters.")
    if as_json:
        print_json(table)
        return
    for shown_class, rows in table.groupby("class", sort=False):
        counts = ", ".join(f"{count} {verdict}" for verdict, count in rows["verdict"].value_counts().items())
        strongest = rows.sort_values("effect", ascending=False, ignore_index=True)
        shown = strongest[(strongest.index < SHOWN) | (strongest["verdict"] != "unclear")]
        hint = " --json lists them all." if len(shown) < len(rows) else ""
        say(f"{shown_class}, layer {run.layer}: {counts}.{hint}")
        print_table(
            ["id", "name", "verdict", ">effect (95% interval)", ">texts", ">neutral words", ">removal"],
            [
                [row.id, row.name, row.verdict, spread(row.effect, row.low, row.high, "+.2f", row.texts), row.texts]
                + [f"{row.random_low:+.2f} to {row.random_high:+.2f}", cell(row.removal_effect, "+.2f")]
                for row in shown.itertuples()
            ],
        )
        for row in shown.itertuples():
            for caveat in caveats(row.warnings):
                say(f"{row.name}: {caveat}")
    say(overview.EFFECT_MEANING)
