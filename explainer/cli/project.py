"""`explainer project`, which only the dashboard uses."""

from explainer.cli import options


def project(name: options.RunName) -> None:
    """Compute a run's UMAP maps. The dashboard queues this."""
    from explainer.core.progress import reporting
    from explainer.run import open_run
    from explainer.runs import maps

    with reporting() as report:
        maps.project(open_run(name).results, report)
