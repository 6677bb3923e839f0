"""Experiments that run in the background of the dashboard's process, which holds one model at a time."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import zip_longest
from pathlib import Path

from explainer.causal.experiments import Design, Experiment
from explainer.core.errors import ExplainerError, first_line
from explainer.core.progress import log
from explainer.core.seeds import digest
from explainer.run import Run
from explainer.runs.model import RunModel
from explainer.runs.workspace import live_lock

_lock = threading.RLock()
_started: dict[str, "LiveTest"] = {}
_models: set[RunModel] = set()  # those that may be loaded


@contextmanager
def using(model: RunModel) -> Iterator[None]:
    """Use this model in the dashboard's process. Background jobs pause meanwhile."""
    _release_other_models(model)
    with live_lock():
        yield


def _release_other_models(model: RunModel) -> None:
    """Let go of every other model that no test is using."""
    with _lock:
        for other in _models - {model} - {test.run.model for test in running()}:
            other.release()
            _models.remove(other)
        _models.add(model)


def running() -> list["LiveTest"]:
    with _lock:
        return [test for test in _started.values() if test.running]


def stop(folder: Path) -> None:
    """End a run's tests, and wait until they no longer touch its folder."""
    for test in running():
        if test.run.results.folder == folder:
            test.cancel()
            test.ended.wait()


def _key(run: Run, designs: Sequence[Design]) -> str:
    arms = [
        (design.class_id, design.text_ids, [condition.arm.id for condition in design.conditions]) for design in designs
    ]
    return digest(str(run.results.folder), run.results.meta.created, arms)


def is_running(run: Run, designs: Sequence[Design]) -> bool:
    return _key(run, designs) in [test.key for test in running()]


def find(run: Run, designs: Sequence[Design]) -> "LiveTest":
    """The running or failed test of these designs, or else a new test that starts from the stored trials."""
    key = _key(run, designs)
    return _started.get(key) or LiveTest(key, run, designs)


class LiveTest:
    """Experiments to be shown side by side. They take turns, and can be read while they run."""

    def __init__(self, key: str, run: Run, designs: Sequence[Design]) -> None:
        self.key, self.run = key, run
        self.experiments = [Experiment(run.results, run.model, design) for design in designs]
        self.running = False
        self.error: ExplainerError | None = None
        self.ended = threading.Event()
        self._cancelled = threading.Event()

    @property
    def progress(self) -> tuple[int, int]:
        done, total = zip(*(experiment.progress for experiment in self.experiments), strict=True)
        return sum(done), sum(total)

    @property
    def stopping(self) -> bool:
        return self.running and self._cancelled.is_set()

    def start(self) -> None:
        with _lock:
            if _started.get(self.key, self).running:
                return
            self.running, self.error, _started[self.key] = True, None, self
            self.ended.clear()
            self._cancelled.clear()
            threading.Thread(target=self._work, daemon=True).start()

    def cancel(self) -> None:
        self._cancelled.set()

    def _work(self) -> None:
        try:
            with using(self.run.model), ExitStack() as stack:
                steps = [stack.enter_context(closing(experiment.steps())) for experiment in self.experiments]
                for _ in zip_longest(*steps):
                    if self._cancelled.is_set():
                        break
        except ExplainerError as error:
            self.error = error
        except Exception as error:  # nobody else would hear of it in this thread
            log.exception("The test failed")
            self.error = ExplainerError(f"The test failed: {first_line(error)}. The terminal has the details.")
        with _lock:
            self.running = False
            self.ended.set()
            if not self.error:
                del _started[self.key]
