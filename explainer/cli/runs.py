"""`explainer runs` and `explainer delete`."""

from typing import Annotated

from typer import Argument

from explainer.cli import options
from explainer.cli.output import print_json, print_table, remark, say
from explainer.core.errors import ExplainerError


def runs(as_json: options.AsJson = False) -> None:
    """List the finished runs."""
    from explainer.display import overview
    from explainer.runs import workspace

    summaries = []
    for folder in workspace.folders():
        try:
            summaries.append(overview.summary(workspace.locate(folder.name)))
        except ExplainerError as error:  # one bad run must not hide the others
            remark(str(error))
    if as_json:
        print_json(summaries)
    elif not summaries:
        say(f"No finished runs in {workspace.home()}. Make one with `explainer demo` or `explainer run`.")
    else:
        for facts in summaries:
            facts["classes"] = ", ".join(facts["classes"]) if len(facts["classes"]) < 7 else len(facts["classes"])
        print_table(
            ["name", "model", ">layer", "classes", ">texts", ">concepts"], [[*row.values()] for row in summaries]
        )


def delete(name: Annotated[str, Argument(metavar="RUN", help="A run's name.")]) -> None:
    """Delete a run, finished or not."""
    from explainer.runs import workspace

    workspace.delete(name)
    say(f"Deleted the run {name!r}.")
