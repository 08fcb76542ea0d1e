"""Finds the image that a name stands for, pulling or building it if needed, and remembers the answer briefly."""

import time
from concurrent.futures import Future, wait
from threading import Event, Lock

from wakeline.common.errors import WakelineError
from worker.sandbox.background import in_background
from worker.sandbox.command import CANCEL_POLL
from worker.sandbox.engine import Engine
from worker.sandbox.image import Image, obtain

_FRESH_SECONDS = 1  # a burst of runs asks the engine once, and a rebuilt image is still used almost at once
_PROBE_SECONDS = 1
_MIN_WAIT_SECONDS = 300  # a short timeout is meant for the command, not for the first pull


class ImageResolver:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = Lock()
        self._lookups: dict[str | None, tuple[Future[Image], float]] = {}

    def resolve(self, name: str | None, timeout: float, cancel: Event) -> Image | None:
        """Returns the image, or None if cancelled. Runs share one pull or build, which goes on without them."""
        now = time.monotonic()
        with self._lock:
            if name not in self._lookups or _is_stale(*self._lookups[name], now):
                self._lookups[name] = in_background(lambda: obtain(self._engine, name)), now
            lookup, _ = self._lookups[name]
        probe_at = now + _PROBE_SECONDS
        while not lookup.done():
            if cancel.is_set():
                return None
            if time.monotonic() - now > max(timeout, _MIN_WAIT_SECONDS):
                raise WakelineError(
                    f"The image {name or 'for jobs'} is still being pulled or built",
                    "Run the job again once that has finished.",
                )
            # A slow answer may be a pull, or an engine that hangs. The probe raises if it hangs, to free the thread.
            if time.monotonic() >= probe_at:
                self._engine.probe()
                probe_at = time.monotonic() + _PROBE_SECONDS
            wait([lookup], CANCEL_POLL)
        return lookup.result()

    def tidy(self) -> None:
        now = time.monotonic()
        with self._lock:
            self._lookups = {name: kept for name, kept in self._lookups.items() if not _is_stale(*kept, now)}


def _is_stale(lookup: Future[Image], asked: float, now: float) -> bool:
    return lookup.done() and (lookup.exception() is not None or now - asked > _FRESH_SECONDS)
