"""`explainer classes` and `explainer concepts`: the rankings."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.output import cell, print_json, print_table, remark, say
from explainer.core.errors import whole_number
from explainer.core.settings import LEADING
from explainer.display.shell import command_line

if TYPE_CHECKING:
    import pandas as pd


SHOWN = 20  # rows of a table for people, unless --top says otherwise


def classes(
    name: options.RunName,
    top: Annotated[int, Option(metavar="N", help="Concepts per class.")] = LEADING,
    method: options.Method = None,
    rank_by: options.RankBy = "tcav",
    as_json: options.AsJson = False,
) -> None:
    """Show every class's leading concepts."""
    from explainer.run import open_run

    table = open_run(name).overview(top=top, method=method, rank_by=rank_by)
    if as_json:
        print_json(table)
    else:
        print_overview(table)


def print_overview(table: "pd.DataFrame") -> None:
    """Print the table of `Run.overview`: each class with its leading concepts."""
    rows = table.to_dict("records")
    print_table(
        ["class", ">texts", ">recall", ">concepts", "leading concepts"],
        [
            [row["class"], row["texts"], cell(row["recall"], ".2f"), row["concepts"]]
            + [" | ".join(concept["name"] for concept in row["leading"]) or f"({row['remark']})"]
            for row in rows
        ],
    )


def concepts(
    name: options.RunName,
    class_name: options.Class,
    all_concepts: options.AllConcepts = False,
    top: Annotated[int | None, Option(metavar="N", help=f"Rows to print. [default: {SHOWN}; all in JSON]")] = None,
    threshold: options.Threshold = None,
    method: options.Method = None,
    rank_by: options.RankBy = "tcav",
    as_json: options.AsJson = False,
) -> None:
    """Rank the concepts for a class."""
    from explainer.display import overview
    from explainer.run import open_run
    from explainer.runs.ranking import rank

    top = None if top is None else whole_number("--top", top)
    results = open_run(name).results
    class_id, found_in = results.class_id(class_name), "all" if all_concepts else None
    ranking = rank(results, class_id, threshold=threshold, method=method, rank_by=rank_by, found_in=found_in)
    if ranking.table.empty:
        remark(overview.why_no_concepts(results, class_id))
    elif rank_by == "effect" and (untested := ranking.table["effect"].isna().sum()):
        remark(f"{untested} concepts have no measured effect yet, and come last. `explainer verify` tests them.")
    if as_json:
        print_json(ranking.table[:top])
    elif not ranking.table.empty:
        shown = ranking.table[: top or SHOWN].to_dict("records")
        say(f"The top {len(shown)} of {len(ranking.table)} concepts for {results.classes[class_id]}, by {rank_by}.")
        formats = {"tcav": ".3f", "p_value": ".3f", "sensitivity": ".3g", "impact": ".3g", "effect": "+.2f"}
        is_shown = {"impact": rank_by == "impact", "effect": ranking.table["effect"].notna().any()}
        formats |= {"tried": "d"} if "tried" in ranking.table else {}
        formats = {key: number_format for key, number_format in formats.items() if is_shown.get(key, True)}
        text_columns = ["id", "name", *(["found_in"] if all_concepts else [])]
        verdict_columns = ["verdict"] if is_shown["effect"] else []
        print_table(
            [">#", *text_columns, ">texts", *(f">{key}" for key in formats), *verdict_columns],
            [
                [place, *(row[key] or "(yours)" for key in text_columns), row["texts"]]
                + [cell(row[key], number_format) for key, number_format in formats.items()]
                + [cell(row[key]) for key in verdict_columns]
                for place, row in enumerate(shown, 1)
            ],
        )
        say(overview.basis(results, ranking))
        say(f"For what the model was measured to rely on, see: {command_line('findings', name)}")
