"""One profile's link to one server: when to connect, when to replace a connection, how long to wait."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from mcp import types

from wakeline.common.errors import WakelineError
from wakeline.config.home import Profile
from worker.agent.mcp.connection import McpConnection, McpStartFailure, SessionLost
from worker.agent.mcp.launch import McpLaunch, server_title

# Longer than the gap between a run's model calls, and short enough that the next run waits for a slow start.
_REMEMBERED_SECONDS = 120
# How long a list of tools waits for a server whose last start ended in an error. It waits not at all for
# one that hung. Either start goes on, and serves a later list.
_SECOND_CHANCE_SECONDS = 5


class McpLink:
    def __init__(self, profile: Profile, launch: McpLaunch) -> None:
        self.profile = profile
        self.launch = launch
        self._current: McpConnection | None = None
        self._open: set[McpConnection] = set()
        self._earlier_failure: McpStartFailure | None = None
        self._users = 0
        self._last_used = time.monotonic()
        self._closed = False

    @property
    def idle_seconds(self) -> float:
        return 0 if self._users else time.monotonic() - self._last_used

    @property
    def empty(self) -> bool:
        return not (self._users or self._open or self._current)

    def follow(self, launch: McpLaunch) -> None:
        if launch != self.launch:
            self.launch = launch
            self.release()

    def release(self) -> None:
        """Let the connection end, after the calls that it has in flight."""
        if self._current:
            self._current.retire()
        self._current = self._earlier_failure = None

    async def close(self) -> None:
        self._closed = True
        for connection in self._open:
            connection.stop()
        if self._open:
            await asyncio.wait([connection.task for connection in self._open])

    async def tools(self) -> list[types.Tool]:
        with self._in_use():
            if (connection := self._current) and connection.ready:
                if await connection.refresh():
                    return connection.tools
                connection.retire()
            async with self._connected(patient=False) as connection:
                return connection.tools

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        with self._in_use():
            try:
                async with self._connected(patient=True) as connection:
                    return await connection.call(tool, arguments)
            except SessionLost:
                async with self._connected(patient=True) as connection:
                    return await connection.call(tool, arguments)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            self._last_used = time.monotonic()

    @asynccontextmanager
    async def _connected(self, patient: bool) -> AsyncIterator[McpConnection]:
        connection = self._current if self._current and not self._current.retired else self._connect()
        earlier = None if patient else self._earlier_failure
        with connection.in_use():
            if earlier and not connection.settled.is_set():
                chance = 0 if earlier.hung else _SECOND_CHANCE_SECONDS
                try:
                    async with asyncio.timeout(connection.began + chance - time.monotonic()):
                        await connection.settled.wait()
                except TimeoutError:
                    raise WakelineError(earlier.error.cause, earlier.error.fix) from None
            await connection.settled.wait()
            if connection.failure:
                raise WakelineError(connection.failure.error.cause, connection.failure.error.fix)
            yield connection

    def _connect(self) -> McpConnection:
        if self._closed:
            raise WakelineError(f"{server_title(self.launch.name)} is not available: the worker is stopping")
        failure = self._current.failure if self._current else None
        recent = failure and time.monotonic() - failure.at < _REMEMBERED_SECONDS
        self._earlier_failure = failure if recent else None
        connection = self._current = McpConnection(self.launch)
        self._open.add(connection)
        connection.task.add_done_callback(lambda _: self._open.discard(connection))
        return connection
