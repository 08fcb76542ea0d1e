"""Runs Wakeline under systemd: as a system unit for root, and as a user unit for anyone else."""

import os
import pwd
import re
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from string import Template

from console.autostart.init_system import (
    InitSystem,
    ProcessState,
    require_success,
    run_program,
    run_until_success,
)
from console.autostart.service_command import RESTART_SECONDS, ServiceCommand

_MANAGER_SECONDS = 10


def is_running() -> bool:
    return Path("/run/systemd/system").is_dir()


def _quoted(word: str) -> str:
    """Quotes one argument of ExecStart, in which % starts a specifier and $ a variable."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", word)
    escaped = re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", escaped)
    return '"' + escaped.replace("%", "%%").replace("$", "$$") + '"'


class Systemd(InitSystem):
    name = "systemd"

    def __init__(self, service: ServiceCommand) -> None:
        super().__init__(service)
        self._uid = os.geteuid()
        self._unit = f"{service.name}.service"
        if self._uid == 0:
            self._systemctl = ["systemctl"]
            self._wanted_by = "multi-user.target"
            self.file = Path("/etc/systemd/system") / self._unit
            self.log_command = f"journalctl --unit {service.name}"
        else:
            self._systemctl = ["systemctl", "--user"]
            self._wanted_by = "default.target"
            config_folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
            self.file = config_folder / "systemd/user" / self._unit
            self.log_command = f"journalctl --user-unit {service.name}"
            # systemctl finds the user's manager by this variable, which `su` and `sudo` leave unset.
            os.environ.setdefault("XDG_RUNTIME_DIR", f"/run/user/{self._uid}")

    def definition(self) -> str:
        template = files("console.autostart").joinpath("wakeline.service").read_text(encoding="utf-8")
        return Template(template).substitute(
            name=self.service.name,
            command=" ".join(map(_quoted, self.service.command)),
            restart_seconds=RESTART_SECONDS,
            stop_seconds=self.service.stop_seconds,
            target=self._wanted_by,
        )

    def prepare(self) -> None:
        if self._uid == 0:
            return
        lingering = run_program("loginctl", "--no-ask-password", "enable-linger", str(self._uid))
        # If the user is not logged in, turning lingering on starts their manager, which takes a moment.
        patience = _MANAGER_SECONDS if lingering.returncode == 0 else 0
        done = run_until_success([*self._systemctl, "show-environment"], patience)
        require_success(
            done, f"Log in as this user, not through su or sudo, or first run {self._linger_command()}."
        )

    def state(self) -> ProcessState:
        shown = run_program(
            *self._systemctl, "show", "--property=MainPID,SubState,UnitFileState", self._unit
        ).stdout
        facts = dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)
        return ProcessState(
            pid=int(facts.get("MainPID", 0)) or None,
            enabled=facts.get("UnitFileState") == "enabled",
            exited=facts.get("SubState") in ("auto-restart", "failed"),
        )

    def start(self) -> None:
        for words in (["daemon-reload"], ["enable", self._unit], ["restart", self._unit]):
            require_success(run_program(*self._systemctl, *words), f"See `{self.log_command}`.")

    def remove(self) -> None:
        require_success(run_program(*self._systemctl, "disable", "--now", self._unit))
        self.file.unlink(missing_ok=True)
        run_program(*self._systemctl, "daemon-reload")
        run_program(*self._systemctl, "reset-failed", self._unit)

    def boot_warning(self) -> str | None:
        if self._uid == 0:
            return None
        if "=yes" in run_program("loginctl", "show-user", str(self._uid), "--property=Linger").stdout:
            return None
        return (
            "Lingering is off for this user, so the service stops when you log out and does not start at boot. "
            f"Run {self._linger_command()}."
        )

    def _linger_command(self) -> str:
        user = str(self._uid)
        with suppress(KeyError):
            user = pwd.getpwuid(self._uid).pw_name
        return f"`sudo loginctl enable-linger {user}`"
