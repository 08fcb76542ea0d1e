"""What is asked of systemd and of launchd."""

import shlex
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from console.autostart.launch import ServiceCommand
from wakeline.common.errors import WakelineError


@dataclass(frozen=True)
class State:
    pid: int | None = None
    enabled: bool = False
    exited: bool = False  # it has ended by itself, and waits to be started again


class InitSystem(ABC):
    name: str
    file: Path
    log_command: str

    def __init__(self, launch: ServiceCommand) -> None:
        self.launch = launch

    @abstractmethod
    def definition(self) -> str:
        """What `file` should hold."""

    @abstractmethod
    def prepare(self) -> None:
        """Before anything is written. Raises if no service can be installed."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def start(self) -> None:
        """Enable the service as `file` now has it, and start it, after stopping it in order if it runs."""

    @abstractmethod
    def remove(self) -> None:
        """Returns once it has stopped."""

    @abstractmethod
    def boot_warning(self) -> str | None:
        """Why it runs only while its user is logged in, if so."""


def ask(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL
        )
    except FileNotFoundError:
        return subprocess.CompletedProcess(command, 127, "", f"{command[0]} is not installed")


def require(done: subprocess.CompletedProcess[str], fix: str = "") -> None:
    if done.returncode:
        words = " ".join(done.stderr.split()) or f"exit code {done.returncode}"
        raise WakelineError(f"`{shlex.join(done.args)}` failed: {words}", fix)
