"""A system unit for root, and a user unit for anyone else."""

import os
import pwd
import re
import time
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from string import Template

from console.autostart.init_system import InitSystem, State, ask, require
from console.autostart.launch import RESTART_SECONDS, ServiceCommand

_MANAGER_SECONDS = 10


def is_running() -> bool:
    return Path("/run/systemd/system").is_dir()


def _quoted(word: str) -> str:
    """One argument of ExecStart, where % starts a specifier and $ a variable."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", word)
    escaped = re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", escaped)
    return '"' + escaped.replace("%", "%%").replace("$", "$$") + '"'


class Systemd(InitSystem):
    name = "systemd"

    def __init__(self, launch: ServiceCommand) -> None:
        super().__init__(launch)
        self._uid = os.geteuid()
        self._unit = f"{launch.name}.service"
        self._systemctl = ("systemctl", "--user") if self._uid else ("systemctl",)
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = (settings / "systemd/user" if self._uid else Path("/etc/systemd/system")) / self._unit
        self.log_command = f"journalctl --{'user-' * bool(self._uid)}unit {launch.name}"
        # `su` and `sudo` leave it unset, and systemctl finds the user's manager by it.
        if self._uid:
            os.environ.setdefault("XDG_RUNTIME_DIR", f"/run/user/{self._uid}")

    def definition(self) -> str:
        template = files("console.autostart").joinpath("wakeline.service").read_text(encoding="utf-8")
        return Template(template).substitute(
            name=self.launch.name,
            command=" ".join(map(_quoted, self.launch.command)),
            restart_seconds=RESTART_SECONDS,
            stop_seconds=self.launch.stop_seconds,
            target="default.target" if self._uid else "multi-user.target",
        )

    def prepare(self) -> None:
        if not self._uid:
            return
        lingers = ask("loginctl", "--no-ask-password", "enable-linger", str(self._uid)).returncode == 0
        # Where the user has no session, lingering starts their manager, which takes a moment.
        deadline = time.monotonic() + _MANAGER_SECONDS * lingers
        while (done := ask(*self._systemctl, "show-environment")).returncode and time.monotonic() < deadline:
            time.sleep(0.2)
        require(done, f"Log in as this user, not through su or sudo, or first run {self._linger_command()}.")

    def state(self) -> State:
        shown = ask(*self._systemctl, "show", "--property=MainPID,SubState,UnitFileState", self._unit).stdout
        facts = dict(line.partition("=")[::2] for line in shown.splitlines())
        return State(
            pid=int(facts.get("MainPID", 0)) or None,
            enabled=facts.get("UnitFileState") == "enabled",
            exited=facts.get("SubState") in ("auto-restart", "failed"),
        )

    def start(self) -> None:
        for words in (["daemon-reload"], ["enable", self._unit], ["restart", self._unit]):
            require(ask(*self._systemctl, *words), f"See `{self.log_command}`.")

    def remove(self) -> None:
        require(ask(*self._systemctl, "disable", "--now", self._unit))
        self.file.unlink(missing_ok=True)
        ask(*self._systemctl, "daemon-reload")
        ask(*self._systemctl, "reset-failed", self._unit)

    def boot_warning(self) -> str | None:
        if (
            not self._uid
            or "=yes" in ask("loginctl", "show-user", str(self._uid), "--property=Linger").stdout
        ):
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
