"""Memory that the process holds but no longer uses."""

import ctypes
import platform


def release_free_memory() -> None:
    """Batches of varying shapes leave holes in glibc's heap: hundreds of megabytes, which it keeps unless told."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
