"""`explainer layers`."""

from typing import Annotated

from typer import Option

from explainer.cli import options
from explainer.cli.output import cell, print_json, print_table, say
from explainer.core.errors import ExplainerError
from explainer.core.settings import METHODS


def layers(
    name: options.RunName,
    class_name: Annotated[str | None, Option("--class", metavar="K", help="[default: every class]")] = None,
    method: Annotated[str | None, Option(metavar="|".join(METHODS), help="Whose ranking is tested.")] = None,
    model: options.MovedModel = None,
    device: options.Device = "auto",
    trust_remote_code: options.TrustCode = False,
    as_json: options.AsJson = False,
) -> None:
    """Test the ranking of each run that differs from this one only in its layer, and name the most faithful."""
    from explainer.core.progress import reporting
    from explainer.display.quality import FAITHFULNESS_MEANING, LAYERS_MEANING
    from explainer.evaluation import layer_choice
    from explainer.run import open_run
    from explainer.runs.results import Results
    from explainer.runs.siblings import siblings

    run = open_run(name, model=model, device=device, trust_remote_code=trust_remote_code)
    class_ids = range(len(run.classes)) if class_name is None else [run.results.class_id(class_name)]
    runs = [Results(folder) for folder in siblings(run.results).values()]
    if len(runs) < 2:
        raise ExplainerError(
            f"No other run has the model, texts and settings of {run.name!r}. Make it again with --layer all."
        )
    tested_method = layer_choice.method_for(runs, method)
    if method and method != tested_method:
        raise ExplainerError(
            f"Not every layer's run has a ranking by {method!r}. Give each its findings with `explainer findings`, "
            "or leave out --method."
        )
    with reporting() as report:
        table = layer_choice.measure_layers(run.results, run.model, runs, class_ids, tested_method, report)
    if as_json:
        print_json(table)
        return
    print_table(
        ["class", ">layer", "run", ">concepts", ">top ten's effect", ">top-ten share", ">ρ", ""],
        [
            [row["class"], row["layer"], row["run"], row["concepts"]]
            + [f"{row['effect']:+.2f} ({row['low']:+.2f} to {row['high']:+.2f})" if row["tested"] else ""]
            + [cell(row["top_ten_share"], ".2f"), cell(row["rho"], ".2f"), "most faithful" if row["best"] else ""]
            for row in table.to_dict("records")
        ],
    )
    say(f"The rankings are those of the {tested_method} method. {LAYERS_MEANING} {FAITHFULNESS_MEANING}")
