"""Who does a run's heavy work: this process, or the workers of a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

SHARD_TEXTS = 1024
SHARD_CHARACTERS = 80_000  # about 20 seconds of a small model on two cores

T = TypeVar("T")


@dataclass(frozen=True)
class WorkItem:
    """The arguments of one call of a worker, under a key that identifies its result."""

    key: int
    size: int  # for the progress bar
    arguments: tuple[Any, ...]


class Workers(Protocol):
    """Runs a function of the model on many work items."""

    def map(
        self, work: Callable[..., T], tasks: Iterable[WorkItem], advance: Callable[[int], None]
    ) -> Iterator[tuple[int, T]]:
        """Yield each task's key and `work(model, *task.arguments, on_progress)`, in any order.

        `work` calls `on_progress` with the share of its task that is done. `advance` is called with the total size of
        the work that is done.
        """


@dataclass(frozen=True)
class ThisProcess:
    """The `Workers` that run each task in turn, in this process."""

    model: Any

    def map(
        self, work: Callable[..., T], tasks: Iterable[WorkItem], advance: Callable[[int], None]
    ) -> Iterator[tuple[int, T]]:
        done = 0
        advance(done)
        for task in tasks:

            def within(share: float, first: int = done, size: int = task.size) -> None:
                advance(first + round(share * size))

            yield task.key, work(self.model, *task.arguments, within)
            done += task.size


def shards(texts: Sequence[str], most: int | None = None) -> Iterator[slice]:
    """Split texts into consecutive slices. These depend on the texts alone, so a resumed run forms the same batches."""
    start = characters = 0
    for end, text in enumerate(texts, 1):
        characters += len(text)
        if end - start == (most or SHARD_TEXTS) or characters >= SHARD_CHARACTERS or end == len(texts):
            yield slice(start, end)
            start, characters = end, 0
