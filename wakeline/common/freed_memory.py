"""Keeps glibc from holding on to memory that Python has freed. With another C library, these functions do nothing."""

import ctypes
from functools import cache
from typing import Any

_M_ARENA_MAX = -8  # from malloc.h


@cache
def _c_function(name: str) -> Any:
    return getattr(ctypes.CDLL(None), name, None)


def release_freed_memory() -> None:
    """Gives back to the system what the heaps keep for reuse."""
    if trim := _c_function("malloc_trim"):
        trim(0)


def share_one_heap() -> None:
    """Lets each thread reuse what another has freed. Call it before the first thread starts."""
    if set_option := _c_function("mallopt"):
        set_option(_M_ARENA_MAX, 1)
