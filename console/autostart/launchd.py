"""A launch daemon for root, and a launch agent for anyone else."""

import os
import plistlib
import re
import shlex
import time
from pathlib import Path

from console.autostart.init_system import InitSystem, State, ask, require
from console.autostart.launch import RESTART_SECONDS, ServiceCommand
from wakeline.common.errors import WakelineError

# launchd refuses a label for some seconds after it has let go of it.
_RELEASE_SECONDS = 20
# launchd's own limit is 256, and each running job takes several.
_OPEN_FILES = 4096


class Launchd(InitSystem):
    name = "launchd"

    def __init__(self, launch: ServiceCommand) -> None:
        super().__init__(launch)
        self._uid = os.geteuid()
        self._label = f"local.{launch.name}"
        self._domain = f"gui/{self._uid}" if self._uid else "system"
        self._target = f"{self._domain}/{self._label}"
        self._log = launch.home.state / "service.log"
        folder = Path.home() / "Library/LaunchAgents" if self._uid else Path("/Library/LaunchDaemons")
        self.file = folder / f"{self._label}.plist"
        self.log_command = shlex.join(["tail", str(self._log)])

    def definition(self) -> str:
        job = {
            "Label": self._label,
            "ProgramArguments": self.launch.command,
            "EnvironmentVariables": {"HOME": str(Path.home())},  # a daemon gets none
            "RunAtLoad": True,
            "KeepAlive": True,
            "ThrottleInterval": RESTART_SECONDS,
            "ExitTimeOut": self.launch.stop_seconds,
            "AbandonProcessGroup": True,
            "SoftResourceLimits": {"NumberOfFiles": _OPEN_FILES},
            "StandardOutPath": str(self._log),
            "StandardErrorPath": str(self._log),
        }
        return plistlib.dumps(job).decode()

    def prepare(self) -> None:
        require(ask("launchctl", "print", self._domain), "Log in to this Mac's desktop first.")

    def state(self) -> State:
        shown = ask("launchctl", "print", self._target)
        pid = re.search(r"^\s*pid = (\d+)", shown.stdout, re.MULTILINE)
        return State(
            pid=int(pid[1]) if pid else None,
            enabled=shown.returncode == 0,
            exited=not pid and bool(re.search(r"last exit code = \d", shown.stdout)),
        )

    def start(self) -> None:
        self._unload()
        require(ask("launchctl", "enable", self._target))
        deadline = time.monotonic() + _RELEASE_SECONDS
        while (done := ask("launchctl", "bootstrap", self._domain, str(self.file))).returncode:
            if time.monotonic() > deadline:
                require(done, "Run `wakeline service install` again.")
            time.sleep(0.5)

    def remove(self) -> None:
        self._unload()
        self.file.unlink(missing_ok=True)

    def boot_warning(self) -> str | None:
        if not self._uid:
            return None
        return "The service runs only while you are logged in. On a Mac that serves, turn on automatic login."

    def _unload(self) -> None:
        """`bootout` returns before the job has ended, and fails if there is none."""
        ask("launchctl", "bootout", self._target)
        deadline = time.monotonic() + self.launch.stop_seconds + _RELEASE_SECONDS
        while self.state().enabled:
            if time.monotonic() > deadline:
                raise WakelineError(f"launchd has not stopped {self._target}", f"See `{self.log_command}`.")
            time.sleep(0.5)
