"""Memory that the process holds but no longer uses."""

import ctypes
import platform
from collections.abc import Iterable, Iterator
from typing import TypeVar

import psutil

SLACK = 300_000_000  # bytes; memory that was given back is slow to get again, so some growth is let be

T = TypeVar("T")


def release_free_memory() -> None:
    """Batches of varying shapes leave holes in glibc's heap: hundreds of megabytes, which it keeps unless told."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def releasing_memory(items: Iterable[T]) -> Iterator[T]:
    """The items. Whenever making them has grown the process by `SLACK`, and at the end, free memory is given back."""
    process = psutil.Process()
    level = process.memory_info().rss
    for item in items:
        yield item
        if process.memory_info().rss > level + SLACK:
            release_free_memory()
            level = process.memory_info().rss
    release_free_memory()
