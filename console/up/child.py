"""One child process of `up`: starting it, restarting it when it dies, and stopping it."""

import logging
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from console.up.forked_service import ForkedService
from wakeline.common.disk import full_disk
from wakeline.common.errors import WakelineError

log = logging.getLogger(__name__)
# A child that dies within this time of its start counts as a quick death. Each one in a row doubles the pause.
_STEADY_SECONDS = 10
_MAX_PAUSE_SECONDS = 8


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
        self._popen: subprocess.Popen[bytes] | ForkedService | None = None
        self.process: psutil.Process | None = None
        self.started_at = time.monotonic()
        self.quick_deaths = 0
        self._start_at = 0.0

    def leftover(self) -> psutil.Process | None:
        """The process of this name that an earlier `up` left running when it was killed, if there is one."""
        with suppress(OSError, ValueError, psutil.Error):
            pid, created_at = self._pid_file.read_text().split()
            process = psutil.Process(int(pid))
            # Comparing the times rules out another process that has been given the same pid.
            if abs(process.create_time() - float(created_at)) < 2 and is_alive(process):
                return process
        return None

    @property
    def alive(self) -> bool:
        if self._popen:
            return self._popen.poll() is None
        return is_alive(self.process)  # a leftover that was taken over has no Popen

    def keep_alive(self) -> None:
        """Restarts the child if it has died and its pause is over. It is meant to be called in a loop."""
        if self.alive:
            return
        now = time.monotonic()
        if self.process is not None:
            self._note_death(now)
        if now >= self._start_at:
            try:
                self.start()
            except (OSError, WakelineError) as error:
                log.error("The %s cannot be started: %s", self.name, error)
                self._start_at = now + _MAX_PAUSE_SECONDS

    def _note_death(self, now: float) -> None:
        if now - self.started_at < _STEADY_SECONDS:
            self.quick_deaths += 1
        else:
            self.quick_deaths = 0
        pause = (2**self.quick_deaths - 1) / 4  # 0, 0.25, 0.75, 1.75 s and so on
        self._start_at = now + min(pause, _MAX_PAUSE_SECONDS)
        message = f"The {self.name} {self._how_it_ended()}. Starting it again."
        if disk := full_disk(self._pid_file.parent, self._cwd):
            message += f" {disk}"
        log.warning("%s", message)
        self.process = self._popen = None

    def _how_it_ended(self) -> str:
        code = self._popen.returncode if self._popen else None
        if code is None:
            return "has ended"
        if code < 0:
            return f"got signal {-code}"
        return f"ended with code {code}"

    def start(self) -> None:
        # In its own process group the child does not get the terminal's Ctrl-C, so `up` can stop them in order.
        self.follow(
            subprocess.Popen(
                self._command(), cwd=self._cwd, env=self._env, stdin=subprocess.DEVNULL, process_group=0
            )
        )

    def follow(self, started: subprocess.Popen[bytes] | ForkedService) -> None:
        self._popen = started
        self.process = psutil.Process(started.pid)
        self.started_at = time.monotonic()
        with suppress(OSError, psutil.Error):
            self._pid_file.write_text(f"{self._popen.pid} {self.process.create_time()}\n")

    def signal(self, number: signal.Signals) -> None:
        if self.process is not None and self.alive:
            with suppress(psutil.Error):
                self.process.send_signal(number)

    def stop(self, patience: float, hurry: Callable[[], bool] = lambda: False) -> None:
        """Sends SIGTERM, and then SIGKILL after `patience` seconds, or as soon as `hurry()` is true."""
        self.signal(signal.SIGTERM)
        deadline = time.monotonic() + patience
        while self.alive and time.monotonic() < deadline and not hurry():
            time.sleep(0.05)
        self.signal(signal.SIGKILL)
        if self._popen:
            self._popen.wait()
        self._pid_file.unlink(missing_ok=True)
