"""The memory policy of a model that runs on a CPU."""

import ctypes
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.
_LARGEST_INT = 2**31 - 1


@cache
def keep_freed_memory() -> None:
    """Have glibc reuse freed activations.

    By default it returns each large tensor to the kernel, and the next step pays a page
    fault for every 4 KB of it.
    """
    if platform.libc_ver()[0] == 'glibc':
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)  # Before 2.35, glibc refuses a threshold above 32 MB.
        mallopt(_M_TRIM_THRESHOLD, _LARGEST_INT)
