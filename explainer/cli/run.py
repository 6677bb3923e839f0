"""`explainer run`, `demo` and `recut`: the commands that make runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from explainer import api
from explainer.cli import options
from explainer.cli.concepts import print_overview
from explainer.cli.findings import print_summary
from explainer.cli.options import AsJson
from explainer.cli.output import print_json, print_table, remark, say
from explainer.cli.signatures import python_arguments, with_options_of
from explainer.display.shell import command_line

if TYPE_CHECKING:
    from explainer.run import Run


@with_options_of(api.explain)
def run(as_json: AsJson, **typed: Any) -> None:
    """Find a model's concepts, measure what it relies on, and store all that as a run."""
    arguments = python_arguments(typed)
    layers = arguments.pop("layer")
    if layers is None or isinstance(layers, int):
        _announce(api.explain(layer=layers, **arguments), as_json)
    else:
        _announce_layers(api.explain_layers(layers=layers, **arguments), as_json)


def recut(
    run_name: options.RunName,
    clusters: Annotated[str, Option(metavar="K|a=K,b=K", help="Clusters per class.")],
    name: Annotated[str, Option(metavar="NEW", help="The new run's name.")],
    as_json: options.AsJson = False,
) -> None:
    """Make a new run from another cut of a run's trees. Only its findings need the model."""
    from explainer.core.progress import reporting
    from explainer.pipeline import recutting
    from explainer.run import Run, open_run

    source = open_run(run_name)
    with reporting() as report:
        new_run = Run(recutting.recut(source.results, options.clusters(clusters), name, report), source.model.asked)
        recutting.repeat_search_for_findings(source.results, new_run.results, new_run.model, report)
    _announce(new_run, as_json)


def demo(device: options.Device = "auto", as_json: options.AsJson = False) -> None:
    """Explain a sentiment model on the sentences that ship with the package."""
    from explainer.pipeline.demo import CORPUS, MODEL, NAME

    remark("The demo's sentences are model-written and model-labelled.")
    _announce(api.explain(MODEL, CORPUS, name=NAME, device=device), as_json)


def _remarks(runs: Sequence["Run"]) -> list[dict[str, Any]]:
    """Print what the runs left out and their warnings, each line once, and return each run's summary for JSON."""
    from explainer.display import overview
    from explainer.display.notes import warnings_of
    from explainer.evaluation.accuracy import accuracy

    notes = [line for run in runs for line in overview.notes(run.results)]
    warnings = [f"Warning: {line}" for run in runs for line in warnings_of(run.results)]
    for line in dict.fromkeys(notes + warnings):
        remark(line)
    return [
        overview.summary(run.folder) | {"accuracy": accuracy(run.results), "truncated": overview.truncated(run.results)}
        for run in runs
    ]


def _announce(run: "Run", as_json: bool) -> None:
    """Print a new run's one-page summary or, if it has no findings, its leading concepts."""
    from explainer.display.overview import accuracy_name
    from explainer.findings.stored import stored_findings

    (facts,) = _remarks([run])
    if as_json:
        print_json(facts)
        return
    counts = f"{facts['concepts']:,} concepts at layer {run.layer}, from {facts['texts']:,} texts"
    if stored_findings(run.results):
        say(f"Run {run.name!r}: {counts}. To explore it: explainer app")
        print_summary(run)
        return
    accuracy = (
        "" if facts["accuracy"] is None else f" The model's {accuracy_name(run.results)} is {facts['accuracy']:.3f}."
    )
    say(f"Run {run.name!r}: {counts}.{accuracy}")
    if with_concepts := [run.classes[class_id] for class_id in run.results.concepts.class_ids]:
        print_overview(run.overview())
        say("Next: explainer app, or: " + command_line("concepts", run.name, options={"class": with_concepts[0]}))


def _announce_layers(runs: Sequence["Run"], as_json: bool) -> None:
    """Print a row for each layer's run, the findings of the middle one, and the next command."""
    summaries = _remarks(runs)
    if as_json:
        print_json(summaries)
        return
    keys = ("name", "layer", "texts", "concepts")
    print_table(["run", ">layer", ">texts", ">concepts"], [[facts[key] for key in keys] for facts in summaries])
    print_summary(runs[len(runs) // 2])
    say("Next: explainer app, or: " + command_line("layers", runs[0].name))
