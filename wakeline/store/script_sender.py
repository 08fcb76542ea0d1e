"""Sends the calls of scripts to Redis, without the client's retries and statistics, which cost more than the rest."""

import os
import time
from typing import Any

# A connection that has answered within this time is used again unchecked. An older one goes through redis-py's pool,
# which replaces it if Redis has closed it meanwhile.
_FRESH_SECONDS = 0.05
_EVALSHA = b"*4\r\n$7\r\nEVALSHA\r\n$40\r\n%b\r\n$1\r\n0\r\n$%d\r\n%b\r\n"


class ScriptSender:
    """Thread-safe."""

    def __init__(self, pool: Any) -> None:
        self._pool = pool
        # Each connection that is free, with the time of its last answer. The newest is last.
        self._free: list[tuple[Any, float]] = []

    def send(self, sha: str, argument: str) -> Any:
        data = argument.encode()
        connection = self._take()
        try:
            connection.send_packed_command([_EVALSHA % (sha.encode(), len(data), data)])
            answer = connection.read_response()
        except BaseException:
            self._pool.release(connection)
            raise
        self._free.append((connection, time.monotonic()))
        return answer

    def _take(self) -> Any:
        try:
            connection, used_at = self._free.pop()
        except IndexError:
            return self._pool.get_connection()
        # A forked process must not use its parent's connection.
        if connection.pid == os.getpid() and time.monotonic() - used_at < _FRESH_SECONDS:
            return connection
        self._pool.release(connection)
        return self._pool.get_connection()
