"""Keeps the list of invited machines, and opens the private Redis's TLS port to them. With none, no port is open."""

import socket
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from wakeline.common.errors import WakelineError
from wakeline.config.home import Home, write_private
from wakeline.model.runs import Record, Time
from wakeline.store.access import MACHINE_RIGHTS, RedisAccess
from wakeline.store.connection import INVITED_USER_PREFIX

DEFAULT_PORT = 6380
# Relative to Redis's folder.
CERTIFICATE, KEY = "tls.crt", "tls.key"
_TLS = {"tls-cert-file": CERTIFICATE, "tls-key-file": KEY, "tls-auth-clients": "no"}


class InvitedMachine(Record):
    password_hash: str
    invited_at: Time


class RemoteAccess(Record):
    port: int = DEFAULT_PORT
    listen: str | None = None  # None: on every address
    machines: dict[str, InvitedMachine] = {}

    @staticmethod
    def file(home: Home) -> Path:
        return home.state / "redis" / "invited.json"

    @classmethod
    def of(cls, home: Home) -> "RemoteAccess":
        path = cls.file(home)
        try:
            if not path.exists():
                return cls()
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise WakelineError(f"{path} is damaged", "Remove it, and invite the machines again.") from None

    def save(self, home: Home) -> None:
        write_private(self.file(home), self.model_dump_json(indent=2))

    def why_port_is_unusable(self) -> str | None:
        """Tries to listen on the port. Returns the system's reason if that fails."""
        family = socket.AF_INET6 if ":" in (self.listen or "") else socket.AF_INET
        try:
            socket.create_server((self.listen or "", self.port), family=family).close()
        except OSError as error:
            reason, _, _ = str(error.strerror).partition(" (")
            return reason
        return None

    def settings(self) -> Iterator[str]:
        """Lines for redis.conf. If the port is taken, it is left out so that Redis starts. The beat opens it later."""
        for name, invited_machine in self.machines.items():
            yield f"user {user_of(name)} on #{invited_machine.password_hash} {' '.join(MACHINE_RIGHTS)}"
        if self.machines and not self.why_port_is_unusable():
            yield from (f"{name} {value}" for name, value in self._listening().items())

    def apply(self, access: RedisAccess) -> None:
        """Applies the users and the port to the running Redis. A machine that is no longer listed is cut off."""
        access.set_users(
            {user_of(name): invited_machine.password_hash for name, invited_machine in self.machines.items()}
        )
        wanted = self._listening() if self.machines else {"tls-port": "0"}
        refusal = access.configure(wanted)
        if refusal:
            raise WakelineError(
                f"Redis cannot open port {self.port} for other machines: {self.why_port_is_unusable() or refusal}",
                "Free the port, or choose another with `wakeline worker invite --port N`.",
            )

    def _listening(self) -> dict[str, str]:
        return {**_TLS, "bind": self.listen or "* -::*", "tls-port": str(self.port)}


def user_of(name: str) -> str:
    """The Redis user of the invited machine with this name."""
    return f"{INVITED_USER_PREFIX}{name}"
