"""Runs the subprocesses that read feeds, calendars and mail, a few at a time and within a limit of memory."""

import asyncio
import resource
from collections.abc import Callable, Coroutine
from contextlib import suppress
from threading import Semaphore
from typing import Any, TypeVar

from wakeline.common.errors import WakelineError
from worker.web.subprocess_call import serve

T = TypeVar("T")

# Hundreds of watchers can be due at once, and each subprocess takes tens of megabytes.
_places = Semaphore(3)
# A subprocess that takes longer than this gives up its place and goes on, so that it holds up no other.
_PLACE_SECONDS = 3
_MAX_MEMORY = 2**30


def in_turn(call: Coroutine[Any, Any, T]) -> T:
    """Waits for a free place, and then for the call's result."""

    async def run() -> T:
        try:
            task = asyncio.ensure_future(call)
            await asyncio.wait([task], timeout=_PLACE_SECONDS)
        finally:
            _places.release()
        return await task

    _places.acquire()
    return asyncio.run(run())


def serve_within_memory(convert: Callable[..., str]) -> None:
    """The subprocess's side, for a reader whose input can grow without end."""

    def guarded(*arguments: str) -> str:
        with suppress(MemoryError):
            return convert(*arguments)
        raise WakelineError("it takes more than 1 GB of memory.")

    with suppress(ValueError, OSError):  # macOS refuses this limit
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    serve(guarded)
