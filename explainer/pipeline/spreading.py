"""Who runs the model: this process, or the workers of a cluster."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from explainer.core.workers import ThisProcess, Workers
from explainer.model.interface import LoadedModel
from explainer.runs.model import RunModel


def workers_for(scheduler: str | None, model: LoadedModel, device: str) -> AbstractContextManager[Workers]:
    if scheduler is None:
        return nullcontext(ThisProcess(model))
    from explainer.pipeline.dask_workers import connected

    return connected(scheduler, model, device)  # each worker settles "auto" for itself


@contextmanager
def on_cluster(model: RunModel, scheduler: str | None) -> Iterator[None]:
    """Meanwhile the cluster, if there is one, answers for the model."""
    if scheduler is None:
        yield
        return
    with workers_for(scheduler, model.loaded, model.device) as model.workers:
        try:
            yield
        finally:
            model.workers = None
