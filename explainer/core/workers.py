"""Who does a run's heavy work: this process, or the workers of a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

SHARD_TEXTS = 1024
SHARD_CHARACTERS = 80_000  # about 20 seconds of a small model on two cores

T = TypeVar("T")


@dataclass(frozen=True)
class WorkItem:
    key: int
    size: int  # for the progress bar
    arguments: tuple[Any, ...]


class Workers(Protocol):
    def map(
        self, work: Callable[..., T], tasks: Iterable[WorkItem], advance: Callable[[int], None]
    ) -> Iterator[tuple[int, T]]:
        """Each task's key and `work(model, *arguments, advance)`, in any order.

        The work's `advance` hears the share of its task that is done, and this one the size of all that is done.
        """


@dataclass(frozen=True)
class ThisProcess:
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
    """Runs of consecutive texts. They depend on the texts alone, so a resumed run forms the same batches."""
    start = characters = 0
    for end, text in enumerate(texts, 1):
        characters += len(text)
        if end - start == (most or SHARD_TEXTS) or characters >= SHARD_CHARACTERS or end == len(texts):
            yield slice(start, end)
            start, characters = end, 0
