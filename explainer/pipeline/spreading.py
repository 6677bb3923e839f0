"""Who runs the model: this process, or the workers of a cluster."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from explainer.core.workers import ThisProcess, Workers
from explainer.model.interface import LoadedModel
from explainer.runs.model import RunModel


def workers_for(scheduler: str | None, model: LoadedModel, device: str) -> AbstractContextManager[Workers]:
    """The cluster at this scheduler's address, or this process if there is none."""
    if scheduler is None:
        return nullcontext(ThisProcess(model))
    from explainer.pipeline.dask_workers import connected

    return connected(scheduler, model, device)  # each worker settles "auto" for itself


@contextmanager
def on_cluster(model: RunModel, scheduler: str | None) -> Iterator[None]:
    """Within the block, send a run's model calls to the cluster at `scheduler`. With None, they stay local."""
    if scheduler is None:
        yield
        return
    with workers_for(scheduler, model.loaded, model.device) as model.workers:
        try:
            yield
        finally:
            model.workers = None
