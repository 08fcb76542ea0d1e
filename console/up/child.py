"""One process that `up` keeps alive."""

import logging
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from wakeline.common.disk import full_disk
from wakeline.common.errors import WakelineError

log = logging.getLogger(__name__)
_STEADY_SECONDS = 10
_MAX_PAUSE = 8


def is_alive(process: psutil.Process | None) -> bool:
    with suppress(psutil.Error):
        return process is not None and process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Child:
    def __init__(
        self, name: str, command: Callable[[], list[str]], cwd: Path, env: Mapping[str, str], pids: Path
    ) -> None:
        self.name = name
        self._command = command
        self._cwd = cwd
        self._env = env
        self._pid_file = pids / f"{name}.pid"
        self._popen: subprocess.Popen[bytes] | None = None
        self.process: psutil.Process | None = None
        self.started_at = time.monotonic()
        self.quick_deaths = 0
        self._start_at = 0.0

    def leftover(self) -> psutil.Process | None:
        """This child of an `up` that was killed. Its time of birth rules out a reused pid."""
        with suppress(OSError, ValueError, psutil.Error):
            pid, born = self._pid_file.read_text().split()
            process = psutil.Process(int(pid))
            if abs(process.create_time() - float(born)) < 2 and is_alive(process):
                return process
        return None

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None if self._popen else is_alive(self.process)

    def keep_alive(self) -> None:
        if self.alive:
            return
        now = time.monotonic()
        if self.process is not None:
            self.quick_deaths = self.quick_deaths + 1 if now - self.started_at < _STEADY_SECONDS else 0
            self._start_at = now + min(_MAX_PAUSE, (2**self.quick_deaths - 1) / 4)
            code = self._popen.returncode if self._popen else None
            how = (
                "has ended"
                if code is None
                else f"ended with code {code}"
                if code >= 0
                else f"got signal {-code}"
            )
            disk = full_disk(self._pid_file.parent, self._cwd)
            log.warning("The %s %s. Starting it again.%s", self.name, how, f" {disk}" if disk else "")
            self.process = self._popen = None
        if now >= self._start_at:
            try:
                self.start()
            except (OSError, WakelineError) as error:
                log.error("The %s cannot be started: %s", self.name, error)
                self._start_at = now + _MAX_PAUSE

    def start(self) -> None:
        # Its own process group keeps Ctrl-C from it, so that `up` can stop the services in order.
        self._popen = subprocess.Popen(
            self._command(), cwd=self._cwd, env=self._env, stdin=subprocess.DEVNULL, process_group=0
        )
        self.process, self.started_at = psutil.Process(self._popen.pid), time.monotonic()
        with suppress(OSError, psutil.Error):
            self._pid_file.write_text(f"{self._popen.pid} {self.process.create_time()}\n")

    def signal(self, number: signal.Signals) -> None:
        if self.process is not None and self.alive:
            with suppress(psutil.Error):
                self.process.send_signal(number)

    def stop(self, patience: float, hurry: Callable[[], bool] = lambda: False) -> None:
        self.signal(signal.SIGTERM)
        deadline = time.monotonic() + patience
        while self.alive and time.monotonic() < deadline and not hurry():
            time.sleep(0.05)
        self.signal(signal.SIGKILL)
        if self._popen:
            self._popen.wait()
        self._pid_file.unlink(missing_ok=True)
