"""Runs the beat, the bridge and the web server in compose's `beat` container, where they share their code's memory.

This process serves the web. The beat and the bridge run in a fork of it, and it restarts them if they die or hang.
"""

import logging
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

from console.processes import run_without_cli, service_process
from console.up.child import Child
from console.up.service_children import HUNG_SECONDS, STOP_SECONDS, ServiceChildren
from console.web.lent_ports import serve_on_lent_ports
from wakeline.common.health_file import note_health

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
# A service writes its health file every two seconds, unless one pass of its loop takes longer.
_SILENT_SECONDS = 30


class ServiceWatch:
    """Follows one service by its health file. Its heartbeats would not do, since pids repeat between containers."""

    def __init__(self, child: Child, health_file: Path) -> None:
        self._child = child
        self._health_file = health_file
        self._state = ""
        self._heard_at = 0.0

    def look(self) -> str:
        """Restarts the service if it has died or hangs. Returns `working`, or else what is wrong with it."""
        child = self._child
        with suppress(FileNotFoundError):
            _, _, self._state = self._health_file.read_text().strip().partition(" ")
            self._heard_at = time.monotonic()
            self._health_file.unlink()
        child.keep_alive()
        if not child.alive:
            return f"the {child.name} has ended"
        silence = time.monotonic() - max(self._heard_at, child.started_at)
        if silence > HUNG_SECONDS:
            log.error("The %s has not worked for %d s.", child.name, HUNG_SECONDS)
            child.signal(signal.SIGKILL)
        if silence > _SILENT_SECONDS or self._heard_at < child.started_at:
            return f"the {child.name} shows no sign of life"
        return self._state


def main() -> None:
    health_file = Path(os.environ["WAKELINE_HEALTH_FILE"])
    env = {**os.environ, "WAKELINE_HEALTH_FILE": f"{health_file}-{{kind}}"}
    with service_process("beat", label="serve") as (home, stop):
        services = ServiceChildren(("beat", "bridge"), env, health_file.parent)
        watches = [ServiceWatch(child, Path(f"{health_file}-{child.name}")) for child in services]
        web = Thread(target=serve_on_lent_ports, args=(home, stop), name="ports", daemon=True)
        try:
            services.start()
            web.start()
            while not stop.wait(_POLL_SECONDS):
                troubles = [state for state in map(ServiceWatch.look, watches) if state != "working"]
                note_health("serve", "; ".join(troubles) or "working")
        finally:
            services.stop()
        web.join(STOP_SECONDS)


if __name__ == "__main__":
    run_without_cli(main)
