"""`make benchmark`: speed and memory beside the peers, in one go. It stops if their results are not ours."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks import cluster, clustering, growth, large_model, on_a_device, responses, tested_answer, whole_run
from explainer.pipeline import demo

PARTS = "peers findings precision demo layers classes memory gpu large cluster texts clustering responses".split()


def main(
    data: Annotated[Path, typer.Argument(help="A few thousand short texts, with labels.")],
    long: Annotated[Path | None, typer.Option(help="Many long texts, for the measures of scale.")] = None,
    many: Annotated[Path | None, typer.Option(help="Texts of many classes.")] = None,
    model: str = demo.MODEL,
    interpreto: Annotated[Path | None, typer.Option(help="The Python of an environment that has Interpreto.")] = None,
    giskard: Annotated[Path | None, typer.Option(help="The Python of an environment that has Giskard.")] = None,
    earlier: Annotated[Path | None, typer.Option(help="A checkout of another release, to measure beside.")] = None,
    only: Annotated[str, typer.Option(help="Some of the parts.")] = ",".join(PARTS),
    device: Annotated[str, typer.Option(help="For our runs. The peers and `average_linkage` use the CPU.")] = "cpu",
    plot: Annotated[Path | None, typer.Option(help="An image file for the clustering's growth.")] = None,
    keep: Annotated[Path | None, typer.Option(help="A new folder in which to leave the runs.")] = None,
) -> None:
    parts, options = set(only.split(",")), ("--device", device)
    if not parts <= set(PARTS) or (keep and keep.exists()):
        raise typer.BadParameter(f"--only takes some of {', '.join(PARTS)}, and --keep a folder that does not exist.")
    with TemporaryDirectory() as scratch:
        os.environ["EXPLAINER_HOME"] = str(keep or scratch)
        whole_run.make_run(model, demo.CORPUS, "fetching", "--max-texts", 100, *options)  # untimed
        runs = ["short"]
        if parts & {"peers", "layers", "clustering", "responses"}:
            ours = whole_run.make_run(model, data, "short", *options)
        if "peers" in parts:
            whole_run.compare("short", ours, interpreto, Path(scratch))
        if parts & {"findings", "precision"}:
            default = tested_answer.measure(model, data.absolute(), giskard, earlier, Path(scratch), *options)
            if "precision" in parts:
                growth.quicker_ways(model, data, "findings", default, Path(scratch), *options)
        if "demo" in parts:
            responses.demo(Path(scratch, "empty"))
        if "layers" in parts:
            growth.more_layers(model, data, ours, *options)
        if many and "classes" in parts:
            growth.more_classes(many, Path(scratch))
        if long and "memory" in parts:
            growth.ten_times_the_texts(long, Path(scratch))
        if device != "cpu" and "gpu" in parts:
            on_a_device.measure(model, data.absolute(), long and long.absolute(), earlier, Path(scratch), device)
        if "large" in parts:
            large_model.measure(data, device)
        if "cluster" in parts:
            cluster.measure(model, data, Path(scratch))
        if long and parts & {"texts", "clustering", "responses"}:
            growth.more_texts(model, long, "long", *options)
            runs.append("long")
        if "clustering" in parts:
            clustering.compare(runs[-1], Path(scratch), plot)
        if "responses" in parts:
            responses.measure(runs)


if __name__ == "__main__":
    typer.run(main)
