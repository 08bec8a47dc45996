"""Memory for training on a CPU, where each update allocates and frees the same large tensors."""

import ctypes
import functools
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


@functools.cache
def keep_freed_memory() -> None:
    """Have this process reuse what it frees. glibc would return it to Linux, which clears each page for reuse."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
