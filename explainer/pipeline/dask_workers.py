"""A Dask cluster as a run's workers. The model, the texts and the results all travel through the network."""

import logging
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import distributions
from itertools import islice
from typing import Any, TypeVar

from explainer.core.errors import Cure, ExplainerError, first_line
from explainer.core.progress import log
from explainer.core.workers import WorkItem
from explainer.model.interface import LoadedModel
from explainer.model.shipping import pack, unpack

try:
    import distributed
except ImportError as error:
    raise ExplainerError(
        "A cluster needs Dask. Install the project with its extra: pip install '.[dask]'.",
        Cure("scheduler", "Or leave out --scheduler."),
    ) from error

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60
FETCH_SECONDS = 600
TASKS_PER_WORKER = 2  # under way at once, so that no worker idles and the scheduler holds few texts
START_WORKERS = "dask worker ADDRESS --nthreads 1 --no-nanny --memory-limit 0"
_PLUGIN = "concept-explainer-"  # followed by the id of the client whose model it is

T = TypeVar("T")


class _Model(distributed.WorkerPlugin):
    """A worker plugin that holds the packed model. The scheduler hands it to every worker, late ones too."""

    def __init__(self, model: LoadedModel, device: str) -> None:
        self.parcel, self.versions = pack(model, device), _versions()

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()
        self._model: LoadedModel | None = None

    def teardown(self, worker: Any) -> None:
        self._model = None

    def perform(self, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        """Run `work` on the model, which the first task loads. Tasks take turns, since each needs the whole device."""
        with self._lock:
            if self._model is None:
                self._model = self._load()
                self.parcel.files.clear()
            return work(self._model, *arguments, lambda share: None)

    def _load(self) -> LoadedModel:
        """Unpack the model, unless this worker has other versions of the libraries than the client."""
        if lacking := [
            f"{name} {version}" for name, version in self.versions.items() if _versions().get(name) != version
        ]:
            raise ExplainerError(f"A worker lacks {' and '.join(lacking)}. Install the same there as here.")
        return unpack(self.parcel)


def _versions() -> dict[str, str]:
    """The installed version of each package that shapes a model's answers."""
    names = ("concept-explainer", "torch", "transformers")
    return {name: distribution.version.split("+")[0] for name in names for distribution in distributions(name=name)}


def _perform(plugin: str, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    """Run one task on a worker, with the model of the named plugin."""
    return distributed.get_worker().plugins[plugin].perform(work, arguments)


class _Cluster:
    """The `Workers` of a connected Dask client."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(
        self, work: Callable[..., T], tasks: Iterable[WorkItem], advance: Callable[[int], None]
    ) -> Iterator[tuple[int, T]]:
        """Yield each task's key and result as it finishes. Dask gives the tasks of a worker that dies to another."""
        waiting, under_way, done, last_had_workers = iter(tasks), dict[Any, tuple[int, int]](), 0, time.monotonic()
        while True:
            advance(done)
            with _failures_named():
                # A worker that has paused for lack of memory does not count: with the model in it, it never resumes.
                if workers := len(self._client.sync(self._client.scheduler.ncores_running)):
                    last_had_workers = time.monotonic()
                for task in islice(waiting, max(TASKS_PER_WORKER * max(workers, 1) - len(under_way), 0)):
                    under_way[self._submit(work, task)] = task.key, task.size
                if not under_way:
                    return
                with suppress(TimeoutError), self._client.as_current():
                    distributed.wait(list(under_way), timeout=1, return_when="FIRST_COMPLETED")
                finished = [(under_way.pop(future), _fetch(future)) for future in list(under_way) if future.done()]
            for (key, size), result in finished:
                yield key, result
                done += size
            if not workers and time.monotonic() - last_had_workers > NO_WORKER_SECONDS:
                raise ExplainerError(
                    f"The cluster has had no workers for {NO_WORKER_SECONDS} seconds, or only paused ones. Start some "
                    f"with `{START_WORKERS}`, and repeat the command: the run resumes where it stopped."
                )

    def _submit(self, work: Callable[..., T], task: WorkItem) -> Any:
        # A task carries its data, so that the scheduler can send it again: scattered data dies with its worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(partial(_perform, _PLUGIN + self._client.id, work, task.arguments), pure=False)


def _fetch(future: Any) -> Any:
    """Fetch a future's result and release it.

    Left to the garbage collector, a result lingers on its worker, and is computed again if that worker dies.
    """
    result = future.result(FETCH_SECONDS)
    future.release()
    return result


@contextmanager
def _failures_named() -> Iterator[None]:
    """Turn Dask's errors into ExplainerErrors that name the cure."""
    try:
        yield
    except ExplainerError:
        raise
    except distributed.KilledWorker as error:
        raise ExplainerError(
            "Several workers died on the same task, most likely for lack of memory.",
            Cure("scheduler", "Give them more, or a higher --memory-limit, and repeat the command: the run resumes."),
        ) from error
    except Exception as error:  # a worker's own error, or any of the ways to lose the scheduler
        raise ExplainerError(
            f"The cluster failed: {first_line(error)[:200]}. Check that its scheduler runs and that it and the workers "
            "have this version of Concept Explainer, then repeat the command: the run resumes where it stopped."
        ) from error


@contextmanager
def connected(address: str, model: LoadedModel, device: str) -> Iterator[_Cluster]:
    """Connect to a scheduler, and keep the model on its workers until the block ends."""
    with _without_dasks_log(), _connect(address) as client:
        try:
            with _failures_named():
                for plugin in _left_behind(client):
                    client.unregister_worker_plugin(plugin)
                if any(threads > 1 for threads in client.nthreads().values()):
                    log.warning(f"Some workers may run the model on a single core. `{START_WORKERS}` uses them all.")
                client.register_plugin(_Model(model, device), name=_PLUGIN + client.id)
            yield _Cluster(client)
        finally:
            if client.status == "running":
                with suppress(Exception):  # the scheduler may go at any time
                    client.unregister_worker_plugin(_PLUGIN + client.id)


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ExplainerError(
            f"Cannot reach a Dask scheduler at {address!r}: {first_line(error)[:120]}.",
            Cure("scheduler", "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."),
        ) from error


def _left_behind(client: Any) -> list[str]:
    """The names of the model plugins that killed runs could not take off the cluster."""
    plugins, clients = client.run_on_scheduler(
        lambda dask_scheduler: (list(dask_scheduler.worker_plugins), list(dask_scheduler.clients))
    )
    return [name for name in plugins if name.startswith(_PLUGIN) and name.removeprefix(_PLUGIN) not in clients]


@contextmanager
def _without_dasks_log() -> Iterator[None]:
    """Silence Dask's client, which logs tracebacks for a lost scheduler that is raised as an error anyway."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
