"""The connection to Redis: runs the scripts of lua/, and converts times to and from milliseconds."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from wakeline.common.errors import BadInput
from wakeline.store.redis_errors import explained
from wakeline.store.script_sender import ScriptSender
from wakeline.store.scripts import script_source
from wakeline.store.when_full import first_line

TIMEOUT_SECONDS = 5
# The Redis user of an invited machine has this prefix.
INVITED_USER_PREFIX = "invited-"
_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_AS_THEY_ARE = {str, int, bool}
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def from_ms(value: str | float) -> datetime:
    return _EPOCH + int(float(value)) * _MILLISECOND


def optional_time(value: str | float | None) -> datetime | None:
    """Like `from_ms`, for a value that the store may not have."""
    return None if value is None else from_ms(value)


def pairs_of(flat: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """Turns a flat reply such as [member, score, member, score] into pairs."""
    items = iter(flat)
    return zip(items, items, strict=True)


def _plain(value: Any) -> Any:
    """A script's argument, ready for JSON. Fields that are None are left out, because a JSON null is truthy in Lua."""
    if isinstance(value, dict):
        return {
            name: item if type(item) in _AS_THEY_ARE else _plain(item)
            for name, item in value.items()
            if item is not None
        }
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return to_ms(value) if isinstance(value, datetime) else value


class Connection:
    def __init__(self, url: str, timeout: float = TIMEOUT_SECONDS) -> None:
        self.url = url
        try:
            # The client never repeats a write by itself: the caller knows whether that is safe.
            self._client: Any = redis.Redis.from_url(
                url,
                decode_responses=True,
                protocol=2,
                socket_timeout=timeout,
                socket_connect_timeout=TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 0),
                max_connections=2**16,
            )
            self._client.connection_pool.make_connection()
        except (ValueError, TypeError, redis.RedisError):
            fix = (
                "Write it like redis://:PASSWORD@HOST:6379/0, with rediss:// for TLS or unix:// for a socket."
            )
            raise BadInput("it is not a Redis URL", fix, field="WAKELINE_REDIS_URL") from None
        options = self._client.connection_pool.connection_kwargs
        self.socket: str | None = options.get("path")
        self.address: str = self.socket or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"
        self.database: int = options.get("db", 0)
        self._invited = str(options.get("username")).startswith(INVITED_USER_PREFIX)
        self._scripts: dict[str, Any] = {}
        self._script_sender = ScriptSender(self._client.connection_pool)

    @contextmanager
    def client(self) -> Iterator[Any]:
        """The redis-py client. Its errors leave the block as errors with a cause and a fix."""
        try:
            yield self._client
        except redis.RedisError as error:
            raise self._explained(error) from None

    def _explained(self, error: redis.RedisError) -> Exception:
        return explained(error, self.address, self.socket, invited=self._invited)

    def call(self, script: str, /, **args: Any) -> Any:
        """Run a script of lua/. An empty Lua table comes back as {}, whether it was a list or a hash."""
        if script not in self._scripts:
            self._scripts[script] = self._client.register_script(first_line(script) + script_source(script))
        registered, given = self._scripts[script], _to_json(_plain(args))
        try:
            try:
                return json.loads(self._script_sender.send(registered.sha, given))
            except redis.exceptions.NoScriptError:
                return json.loads(registered(args=[given]))
        except redis.RedisError as error:
            raise self._explained(error) from None

    def hashes(self, keys: list[str]) -> list[dict[str, str]]:
        """Reads whole hashes in one round trip. One that does not exist comes back empty."""
        with self.client() as client, client.pipeline(transaction=False) as pipe:
            for name in keys:
                pipe.hgetall(name)
            return list(pipe.execute())

    def now(self) -> datetime:
        """The time on Redis's clock, which all services go by."""
        with self.client() as client:
            seconds, microseconds = client.time()
        return from_ms(seconds * 1000 + microseconds // 1000)

    def close(self) -> None:
        self._client.connection_pool.disconnect()
