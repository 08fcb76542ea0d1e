"""Runs Wakeline under macOS's launchd: as a launch daemon for root, and as a launch agent for anyone else."""

import os
import plistlib
import re
import shlex
import time
from pathlib import Path

from console.autostart.init_system import (
    InitSystem,
    ProcessState,
    require_success,
    run_program,
    run_until_success,
)
from console.autostart.service_command import RESTART_SECONDS, ServiceCommand
from wakeline.common.errors import WakelineError

# After a job is unloaded, launchd refuses to load its label again for some seconds.
_RELEASE_SECONDS = 20
# launchd's own limit is 256 open files, and each running job takes several.
_OPEN_FILES = 4096


class Launchd(InitSystem):
    name = "launchd"

    def __init__(self, service: ServiceCommand) -> None:
        super().__init__(service)
        self._uid = os.geteuid()
        self._label = f"local.{service.name}"
        if self._uid == 0:
            self._domain = "system"
            folder = Path("/Library/LaunchDaemons")
        else:
            self._domain = f"gui/{self._uid}"
            folder = Path.home() / "Library/LaunchAgents"
        self._target = f"{self._domain}/{self._label}"
        self._log = service.home.state / "service.log"
        self.file = folder / f"{self._label}.plist"
        self.log_command = shlex.join(["tail", str(self._log)])

    def definition(self) -> str:
        job = {
            "Label": self._label,
            "ProgramArguments": self.service.command,
            "EnvironmentVariables": {"HOME": str(Path.home())},  # a daemon gets no HOME
            "RunAtLoad": True,
            "KeepAlive": True,
            "ThrottleInterval": RESTART_SECONDS,
            "ExitTimeOut": self.service.stop_seconds,
            "AbandonProcessGroup": True,
            "SoftResourceLimits": {"NumberOfFiles": _OPEN_FILES},
            "StandardOutPath": str(self._log),
            "StandardErrorPath": str(self._log),
        }
        return plistlib.dumps(job).decode()

    def prepare(self) -> None:
        require_success(
            run_program("launchctl", "print", self._domain), "Log in to this Mac's desktop first."
        )

    def state(self) -> ProcessState:
        shown = run_program("launchctl", "print", self._target)
        pid = re.search(r"^\s*pid = (\d+)", shown.stdout, re.MULTILINE)
        return ProcessState(
            pid=int(pid[1]) if pid else None,
            enabled=shown.returncode == 0,
            exited=not pid and bool(re.search(r"last exit code = \d", shown.stdout)),
        )

    def start(self) -> None:
        self._unload()
        require_success(run_program("launchctl", "enable", self._target))
        done = run_until_success(["launchctl", "bootstrap", self._domain, str(self.file)], _RELEASE_SECONDS)
        require_success(done, "Run `wakeline service install` again.")

    def remove(self) -> None:
        self._unload()
        self.file.unlink(missing_ok=True)

    def boot_warning(self) -> str | None:
        if self._uid == 0:
            return None
        return "The service runs only while you are logged in. On a Mac that serves, turn on automatic login."

    def _unload(self) -> None:
        """Stops the job, if there is one, and waits for its end, which `bootout` does not do."""
        run_program("launchctl", "bootout", self._target)
        deadline = time.monotonic() + self.service.stop_seconds + _RELEASE_SECONDS
        while self.state().enabled:
            if time.monotonic() > deadline:
                raise WakelineError(f"launchd has not stopped {self._target}", f"See `{self.log_command}`.")
            time.sleep(0.5)
