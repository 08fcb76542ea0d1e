"""Finds the image that a name stands for, pulling or building it if needed, and remembers the answer briefly."""

import logging
import time
from concurrent.futures import Future, wait
from pathlib import Path
from threading import Event, Lock

from wakeline.common.errors import WakelineError
from wakeline.config.home import locked
from worker.sandbox.background import in_background
from worker.sandbox.command import CANCEL_POLL, Command
from worker.sandbox.engine import Engine, EngineDown
from worker.sandbox.image import Image, find, job_image_tag, obtain

log = logging.getLogger(__name__)

_FRESH_SECONDS = 1  # a burst of runs asks the engine once, and a rebuilt image is still used almost at once
_PROBE_SECONDS = 1
_MIN_WAIT_SECONDS = 300  # a short timeout is meant for the command, not for the first pull


class ImageBeingBuilt(WakelineError):
    """The job image is not there yet."""


class ImageResolver:
    def __init__(self, engine: Engine, build_lock: Path) -> None:
        """`build_lock` is a file that makes the workers of one home build the job image only once."""
        self._engine = engine
        self._build_lock = build_lock
        self.is_building = False
        self.build_failure: WakelineError | None = None  # of the last build, until the job image is there
        self._lock = Lock()
        self._lookups: dict[str | None, tuple[Future[Image], float]] = {}

    def look_up(self, name: str | None) -> Future[Image]:
        """Starts to find, pull or build the image, unless that is under way. None means the job image."""
        now = time.monotonic()
        with self._lock:
            if name not in self._lookups or _is_stale(*self._lookups[name], now):
                self._lookups[name] = in_background(lambda: self._obtain(name)), now
            lookup, _ = self._lookups[name]
        return lookup

    def resolve(self, command: Command, cancel: Event) -> Image | None:
        """Returns the image, or None if cancelled. Runs share one pull or build, which goes on without them."""
        name, now = command.enclosure.image, time.monotonic()
        lookup = self.look_up(name)
        probe_at = now + _PROBE_SECONDS
        while not lookup.done():
            if cancel.is_set():
                return None
            # After a failed build the run stays, to fail with the cause. In the queue it would never hear of it.
            if name is None and command.can_requeue and self.is_building and not self.build_failure:
                raise ImageBeingBuilt("The job image is being built", "That takes a few minutes.")
            if time.monotonic() - now > max(command.timeout, _MIN_WAIT_SECONDS):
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

    def _obtain(self, name: str | None) -> Image:
        if name:
            return obtain(self._engine, name)
        image = find(self._engine, job_image_tag()) or self._build_job_image()
        self.build_failure = None
        return image

    def _build_job_image(self) -> Image:
        log.info(
            "Building the job image. This takes a few minutes, and jobs that do not need it run meanwhile."
        )
        self.is_building = True
        try:
            with locked(self._build_lock):
                image = obtain(self._engine, None)
        except EngineDown:
            raise
        except WakelineError as error:
            log.error("Container jobs will fail until this is mended: %s", error)
            self.build_failure = error
            raise
        finally:
            self.is_building = False
        log.info("The job image is built.")
        return image


def _is_stale(lookup: Future[Image], asked: float, now: float) -> bool:
    return lookup.done() and (lookup.exception() is not None or now - asked > _FRESH_SECONDS)
