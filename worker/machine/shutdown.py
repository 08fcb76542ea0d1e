"""Tells whether this machine is shutting down, so that a run which is cut short can name that as the cause."""

import subprocess
import time
from contextlib import suppress
from threading import Event

from wakeline.common.containment import contained
from worker.sandbox.engine import Engine, EngineDown

_SYSTEMD_SECONDS = 5
_PAUSE_SECONDS = 1  # between two looks, since an outage of the engine fails many commands at once


class MachineShutdown:
    def __init__(self, worker_stop: Event) -> None:
        self._worker_stop = worker_stop
        self._cause: str | None = None  # kept once it is known, since systemd may stop answering later
        self._look_again_at = 0.0

    def cause(self) -> str | None:
        """The words for a run's reason, or None if no shutdown is under way."""
        if self._cause is None and (self._worker_stop.is_set() or time.monotonic() >= self._look_again_at):
            self._cause = self._look() or self._cause
            self._look_again_at = time.monotonic() + _PAUSE_SECONDS
        return self._cause

    def _look(self) -> str | None:
        if not contained():
            return "the machine shut down" if _systemd_is_stopping() else None
        # A container cannot ask systemd. But an engine that stops closes its API before it stops its containers,
        # while `docker compose down` leaves it open.
        if self._worker_stop.is_set() and not _engine_answers():
            return "the machine shut down (or its container engine was stopped)"
        return None


def _systemd_is_stopping() -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        asked = subprocess.run(
            ["systemctl", "is-system-running"], capture_output=True, text=True, timeout=_SYSTEMD_SECONDS
        )
        return asked.stdout.strip() == "stopping"
    return False


def _engine_answers() -> bool:
    with suppress(EngineDown):
        Engine().probe()
        return True
    return False
