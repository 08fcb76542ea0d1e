"""Runs the beat, the bridge and the web server in compose's `beat` container, where they share their code's memory.

They start as threads of one process. If that fails or hangs, deploy/image/wakeline runs this again with `--apart`. Then
this process only serves the web, and supervises a beat and a bridge that can each fail alone.
"""

import logging
import os
import signal
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread

from console.processes import run_without_cli, service_process
from console.up.beat_and_bridge import run_beat_and_bridge
from console.up.child import Child
from console.up.service_children import HUNG_SECONDS, STOP_SECONDS, ServiceChildren
from console.web.lent_ports import serve_on_lent_ports
from wakeline.common.errors import WakelineError
from wakeline.common.health_file import write_health
from wakeline.config.home import Home

log = logging.getLogger(__name__)

_SERVICES = ("beat", "bridge")
_POLL_SECONDS = 0.5
# A service writes its health file every two seconds, unless one pass of its loop takes longer.
_SILENT_SECONDS = 30


class ServiceWatch:
    """Follows one service by its health file. Its heartbeats would not do, since pids repeat between containers."""

    def __init__(self, name: str, container_health: Path) -> None:
        self.name = name
        self._file = Path(f"{container_health}-{name}")
        self._state: str | None = None
        self._heard_at = time.monotonic()

    def look(self) -> str:
        """Returns `working`, or else what is wrong with the service."""
        with suppress(FileNotFoundError):
            _, _, self._state = self._file.read_text().strip().partition(" ")
            self._heard_at = time.monotonic()
            self._file.unlink()
        if self._state is None or time.monotonic() - self._heard_at > _SILENT_SECONDS:
            return f"the {self.name} shows no sign of life"
        return self._state

    @property
    def is_hung(self) -> bool:
        return time.monotonic() - self._heard_at > HUNG_SECONDS

    def keep_working(self, child: Child) -> None:
        """Starts the service's process again if it has died or hangs."""
        if self.is_hung:
            log.error("The %s has not worked for %d s.", self.name, HUNG_SECONDS)
            child.signal(signal.SIGKILL)
            self._heard_at = time.monotonic()
        if not child.alive:
            self._state, self._heard_at = None, time.monotonic()
        child.keep_alive()


def _report(watches: list[ServiceWatch], container_health: Path) -> None:
    troubles = [state for state in map(ServiceWatch.look, watches) if state != "working"]
    write_health(container_health, "; ".join(troubles) or "working")


def watch_threads(container_health: Path, _home: Home, stop: Event) -> None:
    """Raises if the beat or the bridge hangs, because a thread cannot be killed."""
    watches = [ServiceWatch(name, container_health) for name in _SERVICES]
    while not stop.wait(_POLL_SECONDS):
        _report(watches, container_health)
        for watch in watches:
            if watch.is_hung:
                raise WakelineError(f"the {watch.name} has not worked for {HUNG_SECONDS} s")


def _run_apart(container_health: Path) -> None:
    with service_process("beat", label="serve") as (home, stop):
        log.warning("The shared process has ended. The beat and the bridge now get a process each.")
        services = ServiceChildren(_SERVICES, os.environ.copy(), container_health.parent)
        watches = [ServiceWatch(child.name, container_health) for child in services]
        web = Thread(target=serve_on_lent_ports, args=(home, stop), name="ports", daemon=True)
        try:
            services.start(apart=True)
            web.start()
            while not stop.wait(_POLL_SECONDS):
                _report(watches, container_health)
                for watch, child in zip(watches, services, strict=True):
                    watch.keep_working(child)
        finally:
            services.stop()
        web.join(STOP_SECONDS)


def main() -> None:
    container_health = Path(os.environ["WAKELINE_HEALTH_FILE"])
    os.environ["WAKELINE_HEALTH_FILE"] = f"{container_health}-{{kind}}"
    if "--apart" in sys.argv:
        _run_apart(container_health)
    else:
        run_beat_and_bridge(serve_on_lent_ports, partial(watch_threads, container_health))


if __name__ == "__main__":
    run_without_cli(main)
