"""Memory that the process holds but no longer uses."""

import ctypes
import platform

import psutil

from explainer.core.progress import Report

SLACK = 200_000_000  # bytes; memory that was given back is slow to get again, so some growth is let be


def _release() -> None:
    """Batches of varying shapes leave holes in glibc's heap: up to a gigabyte, which it keeps unless told."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def releasing_memory(report: Report) -> Report:
    """The report, which also gives free memory back whenever the process has grown by `SLACK`."""
    process = psutil.Process()
    lowest = process.memory_info().rss

    def releasing(stage: str, done: int, total: int) -> None:
        nonlocal lowest
        lowest = min(lowest, held := process.memory_info().rss)
        if held > lowest + SLACK:
            _release()
            lowest = process.memory_info().rss
        report(stage, done, total)

    return releasing
