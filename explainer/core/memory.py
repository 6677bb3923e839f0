"""Give memory that the process no longer uses back to the system."""

import ctypes
import platform

import psutil
import pyarrow

from explainer.core.progress import Report

SLACK = 100_000_000  # bytes; memory that was given back is slow to get again, so some growth is allowed


def _release() -> None:
    """Trim Arrow's heap and glibc's, in which batches of varying shapes leave up to a gigabyte of holes."""
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def releasing_memory(report: Report) -> Report:
    """Wrap a progress report so that it also releases free memory whenever the process has grown by `SLACK`."""
    process = psutil.Process()
    lowest = process.memory_info().rss

    def releasing(stage: str, done: int, total: int) -> None:
        nonlocal lowest
        lowest = min(lowest, resident := process.memory_info().rss)
        if resident > lowest + SLACK:
            _release()
            lowest = process.memory_info().rss
        report(stage, done, total)

    return releasing
