"""The connection to Redis, and what its failures mean to a user."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from wakeline.common.containment import start_command
from wakeline.common.disk import full_disk
from wakeline.common.errors import BadInput, StoreUnavailable
from wakeline.config.redis_reports import RedisCannotStart, last_start_failure
from wakeline.store.keys import key
from wakeline.store.scripts import script_source
from wakeline.store.when_full import first_line

TIMEOUT_SECONDS = 5
# How the Redis user of an invited machine begins.
INVITED = "invited-"
_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def from_ms(value: str | float) -> datetime:
    return _EPOCH + int(float(value)) * _MILLISECOND


def _plain(value: Any) -> Any:
    """Lua reads JSON's null as a true value, so a None is left out."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items() if item is not None}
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
        self._invited = str(options.get("username")).startswith(INVITED)
        self._scripts: dict[str, Any] = {}

    @contextmanager
    def client(self) -> Iterator[Any]:
        try:
            yield self._client
        except redis.RedisError as error:
            raise self._explained(error) from None

    def call(self, script: str, /, **args: Any) -> Any:
        """Run a script of lua/. An empty Lua table comes back as {}, whether it was a list or a hash."""
        if script not in self._scripts:
            self._scripts[script] = self._client.register_script(first_line(script) + script_source(script))
        registered, given = self._scripts[script], json.dumps(_plain(args), ensure_ascii=False)
        with self.client():
            try:
                return json.loads(self._ask("EVALSHA", registered.sha, 0, given))
            except redis.exceptions.NoScriptError:
                return json.loads(registered(args=[given]))

    def _ask(self, *command: object) -> Any:
        """Past the client's retries and statistics, which we do not use, and which cost as much as the call."""
        pool = self._client.connection_pool
        connection = pool.get_connection()
        try:
            connection.send_command(*command)
            return connection.read_response()
        finally:
            pool.release(connection)

    def hashes(self, keys: list[str]) -> list[dict[str, str]]:
        with self.client() as client, client.pipeline(transaction=False) as pipe:
            for name in keys:
                pipe.hgetall(name)
            return list(pipe.execute())

    def now(self) -> datetime:
        """Redis's clock, the only one that counts."""
        with self.client() as client:
            seconds, microseconds = client.time()
        return from_ms(seconds * 1000 + microseconds // 1000)

    def close(self) -> None:
        self._client.connection_pool.disconnect()

    def _explained(self, error: redis.RedisError) -> Exception:
        where = f"Redis at {self.address}"
        if isinstance(error, redis.AuthenticationError | redis.exceptions.NoPermissionError):
            fix = "Correct it in WAKELINE_REDIS_URL, and start the services again."
            if self._invited:
                fix = (
                    "The invitation was revoked or replaced. Join with a new one, and start the worker again."
                )
            return StoreUnavailable(f"{where} refused the password", fix)
        if isinstance(error, redis.BusyLoadingError):
            return StoreUnavailable(f"{where} is still loading its data", "Try again in a moment.")
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            fix = "Check the address. If the home was set up anew, join with a new invitation."
            return StoreUnavailable(f"{where} does not have the certificate that this machine trusts", fix)
        if self._invited and isinstance(error, redis.ConnectionError | redis.TimeoutError):
            fix = "Check that the home is up, its firewall lets the port through, and this machine is still invited."
            return StoreUnavailable(f"{where} does not answer", fix)
        if isinstance(error, redis.ConnectionError | redis.TimeoutError | redis.exceptions.InvalidResponse):
            if self.socket:
                # With `appendfsync always`, Redis exits when its disk is full.
                if disk := full_disk(Path(self.socket).parent):
                    return RedisCannotStart(f"{where} does not answer", disk)
                if failure := last_start_failure(Path(self.socket)):
                    return failure
            fix = f"Run `{start_command()}`, or check WAKELINE_REDIS_URL and Redis's own log and disk."
            return StoreUnavailable(f"{where} does not answer", fix)
        if isinstance(error, redis.exceptions.OutOfMemoryError) or "maxmemory" in str(error):
            return StoreUnavailable(
                f"{where} is full", "Raise its maxmemory, or lower `retention` in config.yaml."
            )
        if "MISCONF" in str(error):
            return StoreUnavailable(f"{where} cannot write to its disk", "Free some space there.")
        if isinstance(error, redis.ReadOnlyError) or str(error).startswith(("BUSY", "DB index")):
            return StoreUnavailable(f"{where} takes no writes ({error})", "Check WAKELINE_REDIS_URL.")
        return error


class Wakeup:
    """Lets a loop sleep until a script rings for it. A ring can be missed, so sleep in short spans."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._channel = key("wakeup", name)
        self._subscription: Any = None

    def wait(self, seconds: float) -> bool:
        """Whether it rang."""
        try:
            if self._subscription is None:
                with self._connection.client() as client:
                    self._subscription = client.pubsub()
                    self._subscription.subscribe(self._channel)
            # The answer to a new subscription counts as a ring, for those missed before it.
            notified = bool(self._subscription.get_message(timeout=max(seconds, 0)))
            while notified and self._subscription.get_message(timeout=0):
                pass
            return notified
        except (redis.RedisError, StoreUnavailable):
            self.close()
            time.sleep(min(max(seconds, 0), 0.5))
            return False

    def close(self) -> None:
        if self._subscription is not None:
            with suppress(redis.RedisError):
                self._subscription.close()
        self._subscription = None
