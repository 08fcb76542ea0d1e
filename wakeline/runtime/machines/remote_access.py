"""Who may reach the home's private Redis from outside, and where. With nobody invited, no port is open."""

import socket
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from wakeline.common.errors import WakelineError
from wakeline.config.home import Home, write_private
from wakeline.model.runs import Record, Time
from wakeline.store.access import MACHINE_RIGHTS, RedisAccess
from wakeline.store.connection import INVITED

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
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError:
            raise WakelineError(f"{path} is damaged", "Remove it, and invite the machines again.") from None

    def save(self, home: Home) -> None:
        write_private(self.file(home), self.model_dump_json(indent=2))

    def obstacle(self) -> str | None:
        """Why Redis could not listen now."""
        family = socket.AF_INET6 if ":" in (self.listen or "") else socket.AF_INET
        try:
            socket.create_server((self.listen or "", self.port), family=family).close()
        except OSError as error:
            return str(error.strerror).partition(" (")[0]
        return None

    def settings(self) -> Iterator[str]:
        """Lines for redis.conf. A port that is taken must not keep Redis from starting: the beat opens it later."""
        for name, invited_machine in self.machines.items():
            yield f"user {user_of(name)} on #{invited_machine.password_hash} {' '.join(MACHINE_RIGHTS)}"
        if self.machines and not self.obstacle():
            yield from (f"{name} {value}" for name, value in self._listening().items())

    def apply(self, access: RedisAccess) -> None:
        """Makes the running Redis agree. A machine that is no longer listed is cut off at once."""
        access.set_users(
            {user_of(name): invited_machine.password_hash for name, invited_machine in self.machines.items()}
        )
        wanted = self._listening() if self.machines else {"tls-port": "0"}
        if refusal := access.configure(wanted):
            raise WakelineError(
                f"Redis cannot open port {self.port} for other machines: {self.obstacle() or refusal}",
                "Free the port, or choose another with `wakeline worker invite --port N`.",
            )

    def _listening(self) -> dict[str, str]:
        return {**_TLS, "bind": self.listen or "* -::*", "tls-port": str(self.port)}


def user_of(name: str) -> str:
    return f"{INVITED}{name}"
