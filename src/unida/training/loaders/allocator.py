"""Keeping freed memory between batches."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4  # mallopt's parameters


@contextmanager
def reusing_memory(wanted: bool) -> Iterator[None]:
    """glibc hands each large block back to the system, so every batch would fault its activations in again."""
    if not wanted or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(MMAP_MAX, 0)
    libc.mallopt(TRIM_THRESHOLD, -1)
    try:
        yield
    finally:  # to where glibc's own moving thresholds end up
        for parameter, value in {MMAP_MAX: 65_536, MMAP_THRESHOLD: 32 << 20, TRIM_THRESHOLD: 64 << 20}.items():
            libc.mallopt(parameter, value)
        libc.malloc_trim(0)
