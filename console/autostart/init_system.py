"""The interface that systemd.py and launchd.py implement, and helpers that run `systemctl` or `launchctl`."""

import shlex
import subprocess
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from console.autostart.service_command import ServiceCommand
from wakeline.common.errors import WakelineError


@dataclass(frozen=True)
class ProcessState:
    pid: int | None = None
    enabled: bool = False
    exited: bool = False  # it has ended by itself, and waits to be started again


class InitSystem(ABC):
    name: str
    file: Path
    log_command: str

    def __init__(self, service: ServiceCommand) -> None:
        self.service = service

    @abstractmethod
    def definition(self) -> str:
        """What `file` should hold."""

    @abstractmethod
    def prepare(self) -> None:
        """Called before anything is written. Raises if no service can be installed."""

    @abstractmethod
    def state(self) -> ProcessState: ...

    @abstractmethod
    def start(self) -> None:
        """Enables and starts the service that `file` now defines. If it is running, it is first stopped."""

    @abstractmethod
    def remove(self) -> None:
        """Stops the service and deletes `file`. Returns once it has stopped."""

    @abstractmethod
    def boot_warning(self) -> str | None:
        """A warning if the service will run only while its user is logged in."""


def run_program(*command: str) -> subprocess.CompletedProcess[str]:
    """Never raises. A program that is not installed gets exit code 127, as in a shell."""
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL
        )
    except FileNotFoundError:
        return subprocess.CompletedProcess(command, 127, "", f"{command[0]} is not installed")


def run_until_success(command: list[str], seconds: float) -> subprocess.CompletedProcess[str]:
    """Runs the command again and again, for at most so long. Returns the last try."""
    deadline = time.monotonic() + seconds
    while True:
        done = run_program(*command)
        if done.returncode == 0 or time.monotonic() >= deadline:
            return done
        time.sleep(0.2)


def require_success(done: subprocess.CompletedProcess[str], fix: str = "") -> None:
    if done.returncode:
        words = " ".join(done.stderr.split()) or f"exit code {done.returncode}"
        raise WakelineError(f"`{shlex.join(done.args)}` failed: {words}", fix)
