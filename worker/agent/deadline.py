"""Enforces the timeout and the cancel of an agent's run. Every wait of the agent goes through its `Deadline`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from threading import Event, Thread
from typing import Literal, TypeVar

T = TypeVar("T")
_CANCEL_POLL_SECONDS = 0.1


class Interrupted(BaseException):
    """The run has timed out or was cancelled. It is no `Exception`, so no handler of a tool's errors catches it."""

    def __init__(self, status: Literal["timed_out", "cancelled"]) -> None:
        self.status = status


class Deadline:
    def __init__(self, seconds: float, cancel: Event, loop: asyncio.AbstractEventLoop) -> None:
        self._end = time.monotonic() + seconds
        self._cancel = cancel
        self._loop = loop

    def left(self) -> float:
        """The seconds that are left. Raises Interrupted if there are none, or if the run was cancelled."""
        if self._cancel.is_set():
            raise Interrupted("cancelled")
        left = self._end - time.monotonic()
        if left <= 0:
            raise Interrupted("timed_out")
        return left

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time spent in the block does not count against the job. It is for the worker's own work."""
        started = time.monotonic()
        yield
        self._end += time.monotonic() - started

    def sleep(self, seconds: float) -> None:
        self._cancel.wait(min(seconds, self.left()))
        self.left()

    def on_loop(self, awaitable: Awaitable[T]) -> T:
        """Runs the awaitable on the worker's event loop, and waits for its result until the deadline."""

        async def awaited() -> T:
            try:
                return await awaitable
            except SystemExit as error:  # it would end the loop for every run
                raise RuntimeError("it called exit") from error

        return self._result(asyncio.run_coroutine_threadsafe(awaited(), self._loop))

    def in_thread(self, call: Callable[[], T]) -> T:
        """Runs code that may hang in a thread. At the deadline the thread is abandoned, as Python cannot stop it."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
            except BaseException as error:
                future.set_exception(RuntimeError(f"it raised {error!r}"))

        Thread(target=copy_context().run, args=(work,), name="Agent step", daemon=True).start()
        return self._result(future)

    def _result(self, future: "Future[T]") -> T:
        try:
            while not future.done():
                wait([future], min(_CANCEL_POLL_SECONDS, self.left()))
        except Interrupted:
            future.cancel()
            raise
        return future.result()
