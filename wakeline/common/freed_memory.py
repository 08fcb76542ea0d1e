"""Gives memory that Python has freed back to the system."""

import ctypes
from functools import cache
from typing import Any


@cache
def _malloc_trim() -> Any:
    return getattr(ctypes.CDLL(None), "malloc_trim", None)


def release_freed_memory() -> None:
    """glibc keeps freed memory in each thread's heap, for reuse. With another C library, this does nothing."""
    if trim := _malloc_trim():
        trim(0)
