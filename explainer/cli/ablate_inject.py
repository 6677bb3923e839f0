"""`explainer ablate` and `explainer inject`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.output import print_json, print_table, say
from explainer.core.settings import ABLATION_TOP, INJECTION_TOP, INJECTION_WORDS, MATCHES, REMOVALS

if TYPE_CHECKING:
    import pandas as pd

    from explainer.run import Run


def ablate(
    name: options.RunName,
    class_name: options.Class,
    top: Annotated[str, Option(metavar="N,N", help="How many concepts to remove.")] = options.joined(ABLATION_TOP),
    concepts: options.Concepts = None,
    match: Annotated[
        str | None, Option(metavar="|".join(MATCHES), help="How a concept's words are found. [default: the run's]")
    ] = None,
    removal: Annotated[str, Option(metavar="|".join(REMOVALS), help="What happens to them.")] = "delete",
    max_texts: options.TestTexts = None,
    all_concepts: options.AllConcepts = False,
    threshold: options.Threshold = None,
    method: options.Method = None,
    rank_by: options.RankBy = "tcav",
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Remove concepts from a class's held-out texts, and measure its recall."""
    from explainer.run import open_run

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    table = run.ablate(
        class_name,
        top=options.numbers("--top", top),
        concepts=None if concepts is None else options.items(concepts),
        match=match,
        removal=removal,
        max_texts=max_texts,
        threshold=threshold,
        method=method,
        rank_by=rank_by,
        found_in="all" if all_concepts else None,
    )
    _print_experiment(run, class_name, "ablation", table, as_json)


def inject(
    name: options.RunName,
    class_name: options.Class,
    top: Annotated[int, Option(metavar="N", help="Draw words from this many concepts.")] = INJECTION_TOP,
    concepts: options.Concepts = None,
    words: Annotated[str, Option(metavar="N,N", help="How many words to insert.")] = options.joined(INJECTION_WORDS),
    max_texts: options.TestTexts = None,
    all_concepts: options.AllConcepts = False,
    threshold: options.Threshold = None,
    method: options.Method = None,
    rank_by: options.RankBy = "tcav",
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Insert concepts' words into other classes' held-out texts, and measure specificity."""
    from explainer.run import open_run

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    table = run.inject(
        class_name,
        top=top,
        concepts=None if concepts is None else options.items(concepts),
        words=options.numbers("--words", words),
        max_texts=max_texts,
        threshold=threshold,
        method=method,
        rank_by=rank_by,
        found_in="all" if all_concepts else None,
    )
    _print_experiment(run, class_name, "injection", table, as_json)


def _print_experiment(run: "Run", class_name: str, kind: str, table: "pd.DataFrame", as_json: bool) -> None:
    """Print the table of an experiment, whose `kind` is "ablation" or "injection"."""
    from explainer.display.experiments import measure_of
    from explainer.display.figures import points

    if as_json:
        print_json(table)
        return
    name, first_row = run.classes[run.results.class_id(class_name)], table.iloc[0]
    which_texts = f"{name} texts" if kind == "ablation" else f"texts outside {name}"
    measure = measure_of(run.results, kind)
    say(
        f"{measure.capitalize()} on {first_row['texts']:,} held-out {which_texts}: "
        f"{first_row['before']:.3f} before the {kind}."
    )
    count_headers = (
        {"concepts": ">concepts", "words_removed": ">words removed"} if kind == "ablation" else {"words": ">words"}
    )
    print_table(
        [*count_headers.values(), "condition", f">{measure}", ">change (95% interval)", ">net of random words"],
        [
            [*(row[key] for key in count_headers), row["condition"], f"{row['after']:.3f}"]
            + [points(row["after"] - row["before"], row["low"], row["high"], row["texts"])]
            + [points(row["net"], row["net_low"], row["net_high"], row["texts"])]
            for row in table.to_dict("records")
        ],
    )
    say("Changes are in percentage points.")
