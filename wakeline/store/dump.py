"""Reads the whole store as plain data, for a backup, and loads such a dump again."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from wakeline.store.connection import Connection, from_ms, pairs_of, to_ms
from wakeline.store.keys import EVERY_KEY, key

# The timeout for reading or loading a dump. A large store takes longer than an ordinary call may.
DUMP_TIMEOUT_SECONDS = 600
# Stands in place of the format version from the start of a restore to its end.
RESTORING = "restoring"
_WRITE_COMMANDS = {"string": "SET", "hash": "HSET", "list": "RPUSH", "set": "SADD"}


@dataclass(frozen=True)
class Dump:
    at: datetime
    format: int
    keys: list[Any]  # each is [name, Redis type, milliseconds to live or -1, value]

    def plain(self) -> dict[str, Any]:
        return {"at": to_ms(self.at), "format": self.format, "keys": self.keys}

    @classmethod
    def of(cls, plain: dict[str, Any]) -> "Dump":
        return cls(from_ms(plain["at"]), int(plain["format"]), list(plain["keys"]))


def read_dump(connection: Connection) -> Dump:
    answer = connection.call("dump", pattern=EVERY_KEY)
    keys = list(answer["keys"])
    (version,) = next(value for name, _, _, value in keys if name == key("format"))
    return Dump(from_ms(answer["now"]), int(version), keys)


def load_dump(connection: Connection, dump: Dump) -> None:
    """Replaces the whole store in one step. Its format is then RESTORING, which every service refuses."""
    age = to_ms(connection.now()) - to_ms(dump.at)
    with connection.client() as client, client.pipeline() as pipe:
        for name in client.scan_iter(EVERY_KEY, count=1000):
            pipe.delete(name)
        for name, kind, life, value in dump.keys:
            has_expired = 0 <= life <= age
            if value and name.startswith(EVERY_KEY.removesuffix("*")) and not has_expired:
                _write(pipe, name, kind, value)
                if life > 0:
                    pipe.pexpire(name, life - max(age, 0))
        pipe.set(key("format"), RESTORING)
        pipe.execute()


def _write(pipe: Any, name: str, kind: str, value: list[Any]) -> None:
    if kind == "stream":
        for entry_id, fields in value:
            pipe.execute_command("XADD", name, entry_id, *fields)
    elif kind == "zset":
        pipe.zadd(name, dict(pairs_of(value)))
    else:
        pipe.execute_command(_WRITE_COMMANDS[kind], name, *value)
